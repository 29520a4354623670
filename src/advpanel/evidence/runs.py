"""Running code against the throwaway copy of the material, and reading what happened."""

import ast
import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from advpanel.evidence import syntax
from advpanel.evidence.sandbox import Execution
from advpanel.evidence.subject import Subject, module_name
from advpanel.language import tr
from advpanel.record import Record

Mode = Literal["check", "expression", "program"]

_SEPARATOR = "\x1e"
_FROM_SANDBOX = re.compile(
    r"Permission denied|not permitted|temporarily unavailable|No such file|No module named"
    r"|No space left"
)


class Ran(Record):
    execution: Execution
    runtime: str


class CannotRun(Exception):
    """There is no sandbox to run this in. The message says how to get one."""


# Takes a command, the files that it needs beside the material, and which run of it this is.
Execute = Callable[[Sequence[str], Mapping[str, str], int], Awaitable[Ran]]


class Report(Record):
    """What the harness saw from inside."""

    ran_user_code: bool = False
    read_data: bool = False
    opened_other_file: bool = False
    set_up_failed: bool = False
    value: str | None = None
    exit: str | None = None
    raised: str | None = None
    error: str = ""
    raised_in_user_code: bool = False
    from_surroundings: bool = False  # a missing name, module or file says nothing of the code


@dataclass(frozen=True)
class Observation:
    printed: str
    report: Report
    broke: str | None  # why it did not run to its end
    changed: bool
    runtime: str

    @property
    def output(self) -> str:
        status = f"exit status {self.report.exit}" if self.report.exit not in (None, "0") else ""
        parts = [self.printed.rstrip("\n"), self.report.error, status]
        return "\n".join(filter(None, parts))


@dataclass(frozen=True)
class Runs:
    subject: Subject
    execute: Execute

    async def shell(self, code: str, turn: int = 0) -> Observation:
        ran = await self._run(["sh", ".check/check.sh"], {".check/check.sh": code}, turn)
        done = ran.execution
        report = Report(exit=str(done.exit_code), error=done.stderr.strip()[-500:])
        # The shell's own statuses for bad syntax, and for a command that cannot be run.
        crashed = done.exit_code in (2, 126, 127) or _FROM_SANDBOX.search(done.stderr)
        failed = tr("It failed in its own code.") if crashed else None
        broke = _stopped(done) or failed
        return Observation(done.stdout, report, broke, bool(done.changed), ran.runtime)

    async def python(
        self, mode: Mode, tree: ast.AST, *, turn: int = 0, seeds: int = 1, quiet: bool = True
    ) -> list[Observation]:
        """Run it once under each of several hash seeds, so that an order left to chance shows.

        The runs take turns among the subject's set-ups, whose printing `quiet` hides.
        """
        job = {
            "mode": mode,
            "code": ast.unparse(tree),
            "quiet": quiet,
            "path": self.subject.path,
            "files": list(self.subject.files),
            "separator": _SEPARATOR,
            **self._set_up(mode, tree),
        }
        harness = files(__package__).joinpath("harness.py").read_text(encoding="utf-8")
        script = "; ".join(
            f"PYTHONHASHSEED={turn * 100 + seed} python .check/harness.py .check/job.json {seed}"
            for seed in range(seeds)
        )
        needed = {".check/harness.py": harness, ".check/job.json": json.dumps(job)}
        return _observations(await self._run(["sh", "-c", script], needed, turn), seeds)

    async def _run(self, argv: Sequence[str], needed: Mapping[str, str], turn: int) -> Ran:
        ran = await self.execute(argv, needed, turn)
        if ran.execution.fault:
            raise CannotRun(ran.execution.fault)
        return ran

    def _set_up(self, mode: Mode, tree: ast.AST) -> dict[str, object]:
        subject = self.subject
        free = (syntax.names(tree) - syntax.bound(tree)) & subject.homes.keys()
        uses = syntax.names(tree) & subject.names or subject.imported(tree)
        needed = mode != "program" and uses
        module = module_name(subject.path or "")
        return {
            "set_ups": [
                ast.unparse(ast.Module(steps, [])) if needed else "" for steps in subject.set_ups
            ],
            "module": module.rpartition(".")[2],
            "imports": {name: module_name(subject.homes[name]) for name in sorted(free)},
        }


def _observations(ran: Ran, count: int) -> list[Observation]:
    done = ran.execution
    printed = done.stdout.split(_SEPARATOR)
    try:
        lines = [part.partition("\n")[0] for part in done.stderr.split(_SEPARATOR)[1:]]
        reports = [Report.model_validate_json(line) for line in lines]
    except ValueError:
        reports = []
    if done.stopped or len(reports) != count or len(printed) != count + 1:
        broke = _stopped(done) or tr("It did not run to its end.")
        return [Observation(printed[0], Report(), broke, bool(done.changed), ran.runtime)]
    return [
        Observation(text, report, None, bool(done.changed), ran.runtime)
        for text, report in zip(printed, reports, strict=False)
    ]


def _stopped(execution: Execution) -> str | None:
    return execution.stopped and tr(
        "It was stopped at the sandbox's {limit} limit.", limit=tr(execution.stopped)
    )
