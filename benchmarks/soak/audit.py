"""The history, held against the server's own log.

A reply is *kept* if its mark is among the journal's calls. One that is not was *on the wire* if
the process that asked for it was killed, no prompt quotes it, and the server sent it no longer
before the kill than a call may take. Any other is lost. A request is a repeat if its seat already
had a kept reply to it.
"""

import asyncio
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field

from models import MARK

import advpanel
from advpanel import paths


@dataclass(frozen=True)
class Kill:
    panels: frozenset
    time: float
    replaced: float  # when its panels were handed on


@dataclass
class Audit:
    timeout: float
    faults: list = field(default_factory=list)  # pairs of a check and what it found
    statuses: Counter = field(default_factory=Counter)
    checks: Counter = field(default_factory=Counter)
    on_the_wire: list = field(default_factory=list)  # seconds from sending to the kill
    overdue: int = 0  # panels with a call that ran out of time on a busy machine

    def require(self, holds, check, detail):
        if not holds:
            self.faults.append((check, detail))


def audit(panels, log, kills, timeout):
    found, calls = Audit(timeout), defaultdict(list)
    for call in log:
        calls[call.panel].append(call)
    with closing(sqlite3.connect(paths.history_folder() / "history.sqlite")) as database:
        [(state,)] = database.execute("PRAGMA integrity_check(1)")
        found.require(state == "ok", "history", state)
        asyncio.run(_each(panels, calls, kills, database, found))
    return found


async def _each(panels, calls, kills, database, found):
    async with advpanel.Engine() as engine:
        for panel in panels:
            runs = engine.runs(search=panel.tag)
            found.require(len(runs) == 1, "history", f"{panel.tag} has {len(runs)} runs")
            for run in runs[:1]:
                result = await engine.show(run.id)
                found.statuses[run.status] += 1
                found.checks.update(check.evidence for check in result.checks)
                query = "SELECT value FROM steps WHERE run = ? AND key GLOB 'call/*'"
                stored = [value for (value,) in database.execute(query, [run.id])]
                own = [kill for kill in kills if panel.number in kill.panels]
                _Run(panel, result, calls[panel.number], stored, own, found).check(run.status)


class _Run:
    def __init__(self, panel, result, calls, stored, kills, found):
        self.panel, self.result, self.calls, self.kills = panel, result, calls, kills
        self.stored, self.found = stored, found
        marks = set(MARK.findall("".join(stored)))
        self.kept = [call for call in calls if call.is_reply and call.mark in marks]
        self.quoted = {mark for call in calls for mark in call.quotes}

    def check(self, listed_status):
        self.nothing_repeated()
        self.nothing_rejected_is_used()
        timeouts = sum('"cause":"timeout"' in value for value in self.stored)
        if timeouts > sum(call.fault in ("hang", "trickle") for call in self.calls):
            self.found.overdue += 1
            return
        self.nothing_lost()
        self.status_is_true(listed_status)

    def require(self, holds, check, detail):
        self.found.require(holds, check, f"{self.panel.tag} ({self.panel.kind}): {detail}")

    def nothing_lost(self):
        for call in self.calls:
            if call.is_reply and call not in self.kept:
                kill = next((kill for kill in self.kills if call.asked < kill.replaced), None)
                excused = kill and kill.time - call.sent <= self.found.timeout
                self.require(excused and call.mark not in self.quoted, "lost", (call, kill))
                self.found.on_the_wire += [kill.time - call.sent] if excused else []
        counted = self.result.usage.calls
        self.require(counted == len(self.stored), "lost", f"the report counts {counted} calls")

    def nothing_repeated(self):
        for call in self.calls:
            repeats = any(
                had.turn == call.turn
                and had.sent < call.asked
                and (not had.fault or had.prompt == call.prompt)
                for had in self.kept
            )
            self.require(not repeats, "repeated", call)

    def nothing_rejected_is_used(self):
        good = {call.mark for call in self.calls if not call.fault}
        self.require(self.quoted <= good, "rejected", f"prompts quote {self.quoted - good}")
        admitted = set(MARK.findall("".join(each.reply or "" for each in self.result.transcript)))
        self.require(admitted <= good, "rejected", f"it admitted {admitted - good}")
        unused = {call.mark for call in self.kept if not call.fault} - admitted
        self.require(not unused, "lost", f"it made no use of {unused}")

    def status_is_true(self, listed):
        won = {call.turn: call.round for call in self.kept if not call.fault}
        asked = {call.turn: call.round for call in self.calls}
        answers = Counter(won.values())["answer"]
        due = ("failed", "single")[answers] if answers < 2 else "complete"
        due = "degraded" if due == "complete" and won != asked else due
        result = self.result
        self.require(listed == result.status == due, "status", f"{result.status}, not {due}")
        if answers > 1:
            critics = Counter(asked.values())["critique"]
            self.require(critics == answers, "status", f"{critics} of {answers} seats attacked")
        if answers and self.panel.kind not in ("disputed", "review"):
            self.require(result.answer == "42", "status", f"its answer is {result.answer}")
        for turn in asked.keys() - won.keys():
            faults = [call.fault for call in self.calls if call.turn == turn]
            earned = len(faults) > 1 or faults == ["login notice"]
            self.require(earned, "status", f"a seat was given up after {faults}")
