"""Whether what a check shows can depend on a given part of it, as against being a constant."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from advpanel.evidence import syntax

_FORMATTERS = {"print", "repr", "str", "int", "float", "format", "exit", "write", "dumps", "pprint"}


def shows(tree: ast.Module, is_source: Callable[[ast.AST], bool]) -> bool:
    """Whether anything printed or asserted can be affected by a node of the given kind."""
    return _Flow(is_source).through(syntax.steps(tree))


def computes(node: ast.AST) -> bool:
    match node:
        case ast.Call():
            name = syntax.called(node) or ""
            return name not in _FORMATTERS and not name.endswith(("Error", "Exception", "Exit"))
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()]):
            return False
    return isinstance(
        node,
        ast.BinOp
        | ast.AugAssign
        | ast.For
        | ast.While
        | ast.comprehension
        | ast.Compare
        | ast.Slice,
    )


@dataclass
class _Flow:
    is_source: Callable[[ast.AST], bool]
    affected: set[str] = field(default_factory=set)
    printers: set[str] = field(default_factory=set)  # the check's functions that print an argument

    def through(self, statements: list[ast.stmt]) -> bool:
        return any(map(self._shows, statements))

    def _shows(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.FunctionDef):
            return self._function_shows(statement)
        if isinstance(statement, ast.Try):
            may_raise = any(map(self._is_affected, statement.body))
            handled = may_raise and any(map(syntax.has_output, statement.handlers))
            return self.through(statement.body + statement.orelse + statement.finalbody) or handled
        if not self._is_affected(statement):
            if isinstance(statement, ast.Assign):
                self.affected -= syntax.bound(statement)
            return False
        # A call may change its arguments, so those count from here on too.
        used = syntax.names(statement)
        self.affected |= syntax.bound(statement) | (used - syntax.BUILTINS)
        return syntax.has_output(statement) or bool(used & self.printers)

    def _function_shows(self, function: ast.FunctionDef) -> bool:
        if function.args.args and syntax.has_output(function):
            self.printers.add(function.name)
        if self.through(function.body):
            return True
        results = [node for node in ast.walk(function) if isinstance(node, ast.Return | ast.Yield)]
        if not all(isinstance(node.value, ast.Constant) for node in results):
            self.affected |= {function.name} if self._is_affected(function) else set()
        return False

    def _is_affected(self, tree: ast.AST) -> bool:
        return any(
            self.is_source(node) or getattr(node, "id", None) in self.affected
            for node in _live(tree)
            if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        )


def _live(node: ast.AST) -> Iterator[ast.AST]:
    """Walk the tree, but not the parts whose value is plainly thrown away."""
    waiting = [node]
    while waiting:
        match node := waiting.pop():
            case ast.BoolOp(ast.And(), [*_, ast.Constant()]) | ast.BoolOp(_, [ast.Constant(), *_]):
                pass
            case ast.BoolOp(ast.Or(), [*_, ast.Constant(True)]):
                pass
            case ast.BinOp(ast.Constant(0), ast.Mult()) | ast.BinOp(_, ast.Mult(), ast.Constant(0)):
                pass
            case ast.IfExp(_, one, other) if syntax.same(one, other):
                waiting.append(one)
            case ast.Subscript(ast.Tuple(items) | ast.List(items), ast.Constant(int(at))):
                waiting += items[at : at + 1]
            case _:
                yield node
                waiting += ast.iter_child_nodes(node)
