"""Models that fail a fifth of their calls, and the log of all that they were asked and gave."""

import hashlib
import itertools
import random
import re
import time
from collections import Counter
from dataclasses import dataclass

from loopback import Hang, Raw, Say
from panels import Panel, looping, marked
from scripted import round_of

from advpanel.protocol.prompts import render

FAILING = 0.2
LONGEST_LATENCY = 0.3
MARK = re.compile(r"mark\d{7}")
RETRY_NOTE = render("retry", reason="\0").partition("\0")[0]

# Each takes the good reply, the mark that it carries, and the prompt.
ERRORS = {
    "429": lambda good, mark, prompt: Raw(429, {"error": mark}, {"retry-after": 0.05}),
    "500": lambda good, mark, prompt: Raw(500, {"error": mark}),
    "error in a 200": lambda good, mark, prompt: Raw(200, {"error": {"message": mark}}),
    "cut stream": lambda good, mark, prompt: Raw(200, f'{{"id": "{mark}', {"content-length": 999}),
    "bad JSON body": lambda good, mark, prompt: Raw(200, f"<html>{mark}</html>"),
    "trickle": lambda good, mark, prompt: Hang(trickle=True),
    "hang": lambda good, mark, prompt: Hang(),
}
GHOSTS = {
    "status line": lambda good, mark, prompt: f"Task {mark} started in the background.",
    "login notice": lambda good, mark, prompt: f"Not logged in. Please run /login ({mark})",
    "echo": lambda good, mark, prompt: f"{prompt}\n{mark}",
    "loop": lambda good, mark, prompt: looping(good, f"It is {mark}, and so " * 60),
    "bad JSON reply": lambda good, mark, prompt: f'{{"mark": "{mark}", "position": "It is',
    "cut-off reply": lambda good, mark, prompt: Say(f'{{"mark": "{mark}"', finish="length"),
}
FAULTS = ERRORS | GHOSTS


@dataclass(frozen=True)
class Call:
    mark: str  # in whatever was sent back, and unique to this call
    panel: int
    round: str
    turn: str  # the same for every try at one thing by one seat
    prompt: str  # a hash
    quotes: frozenset  # the marks in its prompt
    fault: str | None
    asked: float
    sent: float

    @property
    def is_reply(self):
        """A provider would bill for it."""
        return self.fault not in ERRORS


class Models:
    def __init__(self, seed):
        self.log = []
        self._seed = seed
        self._numbers = itertools.count()
        self._tries = Counter()

    def __call__(self, request):
        panel = Panel(int(re.search(r"panel(\d{6})", request.text)[1]))
        round, mark = round_of(request.last), f"mark{next(self._numbers):07}"
        place = f"{self._seed} {panel.number} {request.model} {round}"
        self._tries[place] += 1
        chance = random.Random(f"{place} {self._tries[place]}")
        fault = chance.choice(list(FAULTS)) if chance.random() < FAILING else None
        good = marked(panel.reply(request.model, request.last), mark)
        latency = chance.uniform(0, LONGEST_LATENCY)
        self.log.append(
            Call(
                mark,
                panel.number,
                round,
                _turn(request),
                _digest(request.text),
                frozenset(MARK.findall(request.text)),
                fault,
                request.time,
                time.time() + latency,
            )
        )
        time.sleep(latency)
        return FAULTS[fault](good, mark, request.last) if fault else good


def _turn(request):
    """The prompt without any retry's note, or the hashes that a command's prompt is wrapped in."""
    prompt = re.sub(rf"\n\n{re.escape(RETRY_NOTE)}.*| [0-9a-f]{{20}}>", "", request.text)
    return _digest(f"{request.model} {prompt}")


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]
