"""What can be told about Python code without running it."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterable

BUILTINS = frozenset(dir(builtins))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_OUTPUTS = {"print", "pprint", "write", "exit"}
_REACHES_IN = {
    "setattr", "delattr", "globals", "vars", "locals", "builtins", "__builtins__", "mock",
    "patch", "modules", "__dict__", "__code__", "__defaults__", "__globals__", "_getframe",
    "ctypes", "gc", "exec", "eval", "compile", "setprofile", "stderr", "setrecursionlimit",
}  # fmt: skip


def same(left: ast.AST, right: ast.AST) -> bool:
    """Whether two trees are equal. It stops at the first difference."""
    pairs = zip(ast.walk(left), ast.walk(right), strict=False)
    return all(_shape(one) == _shape(other) for one, other in pairs)


def _shape(node: ast.AST) -> tuple[object, ...]:
    def brief(value: object) -> object:
        if isinstance(value, list):
            return list(map(brief, value))
        return type(value) if isinstance(value, ast.AST) else repr(value)

    return type(node), *(brief(getattr(node, field, None)) for field in node._fields)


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


def is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def is_main_guard(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
    return False


def steps(tree: ast.Module) -> list[ast.stmt]:
    """The top-level statements that run when this is the main program."""
    return [
        step
        for top in tree.body
        for step in (top.body if isinstance(top, ast.If) and is_main_guard(top) else [top])
    ]


def only_evaluates(statement: ast.stmt, call: ast.expr, own: set[str]) -> bool:
    """Whether the statement makes this call of the user's code once, and no other."""

    def calls(tree: ast.AST) -> int:
        return sum(isinstance(n, ast.Call) and bool(names(n.func) & own) for n in ast.walk(tree))

    repeats = any(isinstance(node, ast.comprehension) for node in ast.walk(statement))
    simple = isinstance(statement, ast.Expr | ast.Assign | ast.Assert) and not repeats
    return simple and contains(statement, call) and calls(statement) == calls(call) > 0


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
    """Equal for a faithful copy, which may leave out comments, docstrings and hints."""
    copy = ast.parse(ast.unparse(tree))
    for node in ast.walk(copy):
        if isinstance(node, _DEFINITIONS) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.dump(copy)


def inline_literals(tree: ast.Module) -> ast.Module:
    """Rewrite `x = [1]; module.f(x)` as `f([1])`, for names that are set once and used once."""
    copy = ast.parse(ast.unparse(tree))
    mentions = Counter(node.id for node in ast.walk(copy) if isinstance(node, ast.Name))
    imports = [node for node in ast.walk(copy) if isinstance(node, ast.Import)]
    modules = {alias.asname or alias.name for node in imports for alias in node.names}
    literals = {
        target.id: statement.value
        for statement in copy.body
        if isinstance(statement, ast.Assign) and not names(statement.value)
        for target in statement.targets
        if isinstance(target, ast.Name) and mentions[target.id] == 2
    }

    class Inline(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return literals.get(node.id, node) if isinstance(node.ctx, ast.Load) else node

        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            if ast.unparse(node.value) in modules:
                return ast.Name(node.attr, node.ctx)
            return self.generic_visit(node)

    Inline().visit(copy)
    return copy
