"""Finding the Python in a question, so that a check can run it without retyping it."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass

_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*([\w+#-]*)[^\n`]*\n(.*?)\1", re.M | re.S)
_PYTHON_TAGS = {"", "python", "python3", "py"}
_OPENS_CODE = re.compile(
    r"\s*((async )?def |class |import |from \S+ import |for |while |if |try:|with |@\w|print\("
    r"|[\w, \[\]*.]+(: [^=]+)?[-+*/|]?= ?\S)"
)
_CONTINUES = re.compile(r"\s*([)\]}]|(else|elif|except|finally)\b)")
_INLINE_DEF = re.compile(r"`?\b(def \w+\([^`\n]*)`?")
# Beyond these sizes, code belongs in a fence or a file, which need no search.
_MOST_LOOSE_LINES = 400
_MOST_STATEMENT_LINES = 40


@dataclass(frozen=True)
class Split:
    code: str
    prose: str


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def split_code(text: str) -> Split:
    """Separate a text into its Python, in order and unchanged, and everything else."""
    code: list[str] = []

    def take_block(fence: re.Match[str]) -> str:
        if fence[2].lower() not in _PYTHON_TAGS:
            return f"({fence[2]})"
        block = textwrap.dedent(fence[3])
        tree = parse(block)
        if tree is None:
            loose = _split_loose(block)
            code.append(loose.code)
            return loose.prose
        if not fence[2] and not any(map(_is_code, tree.body)):
            return block
        code.append(block)
        return ""

    prose, fences = _FENCE.subn(take_block, text)
    if not fences:
        return _split_loose(text)
    return Split("\n".join(filter(None, code)), prose)


def _split_loose(text: str) -> Split:
    lines = text.split("\n")
    if len(lines) > _MOST_LOOSE_LINES:
        return Split("", text)
    code, prose, at, in_code = [], [], 0, False
    while at < len(lines):
        if not lines[at].strip():
            at += 1
        elif (in_code or _OPENS_CODE.match(lines[at])) and (end := _statement_end(lines, at)):
            code.append(textwrap.dedent("\n".join(lines[at:end])))
            at, in_code = end, True
        else:
            line, inline = lines[at], _INLINE_DEF.search(lines[at])
            if inline and parse(inline[1]):
                code.append(inline[1])
                line = line.replace(inline[0], "")
            prose.append(line)
            at, in_code = at + 1, False
    return Split("".join(f"{statement}\n" for statement in code), "\n".join(prose))


def _statement_end(lines: list[str], start: int) -> int | None:
    """Where the statement that begins on this line ends, if it is one."""
    for end in range(start + 1, len(lines) + 1):
        following = next((line for line in lines[end:] if line.strip()), "")
        if following and (
            _indent(following) > _indent(lines[start]) or _CONTINUES.match(following)
        ):
            continue
        tree = parse(textwrap.dedent("\n".join(lines[start:end])))
        if tree is not None:
            return end if all(map(_is_code, tree.body)) else None
        if end - start > _MOST_STATEMENT_LINES:
            break
    return None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_code(statement: ast.stmt) -> bool:
    """A lone word, a number or `Note: this` parses too, and is prose all the same."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is not None
    if isinstance(statement, ast.Expr):
        return any(isinstance(node, ast.Call | ast.Subscript) for node in ast.walk(statement))
    return True
