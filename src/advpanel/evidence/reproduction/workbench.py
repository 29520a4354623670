"""Where the checks of one review run."""

from typing import Literal

from advpanel.evidence.checks import Proposal
from advpanel.evidence.sandbox import Sandbox
from advpanel.material.change import Change
from advpanel.record import Record
from advpanel.result import Evidence


class Reproduced(Record):
    evidence: Evidence
    why: str
    output: str = ""
    base_output: str | None = None
    runtime: str | None = None
    state: Literal["fails", "passes", "inconclusive"] = "inconclusive"
    crash: bool = False  # the project's code raised an error that it did not mean to
    as_predicted: bool = False
    on_base: Literal["passes", "fails", "absent"] = "absent"
    command: str = ""  # to paste at the project's root


class Workbench:
    def __init__(self, change: Change, sandbox: Sandbox) -> None:
        self._change, self._sandbox = change, sandbox

    async def run(self, check: Proposal, path: str) -> Reproduced:
        return Reproduced(evidence="not_run", why="It was not run.")

    async def close(self) -> None:
        pass
