"""What can be told about a shell check without running it."""

import re
import shlex
from collections.abc import Collection

_ECHO = re.compile(r"\s*+((echo|printf|exit|true|false)\b[^|$`<]*|#.*|)")
_HERE_DOCUMENT = re.compile(r"python3? +(?:- +)?<< *(['\"]?)(\w+)\1\n(.*)\n\2", re.DOTALL)
_SEARCHES = {
    "grep",
    "egrep",
    "wc",
    "head",
    "tail",
    "sort",
    "uniq",
    "cut",
    "awk",
    "sed",
    "cat",
    "tr",
}
_INTERPRETERS = {"python", "python3", "sh", "bash", "node", "perl"}


def python_inside(command: str, program: str | None) -> str | None:
    """The Python in a command that only starts Python, which can then be examined."""
    match _stages(command):
        case [["python" | "python3", "-c", code]]:
            return code
        case [["python" | "python3", path]] if path.removeprefix("./") == program:
            return f"import runpy\nrunpy.run_path({program!r})"
    here = _HERE_DOCUMENT.fullmatch(command.strip())
    return here[3] if here and (here[1] or not re.search(r"[$`\\]", here[3])) else None


def only_echoes(command: str) -> bool:
    """Whether all that it shows is text of its own."""
    shown = [part for part in re.split(r"[;\n]|&&", command) if not re.search("> ?/dev/null", part)]
    return "$" not in command and all(map(_ECHO.fullmatch, shown))


def searches(command: str, files: Collection[str]) -> bool:
    """Whether it is one pipeline of search tools that starts from a supplied file."""
    stages = _stages(command)
    reads = any(word.removeprefix("./") in files for stage in stages[:1] for word in stage[1:])
    invents = re.search(r"BEGIN|END *\{ *print +[\d\"]", command)
    return reads and not invents and all(stage and stage[0] in _SEARCHES for stage in stages)


def script_run(command: str, files: Collection[str]) -> str | None:
    """The supplied script that the command runs, where it does nothing else."""
    match _stages(command):
        case [[interpreter, path, *_]] if interpreter in _INTERPRETERS:
            return path.removeprefix("./") if path.removeprefix("./") in files else None
    return None


def _stages(command: str) -> list[list[str]]:
    """The words of each stage of a plain pipeline. Nothing for any other command."""
    command = command.strip().removesuffix("2>&1")
    bare = re.sub(r"'[^']*'|\"(?:[^\"\\$`]|\\.|\$(?=\"))*+\"", "", command)
    if re.search(r"[;&\n>`$]|\|\|", bare):
        return []
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|")
    lexer.whitespace_split = True
    stages: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word == "|":
                stages.append([])
            else:
                stages[-1].append(word)
    except ValueError:
        return []
    return stages
