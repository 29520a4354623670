"""Runs inside the sandbox: sets up the user's code, runs a check, and reports what it saw.

It has only the standard library. The job is the JSON file named in the argument, and the report
is a line on standard error.
"""

import ast
import contextlib
import importlib
import io
import json
import sys
import traceback
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

job = json.loads(Path(sys.argv.pop()).read_text(encoding="utf-8"))
here = Path.cwd()
sys.path[0] = str(here)
sys.path += sorted({str((here / name).parent) for name in job["files"] if name.endswith(".py")})
user_files = {spelling for name in job["files"] for spelling in (name, str(here / name))}
report: dict[str, Any] = {}


def set_up(module: ModuleType) -> None:
    """Run the start of the user's program from its own file, and import what else is needed."""
    if job["statements"]:
        tree = ast.parse(Path(job["path"]).read_text(encoding="utf-8"))
        del tree.body[job["statements"] :]
        sys.modules.setdefault(Path(job["path"]).stem, module)
        exec(compile(tree, job["path"], "exec"), vars(module))
    for name, home in job["imports"].items():
        setattr(module, name, getattr(importlib.import_module(home), name))


def notice_user_code(frame: FrameType, event: str, _: object) -> None:
    if event == "call" and frame.f_code.co_filename in user_files:
        report["ran_user_code"] = True
        sys.setprofile(None)


def notice_data(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and str(arguments[0]).removeprefix("./") in user_files:
        report["read_data"] = True


def notice_error(error: BaseException) -> None:
    frames = traceback.extract_tb(error.__traceback__)
    report["raised"] = type(error).__name__
    report["error"] = traceback.format_exception_only(error)[-1].strip()[:500]
    report["raised_in_user_code"] = any(frame.filename in user_files for frame in frames)
    report["from_surroundings"] = type(error) is NameError or isinstance(
        error, ImportError | OSError | EOFError | MemoryError | SyntaxError
    )


def run(namespace: dict[str, Any]) -> None:
    sys.addaudithook(notice_data)
    sys.setprofile(notice_user_code)
    if job["mode"] == "expression":
        report["value"] = repr(eval(job["code"], namespace))
    elif job["mode"] == "program":
        source = Path(job["path"]).read_text(encoding="utf-8")
        exec(compile(source, job["path"], "exec"), namespace)
    else:
        exec(compile(job["code"], "<check>", "exec"), namespace)


def main() -> None:
    module = ModuleType("subject")
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            sys.modules["subject"] = module
            set_up(module)
    except BaseException:
        report["set_up_failed"] = True
    module.__name__ = "__main__"
    sys.modules["__main__"] = module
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
