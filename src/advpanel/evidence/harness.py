"""Runs inside the sandbox: sets up the user's code, runs a check, and reports what it saw.

It has only the standard library. The arguments are the job's JSON file and the number of this
run. The report is a line on standard error.
"""

import contextlib
import importlib
import io
import json
import sys
import traceback
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

turn = int(sys.argv.pop())
job = json.loads(Path(sys.argv.pop()).read_text(encoding="utf-8"))
here = Path.cwd()
sys.path[0] = str(here)
sys.path += sorted({str((here / name).parent) for name in job["files"] if name.endswith(".py")})
user_files = {spelling for name in job["files"] for spelling in (name, str(here / name))}
report: dict[str, Any] = {}


def set_up(module: ModuleType) -> None:
    """Run the start of the user's program, and import what else is needed."""
    source = job["set_ups"][turn % len(job["set_ups"])]
    if source:
        sys.modules.setdefault(job["module"], module)
        exec(compile(source, job["path"], "exec"), vars(module))
    for name, home in job["imports"].items():
        vars(module).setdefault(name, getattr(importlib.import_module(home), name))


def notice_user_code(frame: FrameType, event: str, _: object) -> None:
    if event == "call" and frame.f_code.co_filename in user_files:
        report["ran_user_code"] = True
        sys.setprofile(None)


def notice_data(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not (name := str(arguments[0])).endswith((".py", ".pyc")):
        if name.removeprefix("./") in user_files:
            report["read_data"] = True
        elif ".pyc." not in name and not name.isdigit():
            report["opened_other_file"] = True


def notice_error(error: BaseException) -> None:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    report["raised"] = type(error).__name__
    report["error"] = f"{type(error).__name__}: {error}".removesuffix(": ")[:500]
    report["raised_in_user_code"] = any(frame.f_code.co_filename in user_files for frame in frames)
    report["from_surroundings"] = any(map(is_from_surroundings, (error, error.__context__)))


def is_from_surroundings(error: BaseException | None) -> bool:
    return type(error) is NameError or isinstance(
        error, ImportError | OSError | EOFError | MemoryError | SyntaxError
    )


def run(namespace: dict[str, Any]) -> None:
    sys.setprofile(notice_user_code)
    if job["mode"] == "expression":
        report["value"] = repr(eval(job["code"], namespace))
    elif job["mode"] == "program":
        source = Path(job["path"]).read_text(encoding="utf-8")
        exec(compile(source, job["path"], "exec"), namespace)
    else:
        exec(compile(job["code"], "<check>", "exec"), namespace)


def main() -> None:
    module = sys.modules["__main__"] = ModuleType("__main__")
    sys.addaudithook(notice_data)
    try:
        with contextlib.redirect_stdout(io.StringIO() if job["quiet"] else sys.stdout):
            set_up(module)
    except BaseException:
        report["set_up_failed"] = True
    try:
        run(vars(module))
    except SystemExit as stop:
        report["exit"] = str(stop.code or 0)
    except BaseException as error:
        notice_error(error)
    sys.setprofile(None)
    print(end=job["separator"], flush=True)
    print(f"\n{job['separator']}{json.dumps(report)}", file=sys.stderr)


main()
