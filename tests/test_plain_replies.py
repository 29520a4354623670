"""Seats that send only the required keys, in whatever plausible shape, and the dispute's report."""

import json

import pytest
from scripted import answer, attack_ids, critique, python, shown_answers, synthesis
from table import CLAUDE, GEMINI, GPT, flags, table

import advpanel

POSTGRES = "Use Postgres, because orders need transactions across several tables."
DYNAMO = "Use DynamoDB, because the write load will outgrow one primary."


def final(position, stance="defend", naming=None):
    def reply(text):
        response = {"stance": stance, "reason": "The load is 200 writes a second."}
        responses = [{"attack": naming or each, **response} for each in attack_ids(text)]
        return json.dumps({"position": position, "answer": None, "responses": responses})

    return reply


def ruling(shape):
    def reply(text):
        side = next(label for label, words in shown_answers(text).items() if POSTGRES in words)
        return synthesis(rulings=json.loads(json.dumps(shape).replace("@", side)))

    return reply


def dispute(rival=None, **rounds):
    script = {
        "answer": {GPT: answer(None, POSTGRES), CLAUDE: answer(None, DYNAMO)},
        "critique": lambda text: critique(text, "refuted", same=False),
        "final": {GPT: final(POSTGRES), CLAUDE: rival or final(DYNAMO)},
    }
    with table(**script | rounds) as panel:
        return panel.ask(question="Postgres or DynamoDB for the orders?")


@pytest.mark.parametrize(
    ("shape", "state"),
    [
        ([{"item": "X1", "ruling": "@", "reason": "It fits."}], "ruled"),
        ({"X1": {"winner": "@", "why": "It fits."}}, "ruled"),
        (
            [{"id": "conflict X1", "decision": "Answer @ is right", "rationale": "It fits."}],
            "ruled",
        ),
        (["X1: @ is right, since it fits."], "ruled"),
        (["X1: @ is wrong, since it does not fit."], "unresolved"),
        ([{"id": "X1", "ruling": "A load test is needed."}], "unresolved"),
        ([{"id": "X1", "decision": "@"}], "unruled"),
    ],
)
def test_a_ruling_counts_in_any_shape_that_is_plain(shape, state):
    assert dispute(synthesis=ruling(shape)).conflicts[0].state == state


@pytest.mark.parametrize("naming", [None, "the factual error found by recounting step 2"])
def test_retelling_the_other_position_after_a_concession_adopts_it(naming):
    result = dispute(final(f"I now agree. {POSTGRES}", "concede", naming))
    assert (result.confidence.level, result.minority) == ("low", ())


def test_retelling_it_without_grounds_leaves_the_dissent():
    result = dispute(final(f"I now agree. {POSTGRES}", "concede", "everything"))
    assert "sycophantic" in flags(result)
    assert [opinion.position for opinion in result.minority] == [DYNAMO]


def test_a_concession_to_no_attack_does_not_replace_a_dissent():
    result = dispute(final("Whatever you think best.", "concede", "everything"))
    assert [opinion.position for opinion in result.minority] == [DYNAMO]


@pytest.mark.parametrize(("mark", "level"), [(True, "medium"), (False, "unresolved")])
def test_a_yes_marks_the_same_conclusion_and_plain_agreements_find_their_seats(mark, level):
    result = dispute(
        answer={GPT: answer(None, POSTGRES), CLAUDE: answer(None, "Orders need transactions.")},
        critique=lambda text: json.dumps(json.loads(critique(text)) | {"same_conclusion": mark}),
        synthesis=synthesis(agreements=["Orders need transactions."]),
    )
    assert result.confidence.level == level
    assert [len(agreement.seats) for agreement in result.agreements] == [2]


def test_a_dispute_takes_about_a_screen_and_shows_each_side_once():
    result = dispute(synthesis=ruling(["X1: Neither side gives figures."]))
    text = advpanel.render(result, "text", width=60)
    assert len(text.splitlines()) <= 26 + sum(seat.usage.calls > 0 for seat in result.panel.seats)
    assert [" ".join(text.split()).count(side) for side in (POSTGRES, DYNAMO)] == [1, 1]


def test_a_huge_position_is_shortened_unless_the_report_is_full():
    with table(answer=answer("42", " ".join(str(n**3) for n in range(2000)))) as panel:
        result = panel.ask()
    assert len(advpanel.render(result, "text")) < 4000
    assert str(1999**3) in advpanel.render(result, "text", full=True)


@pytest.mark.parametrize(("times", "level"), [(7, "high"), (8, "medium")])
def test_a_seats_own_program_against_a_unanimous_answer_keeps_it_from_high(times, level):
    check = python(f"print(sum(6 for _ in range({times})))", str(6 * times))
    with table(critique={GPT: lambda text: critique(text, "refuted", check=check)}) as panel:
        assert panel.ask(GPT, CLAUDE, GEMINI).confidence.level == level
