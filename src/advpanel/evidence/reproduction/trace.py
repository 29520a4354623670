"""What the tracers and V8's coverage saw during one run."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from advpanel.language import translatable
from advpanel.record import Record

CHECK = "<check>"  # the file of a frame in the check's own code
_REFUSALS = (translatable("write in the project"), translatable("use the network"))
TRACED = (".py", ".js", ".mjs", ".cjs")
_NOTES = "notes"
_LARGEST = 64 * 2**20


class Frame(Record):
    file: str
    line: int
    function: str
    raises: bool | None = None  # whether it stopped at a raise statement, where that is known
    arguments: dict[str, list[str]] = {}  # noqa: RUF012 (each one's class and its ancestors)


class Uncaught(Record):
    kinds: list[str]  # its class, then that one's ancestors
    message: str
    frames: list[Frame]  # outermost first


@dataclass
class Trace:
    loaded: bool = False  # the reviewed file's top level ran
    called: bool = False  # one of its functions ran, or it ran as the program
    raised: bool = False  # an error came out of it, even one that the check then caught
    read: bool = False  # it was opened as text
    refused: str | None = None  # something tried that the sandbox does not allow
    calling: set[int] = field(default_factory=set)  # lines of a Python check that led into it
    spawning: set[int] = field(default_factory=set)  # and those that started a process
    error: Uncaught | None = None  # the last one


def install_tracers(folder: Path) -> None:
    shutil.copytree(Path(__file__).with_name("tracers"), folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)


def tracing_variables(tracers: Path, folder: Path, root: Path, path: str) -> dict[str, str]:
    """With `tracers` on PYTHONPATH, these make a run leave its trace in `folder`."""
    variables = {
        "ADVPANEL_ROOT": str(root),
        "ADVPANEL_TARGET": str(root / path),
        "ADVPANEL_NOTES": str(folder / _NOTES),
        "NODE_OPTIONS": f"--require {json.dumps(str(tracers / 'errors.cjs'), ensure_ascii=False)}",
    }
    return variables if path.endswith(".py") else {**variables, "NODE_V8_COVERAGE": str(folder)}


def read_trace(folder: Path, target: Path) -> Trace:
    """The check could write here too, so whatever does not fit is passed over."""
    trace = Trace()
    unfit = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
    for line in _read(folder / _NOTES).splitlines():
        with suppress(*unfit):
            _add_note(trace, json.loads(line))
    for file in folder.glob("coverage-*.json"):
        with suppress(*unfit):
            for script in json.loads(_read(file))["result"]:
                if unquote(script["url"]).removeprefix("file://") == str(target):
                    trace.loaded = True
                    trace.called |= any(f["ranges"][0]["count"] for f in script["functions"][1:])
    return trace


def _add_note(trace: Trace, note: dict[str, Any]) -> None:
    match note:
        case {"ran": how}:
            trace.loaded = True
            trace.called |= how == "called"
        case {"raised": True}:
            trace.raised = True
        case {"read": True}:
            trace.read = True
        case {"refused": action} if action in _REFUSALS:
            trace.refused = action
        case {"calling": int(line)}:
            trace.calling.add(line)
        case {"spawning": int(line)}:
            trace.spawning.add(line)
        case {"error": {"kinds": [_, *_]} as error}:
            trace.error = Uncaught.model_validate(error)


def _read(path: Path) -> str:
    with suppress(OSError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size < _LARGEST:
            return path.read_text(errors="replace")
    return ""
