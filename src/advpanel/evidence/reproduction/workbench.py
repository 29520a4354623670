"""Where the checks of one review run, and how each is judged."""

import asyncio
import re
from pathlib import Path
from typing import Literal

from advpanel.evidence.checks import Proposal
from advpanel.evidence.quotes import is_quoted
from advpanel.evidence.reproduction import failures
from advpanel.evidence.reproduction.copy import ProjectCopy, Version, encode
from advpanel.evidence.reproduction.reading import Reading
from advpanel.evidence.reproduction.runs import Run, Runner
from advpanel.evidence.reproduction.trace import TRACED
from advpanel.evidence.runs import CannotRun
from advpanel.evidence.sandbox import Sandbox
from advpanel.language import tr, translatable
from advpanel.material.change import Change
from advpanel.material.secrets import MASK, mask
from advpanel.record import Record
from advpanel.result import Evidence
from advpanel.tasks import together

_MOST_OUTPUT = 2000
_LONGEST_CHECK = 30_000  # a check is one argument of a command
# Stops any compiler or interpreter, and leaves the text for a search to find.
_BREAKAGE = b") ] } broken on purpose\n"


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
    """The copy is made for the first check, and lasts until `close` or the end of the process."""

    def __init__(self, change: Change, sandbox: Sandbox) -> None:
        self._change, self._sandbox = change, sandbox
        self._open: tuple[ProjectCopy, asyncio.Future[Runner]] | None = None
        self._running: set[asyncio.Task[Reproduced]] = set()

    async def run(self, check: Proposal, path: str) -> Reproduced:
        """Run a check of a finding about the file at `path`."""
        if any(file.partial for file in self._change.files):
            why = tr("The patch does not fit the files here, so there is no code to run.")
            return Reproduced(evidence="not_run", why=why)
        if len(check.code) > _LONGEST_CHECK:
            return Reproduced(evidence="not_run", why=tr("It is too long to run."))
        reading = Reading(check, path)
        if objection := reading.objection():
            return Reproduced(evidence="inconclusive", why=objection)
        task = asyncio.create_task(self._try(check, path, reading))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return await task

    async def _try(self, check: Proposal, path: str, reading: Reading) -> Reproduced:
        try:
            return await _Trial(await self._runner(), self._change, check, path, reading).judge()
        except CannotRun as error:
            return Reproduced(evidence="not_run", why=str(error))
        except OSError as error:
            why = tr("The project could not be copied: {error}.", error=error.strerror or error)
            return Reproduced(evidence="not_run", why=why)

    async def close(self) -> None:
        """End the checks that are still running, and remove the copy."""
        for task in self._running:
            task.cancel()
        if self._open:
            (copy, filling), self._open = self._open, None
            copy.stop()
            try:
                await asyncio.gather(*self._running, return_exceptions=True)
                await asyncio.wait([filling])
            finally:
                copy.remove()

    async def _runner(self) -> Runner:
        if not self._open:
            copy = ProjectCopy(self._change)
            root = Path(self._change.root).resolve() if self._change.root else None
            loop = asyncio.get_running_loop()
            self._open = copy, loop.run_in_executor(None, Runner, copy, root, self._sandbox)
        return await asyncio.shield(self._open[1])


