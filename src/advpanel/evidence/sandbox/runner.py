"""One run of a check: lay out its folder, hand it to the warden, and read what happened."""

import asyncio
import errno
import marshal
import os
import platform
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from advpanel.errors import UsageError
from advpanel.evidence.sandbox import view
from advpanel.evidence.sandbox.warden import job
from advpanel.evidence.sandbox.warden.usage import folder_size
from advpanel.language import tr
from advpanel.paths import has_room
from advpanel.process import Finished, run_process
from advpanel.record import Record
from advpanel.scratch import NO_ROOM, temporary_folder

MEGABYTE = 1024 * 1024
LEAST_ROOM = 64 * 1024
CONCURRENT_RUNS = min(4, os.cpu_count() or 1)
WARDEN_GRACE_SECONDS = 5
# Stands in the output for the scratch folder, whose real name differs from run to run.
STABLE_FOLDER = b"/sandbox"
LAUNCH = "import sys; sys.path += sys.argv[1:]; from warden.main import main; main()"
# Keeps sandlock's supervisor, which shares the check's limits, small on a machine with many cores.
WARDEN_VARIABLES = ("MALLOC_ARENA_MAX=1", "TOKIO_WORKER_THREADS=2")

Stop = Literal["time", "memory", "output"]
STOPS: dict[str, Stop] = {
    "time": "time",
    "memory": "memory",
    "processes": "memory",
    "disk": "output",
}


@dataclass(frozen=True)
class Limits:
    """Sizes are in bytes. Each limit is for all the processes of a run together."""

    seconds: float = 10
    memory: int = 512 * MEGABYTE
    processes: int = 64
    output: int = 64 * 1024
    disk: int = 64 * MEGABYTE
    reserved: int = 0  # more address space for each process, which a runtime claims and never fills


@dataclass(frozen=True)
class Setting:
    """What a run has besides its own folder. Paths are absolute, and the same inside."""

    start: Path | None = None  # where it starts, in place of that folder
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    programs: Sequence[Path] = ()  # folders that come first on its PATH
    variables: Mapping[str, str] = field(default_factory=dict)


DEFAULT_LIMITS = Limits()
BARE = Setting()


class Execution(Record):
    stdout: str
    stderr: str
    exit_code: int | None
    """None if the run was stopped or could not start."""
    stopped: Stop | None
    changed: tuple[str, ...]
    """The given files that the run altered or removed."""
    fault: str | None = None
    """What was wrong with this machine, so that the run says nothing about the check."""


class Sandbox:
    """One mechanism of containment. `find_sandbox` gives one that has passed the probe."""

    def __init__(self, name: str, program: str = "") -> None:
        self.name = name
        self.runtime = f"{platform.python_implementation()} {platform.python_version()} in {name}"
        self._program = program
        self._slots = asyncio.Semaphore(CONCURRENT_RUNS)

    async def run(
        self,
        argv: Sequence[str],
        files: Mapping[str, str],
        limits: Limits = DEFAULT_LIMITS,
        setting: Setting = BARE,
    ) -> Execution:
        """Run `argv` in a throwaway folder that holds `files`, by relative path."""
        contents = {name: text.encode(errors="replace") for name, text in files.items()}
        async with self._slots:
            try:
                return await self._run(argv, contents, limits, setting)
            except OSError as error:
                fault = fault_of(error)
        return Execution(
            stdout="", stderr="", exit_code=None, stopped=None, changed=(), fault=fault
        )

    async def _run(
        self, argv: Sequence[str], contents: Mapping[str, bytes], limits: Limits, setting: Setting
    ) -> Execution:
        with _scratch_folder() as scratch:
            _write_files(scratch / job.WORK, contents)
            try:
                finished = await self._launch(argv, scratch, limits, setting)
            finally:
                # The warden holds this lock until the last process of the check is gone.
                os.close(job.lock(str(scratch / job.WARDEN_LOCK)))
            # Sound code fails on a full disk, and that must not count against it.
            if not has_room(scratch, LEAST_ROOM):
                raise OSError(errno.ENOSPC, "")
            return _read_execution(finished, scratch, contents)

    async def _launch(
        self, argv: Sequence[str], scratch: Path, limits: Limits, setting: Setting
    ) -> Finished:
        variables = view.variables(scratch / job.INTERPRETER, scratch / job.TEMPORARY)
        variables["PATH"] = ":".join([*map(str, setting.programs), variables["PATH"]])
        granted, links = view.follow_links(setting.readable)
        order = job.Job(
            mechanism=self.name,
            program=self._program,
            scratch=str(scratch),
            argv=list(argv),
            start=str(setting.start or scratch / job.WORK),
            env={**variables, **setting.variables},
            readable=[*view.readable_paths(), str(scratch / job.INTERPRETER), *granted],
            links=links,
            hidden=[path for path in view.hidden_paths() if not view.is_within(path, granted)],
            writable=[*map(str, [scratch / job.WORK, scratch / job.TEMPORARY, *setting.writable])],
            seconds=limits.seconds,
            memory=limits.memory,
            reserved=limits.reserved,
            processes=limits.processes,
            disk=limits.disk + folder_size(str(scratch / job.WORK)),
        )
        imports = [str(Path(__file__).parent), *filter(os.path.isabs, sys.path)]
        python = [str(view.PYTHON), "-I", "-S", "-X", "utf8"]
        return await run_process(
            # `env -i` also drops the mark by which run_process would find and kill the warden.
            ["/usr/bin/env", "-i", *WARDEN_VARIABLES, *python, "-c", LAUNCH, *imports],
            stdin=marshal.dumps(vars(order)),
            cwd=scratch,
            env={},
            output_limit=limits.output,
            timeout=limits.seconds + WARDEN_GRACE_SECONDS,
        )


