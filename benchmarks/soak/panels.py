"""The panels of a soak, and what their models say when nothing goes wrong."""

import json
import random
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import scripted
from repos import Repo
from reviewing import BUGGY, FAILS, INTENT, SOUND, finding
from table import CLAUDE, GEMINI, GPT

import advpanel

KINDS = ["agreed"] * 7 + ["disputed"] * 6 + ["checked"] * 3 + ["command"] * 3 + ["review"]
CODE = "```python\ndef area(side):\n    return side * 7\n```"


@dataclass(frozen=True)
class Panel:
    number: int

    @property
    def tag(self):
        """In every prompt of the panel, and in its line of `advpanel runs`."""
        return f"panel{self.number:06}"

    @property
    def kind(self):
        return random.Random(0).sample(KINDS, len(KINDS))[self.number % len(KINDS)]

    def options(self, url, timeout):
        seats = [f"compat:{model}@{url}/v1" for model in (GPT, CLAUDE, GEMINI)]
        if self.kind == "command":
            program = [sys.executable, "-IS", str(Path(__file__).with_name("seat.py")), url]
            seats[1] = f"cmd:{shlex.join(program)}"
        return advpanel.Options(seats=seats[: 2 if self.number % 3 else 3], timeout=timeout)

    async def begin(self, engine, options, project):
        if self.kind == "review":
            target = advpanel.Target(folder=project, base=self.tag, focus=self.tag)
            return await engine.review(target, options)
        question = f"What does area(6) return?\n{CODE}" if self.kind == "checked" else "6 times 7?"
        return await engine.ask(f"({self.tag}) {question}", options)

    def reply(self, model, prompt):
        round = scripted.round_of(prompt)
        if self.kind == "review" and round == "answer" and model == GPT:
            return scripted.review(finding(check=FAILS, basis=INTENT))
        if self.kind == "checked" and round == "answer":
            return scripted.answer(check=scripted.python("print(area(6))", "42"))
        if self.kind != "disputed" or round == "synthesis":
            return scripted.agreeable_to(prompt)
        short = "41" if model == GPT else "42"
        if round == "critique":
            return scripted.critique(prompt, "refuted")
        return scripted.answer(short) if round == "answer" else scripted.final(prompt, short)


def marked(reply, mark):
    return json.dumps(json.loads(reply) | {"mark": mark})


def looping(reply, loop):
    """The reply, still of the right shape, with the loop for its main words."""
    keys = json.loads(reply)
    for attack in keys.get("attacks", ()):
        attack["reason"] = loop
    return json.dumps(keys | {key: loop for key in ("position", "conclusion") if key in keys})


def make_project(folder, panels):
    """A repository with a bug in its work tree, and a base for each review to name."""
    repo = Repo(folder)
    repo.commit({"shop.py": SOUND})
    for panel in panels:
        if panel.kind == "review":
            repo.git("tag", panel.tag)
    repo.commit({"shop.py": BUGGY})
