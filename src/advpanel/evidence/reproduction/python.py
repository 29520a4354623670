"""What can be told about a check in Python without running it."""

import ast
import sys
from pathlib import PurePosixPath

from advpanel.evidence import syntax
from advpanel.language import tr

_READS_SOURCE = {"getsource", "getsourcelines", "linecache", "dis", "co_code", "co_consts"}
_MEDDLES = {"settrace", "excepthook", "sitecustomize", "monkeypatch", "MagicMock"}
_SETTINGS = ("sys.argv", "sys.path", "sys.stdin", "sys.stdout", "os.environ")
_SLIPS = {"BaseException", "Exception", "TypeError", "AttributeError", "NameError", "ImportError"}
_EXITS = {"exit", "_exit", "quit", "fail"}


def tampering(tree: ast.Module) -> str | None:
    """Say how the check goes around the real code, if it does."""
    words = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)}
    if words & _READS_SOURCE:
        return tr("It reads the source as text, which shows nothing about how the code behaves.")
    aliases = {
        name
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.Attribute)
        for name in syntax.bound(node)
    }
    imported = {name for node in _imports(tree) for name in syntax.bound(node)}
    plain = _WithoutSettings().visit(ast.parse(ast.unparse(tree)))
    if words & _MEDDLES or syntax.reaches_into(plain, imported | aliases):
        return tr("It patches the project's code, or something that the code relies on.")
    return None


