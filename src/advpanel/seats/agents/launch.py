"""Start a seat's program: the prompt on standard input, in a folder of its own."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from advpanel.process import OUTPUT_LIMIT, run_process
from advpanel.scratch import NO_ROOM, temporary_folder
from advpanel.seats.base import Failure

SEAT_VARIABLE = "ADVPANEL_SEAT"

Json = dict[str, Any]

# An agent CLI gets these and its own few. A list of what to remove would miss the next key.
INHERITED = (
    "PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "DBUS_SESSION_BUS_ADDRESS",
    "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "LD_LIBRARY_PATH",
    "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "NODENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR",
    "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERNAME",
    "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA",
    "PROGRAMFILES",
)  # fmt: skip


@dataclass(frozen=True)
class Output:
    stdout: str
    stderr: str
    exit_code: int | None

    @cached_property
    def events(self) -> list[Json]:
        """The JSON Lines of standard output that have a type."""
        # Not splitlines(): a JSON string may hold U+2028 and its kin unescaped.
        objects = map(json_object, self.stdout.split("\n"))
        return [event for event in objects if "type" in event]

    def of_type(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["type"] == kind]


def json_object(text: str | bytes) -> Json:
    """The object that the text holds, or an empty one."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def inherited_environment(executable: str, extra_names: Sequence[str]) -> dict[str, str]:
    names = {*INHERITED, *extra_names}
    env = {name: value for name, value in os.environ.items() if {name, name.upper()} & names}
    # A version manager keeps `node` beside the CLI, which may be in a folder that PATH lacks.
    folders = os.get_exec_path(env)
    if (beside := str(Path(executable).parent)) not in folders:
        env["PATH"] = os.pathsep.join([beside, *folders])
    return env


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty working folder. Its parent is private too, and holds the call's own files."""
    with temporary_folder("seat") as parent:
        folder = parent / "work"
        folder.mkdir()
        yield folder


def launch_failure(program: str, error: OSError) -> Failure:
    remedy = "Free some space in the temporary folder, or set TMPDIR."
    detail = f"cannot run {program}: {error}"
    return Failure(cause="launch", detail=detail, remedy=remedy if error.errno in NO_ROOM else "")


async def run_seat(
    argv: Sequence[str],
    stdin: str,
    folder: Path,
    env: Mapping[str, str],
    stop_on: Callable[[bytes], bool] | None = None,
) -> Output | Failure:
    finished = await run_process(
        argv,
        stdin=stdin.encode(errors="replace"),
        cwd=folder,
        env={**env, "PWD": str(folder), SEAT_VARIABLE: "1"},
        stop_on=stop_on,
    )
    if finished.overflowed:
        return Failure(cause="unusable", detail=f"it wrote over {OUTPUT_LIMIT // 2**20} MB")
    stdout, stderr = (data.decode(errors="replace") for data in (finished.stdout, finished.stderr))
    return Output(stdout, stderr, finished.exit_code)
