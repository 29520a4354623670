"""Loaded by each Python process of a check, to note what it does with the reviewed file.

It runs on the project's interpreter, which may be as old as 3.8. Each note is a line of JSON.
"""

# pathlib, json and typing are too slow to import for every process.
# ruff: noqa: PTH123

from __future__ import annotations

import os
import sys
import threading
from types import FrameType, TracebackType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ROOT, TARGET, NOTES = (os.environ[f"ADVPANEL_{name}"] for name in ("ROOT", "TARGET", "NOTES"))
# The line numbers of a program that the check starts are not the check's.
CHECK = () if "ADVPANEL_STARTED" in os.environ else ("<string>", "<stdin>")
os.environ["ADVPANEL_STARTED"] = "1"
LOADERS = ("importlib", "linecache", "runpy", "_pytest", "traceback", __file__)
INTERNET = (2, 10)
IS_FUNCTION = 1
noted: set[str] = set()


class Paths(dict):  # type: ignore[type-arg]
    def __missing__(self, name: str) -> str:
        self[name] = name if name.startswith("<") else os.path.realpath(name)
        return str(self[name])


paths = Paths()


def note(text: str) -> None:
    if text not in noted:
        noted.add(text)
        with open(NOTES, "a") as notes:
            notes.write(text + "\n")


def stack(frame: FrameType | None) -> list[FrameType]:
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


def is_check(frame: FrameType) -> bool:
    return frame.f_code.co_filename in CHECK and frame.f_globals.get("__name__") == "__main__"


def is_loading(frames: list[FrameType], loaders: tuple[str, ...] = ("importlib",)) -> bool:
    return any(loader in frame.f_code.co_filename for frame in frames for loader in loaders)


def note_lines(kind: str, frames: list[FrameType]) -> None:
    for frame in filter(is_check, frames):
        note(f'{{"{kind}": {frame.f_lineno}}}')


def on_step(frame: FrameType, event: str, _: object) -> Any:
    if event == "exception":
        note('{"raised": true}')
    return on_step


def on_call(frame: FrameType, event: str, _: object) -> Any:
    code, caller = frame.f_code, frame.f_back
    if paths[code.co_filename] != TARGET:
        return None
    if caller and caller.f_code.co_filename == code.co_filename:
        return None
    frames = stack(caller)
    is_program = frame.f_globals.get("__name__") == "__main__"
    if is_program or (code.co_flags & IS_FUNCTION and not is_loading(frames)):
        note('{"ran": "called"}')
        note_lines("calling", frames)
    else:
        note('{"ran": "loaded"}')
    frame.f_trace_lines = False
    return on_step


def on_event(event: str, arguments: tuple[object, ...]) -> None:
    if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
        name, flags = str(arguments[0]), arguments[2]
        path = os.path.realpath(name)
        if isinstance(flags, int) and flags & (os.O_WRONLY | os.O_RDWR):
            # A bare name may be relative to a folder's descriptor, which is not known here.
            if path.startswith(ROOT + "/") and (arguments[1] or "/" in name):
                note('{"refused": "write in the project"}')
        elif path == TARGET:
            frames = stack(sys._getframe().f_back)
            by_project = any(paths[f.f_code.co_filename].startswith(ROOT) for f in frames)
            if frames and not (by_project or is_loading(frames[:6], LOADERS)):
                note('{"read": true}')
    elif event == "socket.getaddrinfo" or (event == "socket.__new__" and arguments[1] in INTERNET):
        if not is_loading(stack(sys._getframe())):
            note('{"refused": "use the network"}')
    elif event in ("subprocess.Popen", "os.system"):
        note_lines("spawning", stack(sys._getframe()))


def describe(entry: TracebackType) -> dict[str, object]:
    from opcode import opname

    frame = entry.tb_frame
    code = frame.f_code
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return {
        "file": "<check>" if is_check(frame) else paths[code.co_filename],
        "line": entry.tb_lineno or 0,
        "function": code.co_name,
        "raises": opname[code.co_code[entry.tb_lasti]] == "RAISE_VARARGS",
        "arguments": {
            name: [kind.__name__ for kind in type(frame.f_locals[name]).__mro__]
            for name in names
            if name in frame.f_locals
        },
    }


def on_error(kind: type[BaseException], error: BaseException, entry: TracebackType | None) -> None:
    sys.settrace(None)
    sys.__excepthook__(kind, error, entry)
    import json

    frames = []
    while entry:
        if entry.tb_frame.f_code.co_filename != __file__:
            frames.append(describe(entry))
        entry = entry.tb_next
    families = [family.__name__ for family in kind.__mro__]
    found = {"kinds": families, "message": str(error)[:500], "frames": frames}
    note(json.dumps({"error": found}))


sys.excepthook = on_error
sys.addaudithook(on_event)
threading.settrace(on_call)
sys.settrace(on_call)