class _WithoutSettings(ast.NodeTransformer):
    """Arguments, variables and streams are a program's inputs, so setting them is no patch."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "stderr" or ast.unparse(node) in (*_SETTINGS, "re.compile"):
            return ast.Name("setting", node.ctx)
        return self.generic_visit(node)


def names_from(tree: ast.Module, path: str | None) -> set[str]:
    """What the check imports from the module at `path` or, with none, from any in the project."""
    file = PurePosixPath(path or "")
    stem = file.parent.name if file.stem == "__init__" else file.stem
    found = set()
    for node in _imports(tree):
        for alias in node.names:
            parts = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
            is_foreign = parts[0] in sys.stdlib_module_names or parts[0] == "pytest"
            if stem in parts[-2:] if path else not is_foreign:
                found |= syntax.bound(alias)
    return found


def _imports(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


class Flow:
    """Follows the reviewed code's results through a check, to each place where it can fail.

    They enter by the given names, and on the given lines. `raised`: the code raised an error.
    """

    def __init__(self, tree: ast.Module, sources: set[str], lines: set[int], raised: bool) -> None:
        self._raised = raised
        self.verdicts: list[tuple[range, bool]] = []  # its lines, and whether it rests on them
        self._affected, self._lines = set(sources), lines - _ambiguous_lines(tree)
        self._imported = {name for node in _imports(tree) for name in syntax.bound(node)}
        self._constants = {
            name
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
            for name in syntax.bound(node)
        }
        self._block(tree.body, guarded=False)

    def is_earned(self, line: int | None) -> bool:
        """Whether the verdict on this line or, if that is unknown, each one rests on the code."""
        return all(earned for lines, earned in self.verdicts if line is None or line in lines)

    def _block(self, statements: list[ast.stmt], guarded: bool) -> None:
        for statement in statements:
            if syntax.is_definition(statement):
                self._definition(statement)
            elif hasattr(statement, "body") or isinstance(statement, ast.Match):
                decides = self._compound(statement, guarded)
                # After `if correct: sys.exit(0)`, what follows is the other branch.
                guarded |= decides and any(map(_leaves_well, ast.walk(statement)))
            elif not syntax.is_import(statement):
                self._simple(statement, guarded)

    def _definition(self, statement: ast.stmt) -> None:
        name = syntax.globals_of([statement])
        self._affected -= name
        self._block(getattr(statement, "body", []), guarded=False)
        if self._uses(statement):
            self._affected |= name

    def _compound(self, statement: ast.stmt, guarded: bool) -> bool:
        parts = list(ast.iter_child_nodes(statement))
        header = [part for part in parts if isinstance(part, ast.expr | ast.withitem)]
        decides = any(map(self._uses, header))
        if decides:
            self._affected |= {name for part in header for name in syntax.bound(part)}
        if isinstance(statement, ast.Try):
            decides = bool(statement.handlers) and any(map(self._uses, statement.body))
            self._block(statement.body, guarded or (decides and _expects_error(statement)))
            for handler in statement.handlers:
                catches_slips = not handler.type or bool(syntax.names(handler.type) & _SLIPS)
                caught = decides and (self._raised or not catches_slips)
                self._affected |= {handler.name} if handler.name and caught else set()
                self._block(handler.body, guarded or caught)
            self._block(statement.orelse, guarded or (decides and _expects_error(statement)))
            self._block(statement.finalbody, guarded)
            return decides
        if any("aises" in ast.unparse(part) for part in header):
            self.verdicts.append((_lines(statement), self._uses(statement)))
        branches = isinstance(statement, ast.If | ast.Match) and decides
        for holder in [statement, *getattr(statement, "cases", [])]:
            for name in ("body", "orelse"):
                self._block(getattr(holder, name, []), guarded or branches)
        if isinstance(statement, ast.With) and self._uses(statement):
            self._affected = self._affected.union(*map(self._changeable, header))
        return branches

    def _simple(self, statement: ast.stmt, guarded: bool) -> None:
        uses = self._uses(statement)
        if isinstance(statement, ast.Assert):
            test = statement.test
            earned = not _is_foregone(test) and self._uses(test)
            self.verdicts.append(
                (_lines(statement), earned or (guarded and not syntax.names(test)))
            )
        elif isinstance(statement, ast.Raise):
            is_exit = syntax.called(statement.exc or statement) == "SystemExit"
            if not _leaves_well(statement.exc or statement):
                self.verdicts.append((_lines(statement), guarded or (is_exit and uses)))
        elif isinstance(statement, ast.Expr) and (call := syntax.called(statement.value)):
            if call in _EXITS and not _leaves_well(statement.value):
                is_text = any(isinstance(n, ast.JoinedStr) for n in ast.walk(statement))
                self.verdicts.append((_lines(statement), guarded or (uses and not is_text)))
            elif call.startswith("assert"):
                self.verdicts.append((_lines(statement), uses))
            if call == "print":
                return
        if uses or guarded:
            self._affected |= syntax.bound(statement)
            if not isinstance(statement, ast.Assert):  # a call may change its arguments
                self._affected |= self._changeable(statement)
        elif isinstance(statement, ast.Assign):
            self._affected -= syntax.bound(statement)

    def _changeable(self, tree: ast.AST) -> set[str]:
        return syntax.names(tree) - syntax.BUILTINS - self._imported - self._constants

    def _uses(self, tree: ast.AST) -> bool:
        return bool(syntax.names(tree) & self._affected) or any(
            isinstance(node, ast.Call | ast.Attribute) and self._is_entry(node)
            for node in ast.walk(tree)
        )

    def _is_entry(self, node: ast.Call | ast.Attribute) -> bool:
        own = syntax.names(node) - syntax.BUILTINS - {"sys"}
        return bool(own) and not self._lines.isdisjoint(_lines(node))


def _ambiguous_lines(tree: ast.Module) -> set[int]:
    """Lines of several statements, where any of several imports could have led to the code."""
    starts = [s.lineno for s in tree.body if not syntax.is_import(s)]
    has_choice = len(names_from(tree, None)) > 1
    return {line for line in starts if has_choice and starts.count(line) > 1}


def _lines(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _leaves_well(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and syntax.called(node) in ("exit", "SystemExit"):
        return [ast.unparse(argument) for argument in node.args] in ([], ["0"])
    return isinstance(node, ast.Return)


def _expects_error(statement: ast.Try) -> bool:
    """Whether the check could still pass once the code has raised."""
    return any(
        not isinstance(last := handler.body[-1], ast.Raise)
        and not (isinstance(last, ast.Assert) and _is_foregone(last.test))
        and not (syntax.called(getattr(last, "value", last)) in _EXITS and not any(
            map(_leaves_well, ast.walk(last))
        ))
        for handler in statement.handlers
    )  # fmt: skip


def _is_foregone(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(ast.And(), values):
            return any(map(_is_foregone, values))
        case ast.Compare(left, [_], [right]) if syntax.same(left, right):
            return not any(isinstance(node, ast.Call) for node in ast.walk(left))
    return not syntax.names(test)
