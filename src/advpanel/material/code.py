"""Finding the Python in a question, so that a check can run it without retyping it."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

MOST_CODE = 300_000  # characters; Python's parser takes about a second a megabyte

_FENCE = re.compile(r"(?<![`~])(`{3,}+|~{3,}+)[ \t]*+([\w+#-]*+)[^\n`~]*+\n")
_HTML = re.compile(r"(?:<pre>)?<code[^<>\n]{0,40}>|</code>(?:</pre>)?|</?pre>")
_PYTHON_TAGS = {"python", "python3", "py", "py3", "pycon", "ipython"}
_OPENS_CODE = re.compile(
    r"\s*+((async )?def |class |import |from \S+ import |for |while |if |try:|with |@\w|print\("
    r"|[\w, \[\]*.'\"]{1,80}(: [^=]{1,80})?[-+*/|]?= ?\S)"
)
_LOOKS_LIKE_CODE = re.compile(
    r"\s*+(def \w+\(|class \w+[:(]|print[ (]|return\b|[\w.]++ ?[-+*/]?= |[\w.]++\+\+"
    r"|(for|while|if|else|elif) .*[<>=()].*:$)"
)
_CONTINUES = re.compile(r"\s*+([)\]}]|(else|elif|except|finally)\b)")
_INLINE = re.compile(r"`{1,3}([^`\n]++)`{1,3}|\b(def \w+\([^`\n]*)")
# Beyond these sizes, code belongs in a fence or a file, which need no search.
_MOST_LOOSE_LINES = 400
_MOST_LOOSE_CHARACTERS = 30_000
_MOST_STATEMENT_LINES = 40


@dataclass
class Split:
    listings: list[str] = field(default_factory=list)
    prose: str = ""
    whole: bool = True  # nothing that looks like code was left out of the listings
    unanswered: list[str] = field(default_factory=list)  # `>>>` entries with no result shown


def parse(source: str) -> ast.Module | None:
    if len(source) > MOST_CODE:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def split_code(text: str) -> Split:
    """Separate a text into its Python, in order and unchanged, and everything else."""
    split = Split()
    if len(text) > 2 * MOST_CODE:
        return Split(prose=text, whole=False)
    for tag, part in _fenced(text.replace("\r\n", "\n")):
        if tag is None:
            split.prose += _take_loose(_HTML.sub("\n", part), split)
        else:
            split.prose += f"\n{_take_block(tag, textwrap.dedent(part), split)}\n"
    split.prose = _take_inline(split.prose, split)
    return split


def _fenced(text: str) -> Iterator[tuple[str | None, str]]:
    """Yield each part of the text with the tag of its fence, or None outside a fence."""
    at = 0
    while fence := _FENCE.search(text, at):
        yield None, text[at : fence.start()]
        end = text.find(fence[1], fence.end())
        end = len(text) if end < 0 else end
        yield fence[2].lower(), text[fence.end() : end]
        at = end + len(fence[1])
    yield None, text[at:]


def _take_block(tag: str, block: str, split: Split) -> str:
    """Like the other `_take` functions, move the code into `split` and return the rest."""
    if block.lstrip().startswith(">>> "):
        return _take_loose(block, split)
    if tag and tag not in _PYTHON_TAGS:
        return f"(in {tag})"
    if tree := parse(block):
        if not tag and not any(map(_is_code, tree.body)):
            return block
        split.listings.append(block)
        return ""
    before = len(split.listings)
    rest = _take_loose(block, split)
    # A line such as `f(3) == ?` is the question. Any other is code that Python rejects.
    if tag or len(split.listings) > before:
        split.whole &= all("?" in line for line in rest.split("\n") if line.strip())
    return rest


def _take_loose(text: str, split: Split) -> str:
    lines = text.split("\n")
    if len(lines) > _MOST_LOOSE_LINES or len(text) > _MOST_LOOSE_CHARACTERS:
        split.whole = False
        return text
    if any(line.lstrip().startswith(">>> ") for line in lines[:2]) or "\n>>> " in text:
        return _take_session(lines, split)
    code, prose, at, in_code = [], [], 0, False
    while at < len(lines):
        line = lines[at]
        if line.strip() and (in_code or _OPENS_CODE.match(line)) and (end := _end(lines, at)):
            code.append(textwrap.dedent("\n".join(lines[at:end])).rstrip() + "\n")
            at, in_code = end, True
        else:
            split.whole &= "?" in line or not _LOOKS_LIKE_CODE.match(line[:200])
            prose.append(line)
            at, in_code = at + 1, in_code and not line.strip()
    split.listings += ["".join(code)] if code else []
    return "\n".join(prose)


def _take_session(lines: list[str], split: Split) -> str:
    entries: list[str] = []
    prose, answered, in_session = [], set(), False
    for line in map(str.lstrip, lines):
        if line.startswith(">>> "):
            entries.append(line[4:])
            in_session = True
        elif in_session and line.startswith("..."):
            entries[-1] += f"\n{line[4:]}"
        elif in_session and line.strip(">") and "?" not in line:
            answered.add(len(entries) - 1)
        else:
            prose.append(line)
            in_session = False
    for at, entry in enumerate(entries):
        match parse(entry):
            case ast.Module([ast.Expr(ast.Call(ast.Attribute()))]) if at < len(entries) - 1:
                pass  # a step such as `items.append(1)`, which shows nothing
            case ast.Module([ast.Expr()]) if at not in answered:
                split.unanswered.append(entry)
    split.listings.append("".join(f"{entry}\n" for entry in entries))
    return "\n".join(prose)


def _take_inline(prose: str, split: Split) -> str:
    """Beside a listing, `n = 5` in a sentence is an input or a remark, so it stays there."""
    if split.listings or len(prose) > _MOST_LOOSE_CHARACTERS:
        return prose

    def take(span: re.Match[str]) -> str:
        code = (span[1] or span[2]).strip()
        tree = parse(code)
        if not tree or all(isinstance(step, ast.Expr | ast.AnnAssign) for step in tree.body):
            return span[0]
        split.listings.append(f"{code}\n")
        return "this code"

    return _INLINE.sub(take, prose)


def _end(lines: list[str], start: int) -> int | None:
    """Where the statement that begins on this line ends, if it is one."""
    for end in range(start + 1, len(lines) + 1):
        following = next((line for line in lines[end:] if line.strip()), "")
        if following and (
            _indent(following) > _indent(lines[start]) or _CONTINUES.match(following)
        ):
            continue
        source = textwrap.dedent("\n".join(lines[start:end]))
        if tree := parse(source):
            return end if all(map(_is_code, tree.body)) else None
        unfinished = re.search(r"[(\[{\\]|'''|\"\"\"|^@", source)
        if not unfinished or end - start > _MOST_STATEMENT_LINES:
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
