"""One traced run of a check, on one version of the project."""

import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from advpanel.evidence.checks import Proposal
from advpanel.evidence.reproduction import trace
from advpanel.evidence.reproduction.copy import ProjectCopy, Version
from advpanel.evidence.reproduction.environment import Environment
from advpanel.evidence.runs import CannotRun
from advpanel.evidence.sandbox import Limits, Sandbox, Setting

GIGABYTE = 2**30
LIMITS = Limits(
    seconds=60,
    memory=2 * GIGABYTE,
    processes=256,
    output=2**20,
    disk=GIGABYTE,
    reserved=128 * GIGABYTE,  # V8 claims 10 GB for each WebAssembly memory
)


@dataclass(frozen=True)
class Run:
    exit_code: int | None  # None if it was stopped
    stopped: str | None
    output: str  # not masked
    trace: trace.Trace

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class Runner:
    """Making one fills the copy, which blocks."""

    def __init__(self, copy: ProjectCopy, root: Path | None, sandbox: Sandbox) -> None:
        self.copy, self._sandbox = copy, sandbox
        self._environment = Environment(root, copy.root, copy.folder / "bin", copy.fill())
        self._tracers = copy.folder / "tracers"
        trace.install_tracers(self._tracers)

    async def run(self, check: Proposal, path: str, version: Version) -> Run:
        root, environment = self.copy.root, self._environment
        folder = Path(tempfile.mkdtemp(dir=self.copy.runs))
        imports = [self._tracers, *(root / name for name in environment.import_roots(path))]
        variables = {
            **environment.variables,
            **trace.tracing_variables(self._tracers, folder, root, path),
            "PYTHONPATH": ":".join(map(str, imports)),
        }
        readable = [root, self._tracers, *environment.readable]
        setting = Setting(root, readable, [folder], environment.programs, variables)
        argv = ["python" if check.language == "python" else "sh", "-c", check.code]
        async with self.copy.showing(version):
            done = await self._sandbox.run(argv, {}, LIMITS, setting)
        if done.fault:
            raise CannotRun(done.fault)
        output = "\n".join(filter(None, [done.stdout.rstrip(), done.stderr.rstrip()]))
        output = output.replace(f"file://{root}/", "").replace(f"{root}/", "")
        output = output.replace(str(root), ".").replace(str(self.copy.folder), "/sandbox")
        return Run(done.exit_code, done.stopped, output, trace.read_trace(folder, root / path))

    def command(self, check: Proposal, path: str) -> str:
        """The same run, for the user to paste at the project's root."""
        environment, words = self._environment, []
        roots = environment.import_roots(path)
        if path.endswith(".py") and (check.language == "shell" or roots != ["."]):
            words.append(f"PYTHONPATH={shlex.quote(':'.join(roots))}")
        if check.language == "python":
            words.append(f"{environment.venv}/bin/python" if environment.venv else "python3")
        else:
            folders = [f"{environment.venv}/bin"] if environment.venv else []
            folders += ["node_modules/.bin"] * (self.copy.root / "node_modules/.bin").exists()
            prefix = "".join(f"$PWD/{folder}:" for folder in folders)
            words += [f'PATH="{prefix}$PATH"'] * bool(folders)
            words += ['TMPDIR="$(mktemp -d)"'] * ("TMPDIR" in check.code)
            words.append("sh")
        return " ".join([*words, "-c", shlex.quote(check.code)])

    def runtime(self, check: Proposal) -> str:
        if check.language == "shell":
            return f"sh in {self._sandbox.name}"
        python = self._environment.python
        return f"{python} in {self._sandbox.name}" if python else self._sandbox.runtime
