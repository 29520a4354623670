"""Whether code could give another result at another time, or on another machine."""

import ast
from collections.abc import Iterable

from advpanel.evidence import syntax

_MODULES = {
    "random", "secrets", "uuid", "time", "threading", "multiprocessing", "concurrent", "platform",
    "socket", "subprocess", "tempfile", "getpass", "locale", "glob", "argparse", "timeit", "http",
}  # fmt: skip
_ATTRIBUTES = {
    "now", "utcnow", "today", "fromtimestamp", "astimezone", "timestamp", "environ", "getenv",
    "argv", "stdin", "getcwd", "cwd", "home", "getpid", "getuid", "urandom", "cpu_count", "listdir",
    "iterdir", "exists", "isfile", "is_file", "isdir", "is_dir", "abspath", "expanduser", "urlopen",
    "platform", "version_info", "getsizeof", "getrefcount", "stderr",
}  # fmt: skip
# Code that catches one of these errors would report on the sandbox.
_NAMES = {
    "id", "input", "__file__", "ImportError", "ModuleNotFoundError", "MemoryError",
    "PermissionError", "BlockingIOError", "RecursionError",
}  # fmt: skip


def reached(statements: list[ast.stmt], entries: set[str]) -> list[ast.stmt]:
    """These statements, without the definitions that neither they nor the entry names lead to."""
    waiting: dict[str, list[ast.stmt]] = {}
    for definition in filter(syntax.is_definition, statements):
        waiting.setdefault(min(syntax.globals_of([definition])), []).append(definition)
    found = [statement for statement in statements if not syntax.is_definition(statement)]
    found += [definition for name in entries for definition in waiting.pop(name, [])]
    for statement in found:  # grows as it is read
        found += [each for word in _words(statement) for each in waiting.pop(word, [])]
    return found


def depends_on_chance(trees: Iterable[ast.AST]) -> bool:
    trees = list(trees)
    nodes = [node for tree in trees for node in ast.walk(tree)]
    risky = _NAMES.difference(*map(syntax.bound, trees))
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = (getattr(node, "module", None) or alias.name).partition(".")[0]
                if module in _MODULES or alias.name in _ATTRIBUTES:
                    if alias.name == "*":
                        return True
                    risky |= syntax.bound(alias)
    return any(
        (isinstance(node, ast.Name) and node.id in risky)
        or (isinstance(node, ast.Attribute) and _is_risky(node))
        for node in nodes
    )


def depends_on_hashing(trees: Iterable[ast.AST]) -> bool:
    """Whether it may iterate over a set, whose order of strings differs from run to run."""
    return any(
        isinstance(node, ast.Set | ast.SetComp)
        or getattr(node, "id", None) in ("set", "frozenset", "hash")
        or (isinstance(node, ast.BinOp) and {"keys", "items"} & _words(node))
        for tree in trees
        for node in ast.walk(tree)
    )


def _is_risky(node: ast.Attribute) -> bool:
    owner = getattr(node.value, "id", None)
    if owner == "os":
        return node.attr != "path"
    return node.attr in _ATTRIBUTES and owner != "self"


def _words(tree: ast.AST) -> set[str]:
    return {getattr(node, "id", "") or getattr(node, "attr", "") for node in ast.walk(tree)}
