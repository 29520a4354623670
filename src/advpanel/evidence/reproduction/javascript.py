"""What can be told about a check in JavaScript from its words and brackets."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from advpanel.language import tr

_SOURCE = "PROJECT_CODE"
_TEXT_OR_COMMENT = re.compile(
    r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`(?:\\.|[^`\\])*`|//[^\n]*|/\*.*?\*/""", re.DOTALL
)
_NAME = re.compile(r"(?<![\w$])(?<![\w$)\]]\.)[A-Za-z_$][\w$]*")
_BINDING = re.compile(
    r"import\s(.*?)\sfrom|(\{[^{}]*\}|\[[^][]*\]|[\w$]+)\s*(?:[-+]?=(?![=>])|\sof\s)"
    r"|(?:then|catch|forEach)\s*\(\s*(?:async\s*)?(\([^()]*\)|[\w$]+)|function\s+([\w$]+)",
    re.DOTALL,
)
_VERDICT = re.compile(r"\bassert[\w.]*\s*\(|\bexpect\(|\bexit\((?!0?\))|\bthrow\b|\bexitCode\s*=")
_PATCHES = re.compile(
    r"require\.cache|\bmock|\bstub\b|\beval\(|new Function|runIn\w*Context|_compile\b"
    r"|\b(prototype|globalThis|global|Math|Date|JSON|Object|Array)\.[\w.]+\s*=(?!=)"
)


def tampering(code: str, path: str) -> str | None:
    """Say how the check goes around the real code, if it does."""
    plain = _without_text(code, None)
    imports = re.findall(rf"[^;\n]*{_SOURCE}[^;\n]*", plain)
    module = "|".join(map(re.escape, {_SOURCE, *(n for i in imports for n in _bound(i))}))
    member = rf"(?<![\w$.])(?:{module})\)?(?:\.[\w$]+|\[[^]]*\])"
    opens = re.search(r"readFile|createReadStream", plain) and re.search(
        rf"(readFile\w*|createReadStream|resolve|join)\([^;\n]*{re.escape(PurePosixPath(path).stem)}",
        code,
    )
    if opens or re.search(rf"{member}*\.toString\(\)|String\({member}*\)", plain):
        return tr("It reads the source as text, which shows nothing about how the code behaves.")
    assigns = rf"{member}+\s*=(?![=>])|(assign|defineProperty)\(\s*{member}*,"
    if _PATCHES.search(plain) or re.search(assigns, plain):
        return tr("It patches the project's code, or something that the code relies on.")
    return None


def hides_errors(code: str, path: str, output: str) -> bool:
    """Whether it fails from a `catch` without showing an error that the reviewed code explains."""
    plain = _without_text(code, None)
    starts = [found.end() for found in re.finditer(r"\bcatch\b", plain)]
    handlers = [
        next(_groups(plain[at:], "(" if plain[at - 6] == "." else "{"), "") for at in starts
    ]
    is_explained = f"{path}:" in output or "ERR_ASSERTION" in output
    fails = [found[0] for handler in handlers for found in _VERDICT.finditer(handler)]
    return bool(fails) and not (is_explained and "assert.fail(" not in fails)


def verdicts(code: str, path: str) -> list[bool]:
    """For each place where the check can fail, whether that rests on the reviewed code."""
    stem = PurePosixPath(path).stem
    plain = _without_text(code, stem)
    if _SOURCE not in plain:
        plain = _without_text(code, None)
    declared = set(re.findall(r"(?:const|let|var)\s+([\w$]+)", plain))
    return list(_block(plain, {_SOURCE}, declared - {"assert", "test"}, guarded=False))


def _without_text(code: str, stem: str | None) -> str:
    """Blank each string and comment, and mark the strings that lead into the project."""

    def blank(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "/":
            return ""
        is_import = re.search(r"(require\(|import\(|from)[^()\n;]*$", code[: found.start()])
        is_local = re.match(r".(\.{0,2}/|\$)", text) and (not stem or stem in text)
        if is_import and (is_local or "child_process" in text):
            return _SOURCE
        return f"({' '.join(re.findall(r'[$][{]([^{}]*)', text))})" if text[0] == "`" else "0"

    return _TEXT_OR_COMMENT.sub(blank, code)


def _block(code: str, affected: set[str], declared: set[str], guarded: bool) -> Iterator[bool]:
    def uses(text: str) -> bool:
        return not affected.isdisjoint(_NAME.findall(text))

    for statement in _statements(code):
        blocks = list(_groups(statement, "{"))
        head = statement
        for block in blocks:
            head = head.replace(block, " " * len(block), 1)
        opener = re.match(r"\s*(if|switch|try)\b", statement)
        tested = next(_groups(statement, "{" if opener and opener[1] == "try" else "("), "")
        decides = bool(opener and uses(tested)) or (".catch" in head and uses(head))
        if uses(head) or guarded or (uses(statement) and not opener):
            affected |= _bound(statement if _SOURCE in head or not blocks else head)
            if not re.match(r"\s*(console|assert)\b", head) and uses(head):
                affected |= declared.intersection(_NAME.findall(head))
        elif decides:
            affected |= _bound(head)
        for verdict in _VERDICT.finditer(head):
            rest = statement[verdict.start() :]
            about = next(_groups(rest, "("), rest) if verdict[0].endswith("(") else rest
            is_constant = re.match(r"\(\s*(false|0)\s*[,)]|.*&&\s*false\b", about)
            is_bare = is_constant or re.match(r"throw|assert\.fail", rest)
            yield guarded or decides or (uses(about) and not is_bare)
        for block in blocks:
            yield from _block(block[1:-1], affected, declared, guarded or decides)
        guarded |= decides and "exit(0)" in statement


def _bound(statement: str) -> set[str]:
    bindings = " ".join(part for found in _BINDING.findall(statement) for part in found)
    return set(_NAME.findall(bindings)) - {"as", "default", "const"}


def _depths(code: str) -> Iterator[tuple[int, str, int]]:
    """Each character, with the number of brackets that are open after it."""
    depth = 0
    for index, character in enumerate(code):
        depth += (character in "([{") - (character in ")]}")
        yield index, character, depth


def _statements(code: str) -> Iterator[str]:
    start = 0
    for index, character, depth in _depths(code):
        so_far, rest = code[start : index + 1], code[index + 1 :]
        closes = character == "}" and re.match(r"\s*(if|try|for|while|function|switch)\b", so_far)
        if depth == 0 and (character in ";\n" or closes):
            continues = re.match(r"\s*(\.|else\b|catch\b|finally\b)", rest)
            if not continues and not re.search(r"[=,&|>]\s*\n$", so_far):
                yield so_far
                start = index + 1
    yield code[start:]


def _groups(code: str, opening: str) -> Iterator[str]:
    """The outermost groups in this kind of bracket."""
    start, outside = None, 0
    for index, character, depth in _depths(code):
        if start is None and character == opening:
            start, outside = index, depth - 1
        elif start is not None and depth == outside:
            yield code[start : index + 1]
            start = None
