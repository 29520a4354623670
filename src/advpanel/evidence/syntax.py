"""What can be told about Python code without running it."""

import ast
import builtins
from collections.abc import Callable, Iterable

BUILTINS = frozenset(dir(builtins))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FORMATTERS = {"print", "repr", "str", "int", "float", "format", "exit", "write", "dumps"}
_OUTPUTS = {"print", "pprint", "write", "exit"}
_REACHES_IN = {
    "setattr", "delattr", "globals", "vars", "locals", "builtins", "__builtins__", "mock",
    "patch", "modules", "__dict__", "__code__", "__defaults__", "__globals__", "_getframe",
    "ctypes", "gc", "exec", "eval", "compile", "setprofile", "stderr",
}  # fmt: skip


def same(left: ast.AST, right: ast.AST) -> bool:
    return ast.dump(left) == ast.dump(right)


def contains(tree: ast.AST, part: ast.AST) -> bool:
    return any(type(node) is type(part) and same(node, part) for node in ast.walk(tree))


def names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def bound(tree: ast.AST) -> set[str]:
    """Every name that this code binds, at any depth."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, _DEFINITIONS):
            found.add(node.name)
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
    return found


def globals_of(statements: Iterable[ast.stmt]) -> set[str]:
    """The names that these top-level statements leave behind."""
    found: set[str] = set()
    for statement in statements:
        found |= {statement.name} if isinstance(statement, _DEFINITIONS) else bound(statement)
    return found


def is_definition(statement: ast.stmt) -> bool:
    return isinstance(statement, _DEFINITIONS)


def is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def called(node: ast.AST) -> str | None:
    """The name or method that a call node calls."""
    if not isinstance(node, ast.Call):
        return None
    return getattr(node.func, "id", None) or getattr(node.func, "attr", "")


def has_output(tree: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise) or called(node) in _OUTPUTS
        for node in ast.walk(tree)
    )


def computes(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = called(node) or ""
        return name not in _FORMATTERS and not name.endswith(("Error", "Exception", "Exit"))
    return isinstance(node, ast.BinOp | ast.AugAssign | ast.For | ast.While | ast.comprehension)


def output_depends_on(tree: ast.Module, is_source: Callable[[ast.AST], bool]) -> bool:
    """Whether anything printed or asserted can be affected by a node of the given kind."""
    affected: set[str] = set()
    for statement in tree.body:
        used = names(statement)
        if used & affected or any(map(is_source, ast.walk(statement))):
            if has_output(statement):
                return True
            # A call may change its arguments, so those count from here on too.
            affected |= bound(statement) | (used - BUILTINS)
        elif isinstance(statement, ast.Assign):
            affected -= bound(statement)
    return False


def reaches_into(tree: ast.Module, user_names: set[str]) -> bool:
    """Whether a check could change the user's code, or what that code relies on."""
    shared = user_names | globals_of(filter(is_import, tree.body))
    for node in ast.walk(tree):
        word = getattr(node, "id", None) or getattr(node, "attr", None)
        if isinstance(node, ast.alias):
            word = node.name.rpartition(".")[2]
        if word in _REACHES_IN:
            return True
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            root = node.value
            while isinstance(root, ast.Attribute | ast.Subscript | ast.Call):
                root = root.func if isinstance(root, ast.Call) else root.value
            if not isinstance(root, ast.Name) or root.id in shared | {"type"}:
                return True
    return False


def fingerprint(tree: ast.AST) -> str:
    """Equal for a faithful copy, which may leave out comments and docstrings."""
    copy = ast.parse(ast.unparse(tree))
    for node in ast.walk(copy):
        if isinstance(node, _DEFINITIONS) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(copy)


def inline_literals(tree: ast.Module, modules: set[str]) -> ast.Module:
    """Rewrite `x = [1]; module.f(x)` as `f([1])`, for names that are set once and used once."""
    copy = ast.parse(ast.unparse(tree))
    mentions = [node.id for node in ast.walk(copy) if isinstance(node, ast.Name)]
    literals = {
        target.id: statement.value
        for statement in copy.body
        if isinstance(statement, ast.Assign) and not names(statement.value)
        for target in statement.targets
        if isinstance(target, ast.Name) and mentions.count(target.id) == 2
    }

    class Inline(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return literals.get(node.id, node) if isinstance(node.ctx, ast.Load) else node

        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            if isinstance(node.value, ast.Name) and node.value.id in modules:
                return ast.Name(node.attr, node.ctx)
            return self.generic_visit(node)

    Inline().visit(copy)
    return copy


def arithmetic(tree: ast.Module) -> str | None:
    """The calculation, where a check does nothing but print one made of plain numbers."""
    match tree.body:
        case [ast.Expr(ast.Call(ast.Name("print"), [ast.BinOp() as calculation]))]:
            return None if names(calculation) else ast.unparse(calculation)
    return None
