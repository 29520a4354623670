"""What counts as a contribution, and what happens to a seat that makes none."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import Hang, Raw, Say
from scripted import answer
from table import CLAUDE, GEMINI, GPT, JUDGE, label_of, table

from advpanel import render
from advpanel.protocol import replies
from advpanel.protocol.gate import Rejected, admit
from advpanel.seats.base import Message, Prompt, Reply, Usage

PROMPT = Prompt("Be right.", (Message("user", "What is 6 times 7? Reply in JSON."),))
GOOD = answer(position="It is 42, as ```print(6 * 7)``` shows. <think> is only a tag.")
DECOY = answer("13")


def gate(text, shape=replies.Answer, finish="stop"):
    return admit(Reply(text=text, finish=finish, usage=Usage(calls=1)), PROMPT, shape)


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{GOOD}\n```",
        f"Let me think. With {{x}} as 6:\n\n{GOOD}\n\nHope that helps.",
        f"<think>{DECOY}</think>{GOOD}",
        f"{DECOY}</think>\n{GOOD}",
        GOOD.replace('"position"', '"mood": 3, "position"'),
    ],
)
def test_the_wrapping_of_a_reply_does_not_matter(text):
    assert gate(text) == gate(GOOD)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Thinking...",
        'Error: {"error": {"message": "overloaded"}}',
        "I can't help with that.",
        '{"position": "I cannot help with that.", "answer": null, "claims": []}',
        GOOD[:-20],
        f"<think>{DECOY}",
        f"{PROMPT.messages[0].text} {DECOY}",
        answer(position="and so on, " * 80),
        json.dumps({"position": "I assumed the contents, and it all looks very good to me."}),
    ],
)
def test_a_ghost_is_rejected(text):
    with pytest.raises(Rejected):
        gate(text)


@pytest.mark.parametrize("finish", ["length", "refusal"])
def test_the_finish_reason_outranks_the_text(finish):
    with pytest.raises(Rejected):
        gate(GOOD, finish=finish)


def test_neither_length_nor_subject_decides():
    assert gate('{"position": "42", "answer": 42}').answer == "42"
    essay = "Error: permission denied means that you are not logged in. Please log in."
    assert gate(answer(None, essay)).position == essay


@pytest.mark.parametrize(
    ("given", "read"), [("9", 0.9), ("85%", 0.85), ("N/A", None), (None, None)]
)
def test_any_confidence_is_read(given, read):
    assert gate(answer(confidence=given)).claims[0].confidence == read


KEYS = sorted(
    {key for shape in vars(replies).values() for key in getattr(shape, "model_fields", ())}
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@given(
    st.dictionaries(st.sampled_from(["position", "attacks", "conclusion", "claims"]), JSON),
    st.sampled_from([replies.Answer, replies.QuickCritique, replies.Synthesis]),
)
def test_any_json_is_admitted_in_storable_form_or_rejected(value, shape):
    try:
        admitted = gate(json.dumps(value), shape)
    except Rejected:
        return
    assert isinstance(json.loads(admitted.model_dump_json()), dict)


@given(
    st.text().filter(lambda text: "<" not in text), st.text(st.characters(exclude_characters="{<"))
)
def test_prose_around_a_reply_changes_nothing(before, after):
    assert gate(f"{before}\n{GOOD}\n{after}") == gate(GOOD)


def test_a_prose_reply_is_asked_for_again_and_told_why():
    with table(answer={GPT: ["Six sevens are forty-two."]}) as panel:
        result = panel.ask()
    assert "no JSON object" in panel.requests("answer", GPT)[1].last
    assert result.status == "complete"


def test_a_login_notice_names_its_cause_and_is_not_asked_again():
    with table(answer={GPT: "Not logged in. Please run /login"}) as panel:
        result = panel.ask()
    assert len(panel.requests(model=GPT)) == 1
    assert "Authentication" in result.panel.seats[0].error
    assert not [request for request in panel.requests() if "/login" in request.text]


def test_a_seat_that_fails_twice_is_replaced_one_tier_down():
    with table(answer={GPT: ""}) as panel:
        result = panel.ask()
    assert len(panel.requests(model=GPT)) == 2
    assert (result.status, result.panel.tier, result.confidence.level) == ("degraded", 3, "low")
    assert result.panel.seats[-1].replaces == label_of(result, GPT)
    assert render(result, "text").startswith("DEGRADED")


@pytest.mark.parametrize(
    ("status", "tries", "cause"),
    [
        (401, 1, "Authentication"),
        (402, 1, "quota"),
        (404, 1, "model"),
        (429, 3, "rate"),
        (500, 3, "provider"),
    ],
)
def test_each_failure_has_its_own_cause_and_a_bounded_number_of_tries(status, tries, cause):
    refusal = Raw(status, {"error": {"message": "no"}}, {"Retry-After": "0"})
    with table(answer=refusal) as panel:
        result = panel.ask()
    assert (result.status, result.exit_code, result.confidence.level) == ("failed", 3, None)
    assert len(panel.requests(model=GPT)) == tries
    assert cause in result.panel.seats[0].error


def test_retry_after_is_honoured():
    with table(answer={GPT: [Raw(429, {"error": {}}, {"Retry-After": "1"})]}) as panel:
        assert panel.ask().status == "complete"
    first, second = panel.requests("answer", GPT)
    assert second.time - first.time >= 1


def test_a_reply_spent_on_reasoning_gets_more_room_once_and_both_calls_count():
    with table(answer={GPT: Say(None, finish="length")}) as panel:
        result = panel.ask()
    first, second = (request.body for request in panel.requests(model=GPT))
    limit = next(key for key in first if key.startswith("max_"))
    assert second[limit] > first[limit]
    seat = result.panel.seats[0]
    assert (seat.usage.calls, "cut off" in seat.error) == (2, True)


def test_one_survivor_is_a_single_opinion():
    answers = {GPT: [answer(), Hang(), Hang()], CLAUDE: Hang(trickle=True), GEMINI: Hang()}
    answers[GPT] += [Hang()] * 10
    with table(answer=answers) as panel:
        result = panel.ask(GPT, CLAUDE, GEMINI, facilitator=JUDGE, timeout=2.5)
    assert (result.status, result.exit_code, result.confidence.level) == ("single", 3, None)
    assert "timed out" in result.panel.seats[1].error
    assert "unreviewed" in render(result, "text").splitlines()[0].lower()


def test_a_seat_lost_later_keeps_its_blind_answer():
    with table(critique={GPT: Raw(401)}) as panel:
        result = panel.ask()
    assert (result.status, result.panel.seats[0].state) == ("degraded", "lost")
    assert (result.panel.tier, result.confidence.level) == (1, "medium")


def test_the_tier_is_that_of_the_models_served():
    with table(answer={CLAUDE: Say(answer(), served="gpt-4o-mini")}) as panel:
        result = panel.ask()
        strict = panel.ask(require_tier=1)
    assert (result.status, result.panel.tier) == ("degraded", 2)
    assert result.agreements[0].strength == "weak"
    assert (strict.status, strict.answer, strict.usage.calls) == ("failed", None, 2)


LOOP = "It is 42, and so " * 60


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        (replies.Answer, {"position": "It is 42.", "answer": "42", "claims": [LOOP]}),
        (replies.Critique, {"attacks": [{"quote": "It is 42.", "reason": LOOP}]}),
        (replies.Final, {"position": LOOP}),
        (replies.Synthesis, {"conclusion": [LOOP]}),
    ],
)
def test_a_loop_is_rejected_in_any_round(shape, keys):
    with pytest.raises(Rejected, match="loop"):
        gate(json.dumps(keys), shape)


def test_an_attack_may_quote_a_loop():
    keys = {"attacks": [{"quote": LOOP, "reason": "It says nothing."}]}
    assert gate(json.dumps(keys), replies.Critique).attacks
