"""Replies for scripted seats, and the means to tell which round a request is for."""

import json
import re

HEADINGS = {
    "# Round 1:": "answer",
    "# Round 2:": "critique",
    "# Round 3:": "final",
    "# Triage": "triage",
    "# Repair": "repair",
    "# The debate": "synthesis",
}


def round_of(text):
    return HEADINGS[max(HEADINGS, key=text.rfind)]


def shown_answers(text):
    """The text of each answer that a prompt shows, by its letter and in the prompt's order."""
    return dict(re.findall(r"## Answer (\w)\n\n<\w+ answer>\n(.*?)\n</\w+>", text, re.DOTALL))


def attack_ids(text):
    return re.findall(r"## Attack (K\d+)", text)


def python(code, expect=None, **more):
    return {"language": "python", "code": code, "expect": expect, **more}


def answer(short="42", position=None, **claim):
    position = position or f"Working it through gives {short}."
    claim = {
        "text": position,
        "kind": "fact",
        "confidence": 0.99,
        "falsifier": "Running it prints another value.",
        **claim,
    }
    return json.dumps({"position": position, "answer": short, "claims": [claim]})


def attack(quote, outcome="refuted", reason="Recounting step 2 gives another total.", **more):
    return {"quote": quote, "kind": "factual error", "reason": reason, "outcome": outcome, **more}


def critique(text, outcome="held", same=None, **more):
    """Attack the first line of each answer shown."""
    shown = shown_answers(text)
    attacks = [
        attack(words.splitlines()[0], outcome, target=label, **more)
        for label, words in shown.items()
    ]
    marks = {} if same is None else {"same_conclusion": list(shown) if same else []}
    return json.dumps({"attacks": attacks, **marks})


def final(text, short, stance="defend", **more):
    responses = [
        {"attack": attack_id, "stance": stance, "reason": "Step 2 decides it."}
        for attack_id in attack_ids(text)
    ]
    position = f"In the end it is {short}."
    return json.dumps({"position": position, "answer": short, "responses": responses, **more})


def synthesis(**keys):
    return json.dumps({"conclusion": [], **keys})


def shown_findings(text):
    """The problem of each finding that a prompt shows, by its id."""
    return dict(re.findall(r"### Finding (F\d+).*?\nProblem: ([^\n]*)", text, re.DOTALL))


def review(*findings):
    return json.dumps({"position": "This needs more work.", "findings": findings})


def approval(text):
    """A clean review that quotes the first numbered line of the material."""
    line = re.search(r"^ *\d+ [+ ] (.*\w.*)$|^ +- (.*\w.*)$", text, re.MULTILINE)
    claim = {"text": "This is the riskiest line, and it is sound.", "basis": line[1] or line[2]}
    return json.dumps({"position": "I find no defect.", "findings": [], "claims": [claim]})


def on_findings(text, outcome="held", **more):
    """Attack each finding shown, or else the approvals."""
    attacks = [
        attack(problem, outcome, target=finding, **more)
        for finding, problem in shown_findings(text).items()
    ]
    return json.dumps({"attacks": attacks}) if attacks else critique(text, same=True)


def agreeable_to(text):
    """Answer 42 and find no fault, in whatever round this is."""
    return {
        "answer": approval(text) if "# Round 1: your own review" in text else answer(),
        "critique": on_findings(text),
        "final": final(text, "42"),
        "repair": '{"checks": []}',
        "synthesis": synthesis(),
    }[round_of(text)]


def agreeable(request):
    return agreeable_to(request.last)