class _Trial:
    """The runs of one check: two at once, and then only those that leave something to learn."""

    def __init__(
        self, runner: Runner, change: Change, check: Proposal, path: str, reading: Reading
    ) -> None:
        self._runner, self._check, self._path, self._reading = runner, check, path, reading
        files = change.files if change.kind == "change" else ()
        self._base: Version = {file.path: encode(file.base_text) for file in files}

    async def judge(self) -> Reproduced:
        first, again = await together([self._run({}), self._run({})])
        if doubt := self._doubt(first) or self._not_repeated(first, again):
            return self._result(first, None, doubt)
        if doubt := await self._not_executed(first):
            return self._result(first, None, doubt)
        base = await self._run(self._base) if self._base else None
        doubt = None if first.passed else await self._not_earned(first, base)
        return self._result(first, base, doubt)

    async def _run(self, version: Version) -> Run:
        return await self._runner.run(self._check, self._path, version)

    def _failure(self, run: Run) -> failures.Failure | None:
        error, copy = run.trace.error, self._runner.copy
        return failures.Failure(error, copy.root, copy.read) if error and not run.passed else None

    def _doubt(self, run: Run) -> str | None:
        """Why this run shows nothing, whatever further runs might give."""
        trace, failure = run.trace, self._failure(run)
        if run.exit_code is None:
            return (
                tr("It passed its limit on {limit}.", limit=tr(run.stopped))
                if run.stopped
                else tr("It did not start.")
            )
        if trace.refused:
            return tr("It tried to {act}, which the sandbox does not allow.", act=tr(trace.refused))
        if not run.passed and (
            run.exit_code in (126, 127)
            or failures.blames_surroundings(run.output)
            or (failure and failure.lacks_a_variable())
        ):
            return tr("It failed on an import, its syntax, or something that the sandbox lacks.")
        if self._path.endswith(TRACED) and not trace.loaded:
            return tr("It did not run {path}.", path=self._path)
        if trace.read:
            return tr(
                "It reads the source as text, which shows nothing about how the code behaves."
            )
        if run.passed and trace.error:
            return tr("It met an error, and exited as if it had not.")
        if run.passed and self._reading.is_idle(trace):
            return tr("It loaded {path}, and tested nothing in it.", path=self._path)
        return None

    def _not_repeated(self, first: Run, again: Run) -> str | None:
        errors = [run.trace.error and run.trace.error.kinds for run in (first, again)]
        agrees = again.exit_code == first.exit_code and errors[0] == errors[1]
        # Without a trace, a difference in output is the only sign that the file ran.
        agrees &= first.trace.loaded or _outline(again) == _outline(first)
        return None if agrees else tr("A second run gave another result.")

    async def _not_executed(self, first: Run) -> str | None:
        """For a language with no tracer: a run that executes the file notices when it is broken."""
        if first.trace.loaded:
            return None
        if (content := self._runner.copy.read(self._path)) is not None:
            broken = await self._run({self._path: _BREAKAGE + content})
            if _outline(broken) != _outline(first) and not broken.passed:
                return None
        elif self._base.get(self._path) is not None:  # what a deleted file did shows on the base
            return None if (await self._run(self._base)).passed != first.passed else tr(_UNUSED)
        return tr(_UNUSED)

    async def _not_earned(self, first: Run, base: Run | None) -> str | None:
        """Why the failure cannot be laid at the reviewed file's door."""
        failure, base_passes = self._failure(first), bool(base and base.passed)
        masks = (self._runner.copy.read(self._path) or b"").count(MASK.encode())
        masks_on_base = (self._base.get(self._path) or b"").count(MASK.encode())
        if masks and not (base_passes and masks == masks_on_base):
            return tr("A secret in the file is masked, which may be why it failed.")
        if failure and self._path in failure.files and self._reading.passes_status_on():
            return None
        is_slip = (
            not failure.files and not failure.is_assertion and failure.name not in _DELIBERATE
            if failure
            else failures.could_be_a_slip(first.output)
        )
        if not is_slip and self._reading.failure_is_earned(first.trace, first.output):
            return None
        is_removal = base is not None and failures.lacks_the_code(first.output, base.output)
        if base_passes and not (is_slip and is_removal) and await self._passes_once_reverted():
            return None
        if is_slip:
            return tr("It failed in its own code.")
        return tr("Nothing shows that its failure depends on what {path} does.", path=self._path)

    async def _passes_once_reverted(self) -> bool:
        if self._path not in self._base:
            return False
        reverted = {self._path: self._base[self._path]}
        return reverted == self._base or (await self._run(reverted)).passed

    def _result(self, first: Run, base: Run | None, doubt: str | None) -> Reproduced:
        found = Reproduced(
            evidence="inconclusive",
            why=doubt or "",
            output=_shown(first.output),
            base_output=_shown(base.output) if base else None,
            runtime=self._runner.runtime(self._check),
            on_base=_on_base(first, base),
            command=self._runner.command(self._check, self._path),
        )
        if doubt:
            return found
        failure, expect = self._failure(first), self._check.expect or ""
        named = failure is not None and is_quoted(failure.name, expect)
        base_passes = found.on_base == "passes"
        is_crash = (
            failure.is_crash(self._reading, base_passes)
            if failure
            else base_passes and failures.is_panic(first.output, self._path)
        )
        why = (
            tr("It ran {path} and passed, and a second run agreed.", path=self._path)
            if first.passed
            else tr("It ran {path} and failed, and a second run agreed.", path=self._path)
        )
        verdict = {
            "evidence": "direct",
            "why": why,
            "state": "passes" if first.passed else "fails",
            "crash": not first.passed and is_crash,
            "as_predicted": not first.passed and (named or is_quoted(expect, first.output)),
        }
        return found.model_copy(update=verdict)


_UNUSED = translatable("It gives the same result with the file broken, so it does not run it.")
_DELIBERATE = ("Exception", "Error", "RuntimeError", "CalledProcessError", "Failed", "thrown")


def _on_base(first: Run, base: Run | None) -> Literal["passes", "fails", "absent"]:
    if base and base.passed:
        return "passes"
    return "absent" if not base or failures.lacks_the_code(base.output, first.output) else "fails"


def _outline(run: Run) -> tuple[int | None, str]:
    """The outcome, without the times, addresses and temporary names that vary by themselves."""
    return run.exit_code, re.sub(r"/sandbox/\S*|0x[0-9a-f]+|\d+", "", run.output)


def _shown(output: str) -> str:
    """Masked before it is cut, or half of a secret could remain. Errors come last."""
    output = mask(output)
    if len(output) <= _MOST_OUTPUT:
        return output
    head, tail = output[: _MOST_OUTPUT // 4], output[-_MOST_OUTPUT * 3 // 4 :]
    return f"{head}\n[{len(output) - _MOST_OUTPUT} more characters]\n{tail}"