def no_room() -> str:
    return tr("The disk of the temporary folder is full. Free some space, or set TMPDIR.")


def fault_of(error: OSError) -> str:
    if error.errno in NO_ROOM:
        return no_room()
    return tr("The sandbox failed: {error}.", error=error.strerror or error)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    # The warden waits for this lock, and then removes the folder if it is still there.
    with ExitStack() as afterwards, temporary_folder("check") as scratch:
        afterwards.callback(os.close, job.lock(str(scratch)))
        (scratch / job.WARDEN_LOCK).touch()
        (scratch / job.WORK).mkdir()
        (scratch / job.TEMPORARY).mkdir()
        view.link_interpreter(scratch / job.INTERPRETER)
        yield scratch


def _write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    for name, content in contents.items():
        if Path(name).is_absolute() or ".." in Path(name).parts or "\0" in name:
            raise UsageError(f"A check cannot be given {name!r}: it is not a path in its folder.")
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise
            raise UsageError(f"A check cannot be given {name!r}: {error.strerror}.") from error


def _read_execution(finished: Finished, scratch: Path, contents: Mapping[str, bytes]) -> Execution:
    stdout, stderr = (
        stream.replace(bytes(scratch), STABLE_FOLDER).decode(errors="replace")
        for stream in (finished.stdout, finished.stderr)
    )
    report = scratch / job.REPORT
    outcome = report.read_text() if report.exists() else ""
    stopped = _find_stop(finished, outcome, stderr)
    if outcome in STOPS:
        stderr += f"\nThe check passed its limit on {outcome}.\n"
    work = scratch / job.WORK
    return Execution(
        stdout=stdout,
        stderr=stderr,
        exit_code=int(outcome) if outcome.isdigit() and not stopped else None,
        stopped=stopped,
        changed=tuple(name for name, given in contents.items() if not _intact(work / name, given)),
    )


def _find_stop(finished: Finished, outcome: str, stderr: str) -> Stop | None:
    if finished.overflowed:
        return "output"
    if finished.timed_out:
        return "time"
    # The kernel refuses one huge allocation outright, before the warden sees it.
    if outcome != "0" and stderr.endswith("\nMemoryError\n"):
        return "memory"
    return STOPS.get(outcome)


def _intact(path: Path, given: bytes) -> bool:
    """A check may have left a link, a pipe or a huge file here, so look before reading."""
    try:
        plain = os.path.realpath(path) == str(path) and path.is_file()
        return plain and path.stat().st_size == len(given) and path.read_bytes() == given
    except OSError:
        return False
