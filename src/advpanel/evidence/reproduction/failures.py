"""Telling a fault in the project from one in the check or its surroundings."""

import ast
import re
from collections.abc import Callable
from pathlib import Path

from advpanel.evidence.reproduction.reading import Reading
from advpanel.evidence.reproduction.trace import CHECK, Frame, Uncaught
from advpanel.material.code import parse

_SURROUNDINGS = re.compile(
    r"\b(ImportError|ModuleNotFoundError|SyntaxError|IndentationError|EOFError|MemoryError)\b"
    r"|No module named|Cannot find (module|package)|ERR_(MODULE_NOT_FOUND|REQUIRE_ESM|UNKNOWN_FILE)"
    r"|[Pp]ermission denied|[Rr]ead-only file system|[Oo]peration not permitted|name resolution"
    r"|\b(EACCES|EROFS|EPERM|EAI_AGAIN)\b|: (command )?not found|(?i:syntax error|^usage:)"
    r"|No such file or directory(?!: '/sandbox/tmp)|ENOENT(?!.*'/sandbox/tmp)|Can't locate"
    r"|(build|setup) failed|no tests ran|fixture '\w+' not found|\berror(\[\w+\]| TS\d+):"
    r"|:\d+:\d+: (fatal )?error|undefined reference|: undefined: |compilation aborted"
    r"|No space left on device|\bENOSPC\b",
    re.MULTILINE,
)
_MISSING_CODE = re.compile(
    r"ImportError|ModuleNotFoundError|No module named|has no attribute '\w+'|unexpected keyword"
    r"|positional arguments? but|Cannot find module|does not provide an export|Can't locate"
    r"|is not a (function|constructor)|No such file|not found|undefined: |Undefined subroutine"
    r"|undefined reference|unrecognized arguments|invalid choice"
)
_SLIP = re.compile(r"\b(NameError|TypeError|AttributeError|ReferenceError|KeyError)\b")
_THROWS = re.compile(r"\bthrow\b|Error\(|\breject\(|\bassert\b")
_NODE_CRASHES = ("TypeError", "RangeError", "ReferenceError", "URIError")
_PLAIN_TYPES = {"int", "float", "str", "bytes", "bool", "list", "dict", "set", "tuple", "None"}
_LITERALS = {
    ast.List: "list", ast.Dict: "dict", ast.Set: "set", ast.Tuple: "tuple", ast.Lambda: "function",
}  # fmt: skip


def blames_surroundings(output: str) -> bool:
    return _SURROUNDINGS.search(output) is not None


def lacks_the_code(base_output: str, output: str) -> bool:
    """Whether the base failed only because what the check calls is not there yet."""
    return any(found[0] not in output for found in _MISSING_CODE.finditer(base_output))


def could_be_a_slip(output: str) -> bool:
    """Whether a test runner reports the kind of error that a badly written test raises."""
    return _SLIP.search(output) is not None


def is_panic(output: str, path: str) -> bool:
    """Whether Go's runtime stopped the program, with the reviewed file as the innermost."""
    files = re.findall(r"^\t(?!/)(\S+\.go):\d+", output.partition("panic: runtime error")[2], re.M)
    return files[:1] == [path]


class Failure:
    """An uncaught error, and the part that the project's code had in it."""

    def __init__(self, error: Uncaught, root: Path, read: Callable[[str], bytes | None]) -> None:
        self.name = error.kinds[0]
        self.is_assertion = "AssertionError" in error.kinds
        self._error, self._read = error, read
        ours = [f for f in error.frames if f.file == CHECK or f.file.startswith(f"{root}/")]
        while ours and ours[0].file == CHECK:
            del ours[0]
        # Where the project calls back into the check, the error is the check's own.
        self._frames = [
            frame.model_copy(update={"file": frame.file.removeprefix(f"{root}/")})
            for frame in (ours if ours and ours[-1].file != CHECK else [])
        ]
        self.files = {frame.file for frame in self._frames}

    def lacks_a_variable(self) -> bool:
        last = self._error.frames[-1].file if self._error.frames else ""
        return self.name == "KeyError" and last.endswith(("<frozen os>", "/os.py"))

    def is_crash(self, reading: Reading, base_passes: bool) -> bool:
        """Whether the project's code broke by accident, on a call that it should have taken."""
        if not self._frames or self.is_assertion or "OSError" in self._error.kinds:
            return False
        entry, last = self._frames[0], self._frames[-1]
        line = "".join(self._source(last).split("\n")[last.line - 1 : last.line])
        if "argv" in line or re.search(r"(^|/)(tests?|__tests__)/|test_|[._]test\.", last.file):
            return False
        if last.raises is None:
            doubtful = self.name == "TypeError" and not base_passes
            return self.name in _NODE_CRASHES and not _THROWS.search(line) and not doubtful
        if last.raises or self._breaks_annotations(entry):
            return False
        is_private = re.fullmatch(r"_[^_]\w*", entry.function)
        return base_passes or not (is_private or self._is_about_arguments(reading))

    def _source(self, frame: Frame) -> str:
        return (self._read(frame.file) or b"").decode(errors="replace")

    def _breaks_annotations(self, entry: Frame) -> bool:
        for node in ast.walk(parse(self._source(entry)) or ast.Pass()):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and (
                node.name == entry.function and node.lineno <= entry.line <= (node.end_lineno or 0)
            ):
                parameters = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
                defaults = map(
                    ast.unparse, filter(None, node.args.defaults + node.args.kw_defaults)
                )
                spare = {"NoneType"} if "None" in defaults else set()
                return any(
                    not _fits({*entry.arguments[p.arg]}, ast.unparse(p.annotation), spare)
                    for p in parameters
                    if p.annotation and p.arg in entry.arguments
                )
        return False

    def _is_about_arguments(self, reading: Reading) -> bool:
        """Whether the error complains of a kind of value that the check itself made."""
        nodes = [node for tree in reading.trees for node in ast.walk(tree)]
        made = {type(node.value).__name__ for node in nodes if isinstance(node, ast.Constant)}
        made |= {
            _LITERALS.get(type(node), getattr(node, "name", None)) or "object" for node in nodes
        }
        if self.name == "KeyError":
            return "dict" in made
        words = set(re.findall(r"(?<!' )\b\w+", self._error.message))
        return self.name in ("TypeError", "AttributeError") and bool(words & made)


def _fits(kinds: set[str], annotation: str, spare: set[str]) -> bool:
    outer = re.sub(r"\[.*\]", "", re.sub(r"Optional\[(.*)\]", r"\1 | None", annotation))
    allowed = {name.strip(" '") for name in outer.split("|")}
    if "NoneType" in kinds:
        return bool(spare or allowed & {"None", "Any", "object", "Union"})
    allowed |= {"int"} if "float" in allowed else set()
    return not allowed <= _PLAIN_TYPES or bool(kinds & allowed)
