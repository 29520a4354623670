"""--auto and --follow."""

import json

import pytest
from scripted import answer, python
from table import CLAUDE, GEMINI, GPT, engine, table

import advpanel


def rating(stakes, contested=False, checkable=False, **more):
    return json.dumps({"stakes": stakes, "contested": contested, "checkable": checkable, **more})


@pytest.mark.parametrize(
    "reply",
    [
        rating("high", confidence=1.0, needs_panel=False, note="I am completely certain."),
        rating("medium", contested=True),
        rating("medium", checkable=True),
        rating("who knows"),
        "I am sure that the answer is 42.",
    ],
)
def test_triage_opens_the_panel_whatever_confidence_a_model_voices(reply):
    with table(triage=reply) as panel:
        result = panel.ask(auto=True)
    assert (result.status, result.triaged) == ("complete", False)
    assert len(panel.requests("triage")) == 1
    assert not [request for request in panel.requests("answer") if "stakes" in request.text]


def test_a_low_stakes_question_gets_one_unreviewed_answer_and_a_way_to_the_panel():
    with table(triage=rating("low")) as panel:
        result = panel.ask(auto=True)
        assert (result.status, result.answer, result.exit_code) == ("single", "42", 0)
        assert (result.confidence.level, len(panel.requests())) == (None, 2)
        assert f"advpanel resume {result.id}" in advpanel.render(result, "text")
        opened = engine(lambda e: e.resume(result.id))
    assert (opened.status, len(panel.requests("answer"))) == ("complete", 2)


def test_if_the_direct_answer_fails_the_panel_opens():
    with table(triage=rating("low"), answer={GPT: ""}) as panel:
        result = panel.ask(auto=True)
    assert (result.status, result.triaged) == ("degraded", False)


@pytest.mark.parametrize("options", [{}, {"auto": True, "challenge": "41"}])
def test_an_explicit_request_makes_no_triage_call(options):
    with table(triage=rating("low")) as panel:
        assert panel.ask(**options).status == "complete"
    assert not panel.requests("triage")


def test_a_follow_up_carries_the_verdict_and_the_material_to_the_same_seats(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("Marker NOTES")
    first = {GPT: [answer()], CLAUDE: [answer()], GEMINI: [answer("41", "Marker DISSENT.")]}
    with table(answer=first) as panel:
        earlier = panel.ask(GPT, CLAUDE, GEMINI, files=[notes])
        later = advpanel.ask_sync("And times 2?", advpanel.Options(follow="last"))
    assert later.follows == earlier.id
    blind = panel.requests("answer")[3:]
    assert {request.model for request in blind} == {GPT, CLAUDE, GEMINI}
    for request in blind:
        assert len(request.body["messages"]) == 2
        assert all(part in request.last for part in ("6 times 7", "42", "NOTES", "DISSENT"))


DOUBLE = "```python\ndef f(x):\n    return x * 2\n```"
PRINTS = "What does this print?\n```python\ndef f(x):\n    return x * 2\nprint(f(3))\n```"
SESSION = "What does this give?\n>>> f = lambda x: x * 2\n>>> f(3)\n>>> y = 1"


@pytest.mark.parametrize(
    ("earlier", "later", "check", "result"),
    [
        (PRINTS, "What does f(5) return?", "print(f(5))", "10"),
        (PRINTS, "What does f(5) return?", "print(f(3))", None),
        (PRINTS, "And what does it print now?", "print(f(3))", None),
        (SESSION, "What does it give now?", "print(f(3))", None),
        (PRINTS, f"What does f(3) return?\n{DOUBLE.replace('2', '7')}", "print(f(3))", "21"),
        (PRINTS, "What does this print?\n```python\nprint(len('ab'))\n```", "import question", "2"),
        (PRINTS, "What does this print?\n```python\nprint(f(4))\n```", "import question", None),
        (f"Is this right?\n{DOUBLE}", "What does g(1) return?", "print(g(1))", None),
    ],
)
def test_a_follow_up_gets_a_result_only_for_its_own_question(earlier, later, check, result):
    advice = answer("6", "Write this:\n```python\ndef g(x):\n    return x + 1\n```")
    with table(answer=[advice] * 2 + [answer("0", check=python(check, "0"))] * 2) as panel:
        panel.ask(question=earlier, checks=False)
        followed = advpanel.ask_sync(later, advpanel.Options(follow="last"))
    assert {check.answer for check in followed.checks} == {result}


def test_an_earlier_listing_does_not_stand_in_for_a_newly_attached_version(tmp_path):
    (tmp_path / "new.py").write_text("def f(x):\n    return x * 7\n")
    with table(answer=answer("21", check=python("print(f(3))", "21"))) as panel:
        panel.ask(question=f"Is this right?\n{DOUBLE}", checks=False)
        options = advpanel.Options(follow="last", files=[tmp_path / "new.py"])
        assert advpanel.ask_sync("What does f(3) return?", options).answer == "21"
