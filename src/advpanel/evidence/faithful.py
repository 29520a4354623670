"""Whether a check leaves the user's code as the user wrote it."""

import ast
from pathlib import PurePosixPath

from advpanel.evidence import syntax
from advpanel.evidence.subject import Subject
from advpanel.material.code import parse


def is_whole_program(check: ast.Module, subject: Subject) -> bool:
    """Whether the check only starts the user's program, or retypes what that program does."""
    if subject.path is None or not subject.prints:
        return False
    steps = [statement for statement in check.body if not syntax.is_import(statement)]
    if not steps:
        return PurePosixPath(subject.path).stem in syntax.bound(check)
    if len(steps) == 1 and syntax.contains(steps[0], ast.Constant(subject.path)):
        calls = set(map(syntax.called, ast.walk(steps[0])))
        return bool(calls & {"run_path", "exec", "run"})
    program = [s for s in subject.program.body if not syntax.is_import(s)]
    retyped = list(map(syntax.fingerprint, steps))
    skipped = program[: -len(retyped)]
    return list(map(syntax.fingerprint, program[-len(retyped) :])) == retyped and not any(
        syntax.has_output(statement) for statement in skipped if not syntax.is_definition(statement)
    )


def as_written(check: ast.Module, subject: Subject) -> ast.Module:
    """Drop faithful copies, so that the user's own code runs, and show a last bare value."""
    copies = {
        syntax.fingerprint(statement)
        for statement in _user_statements(check, subject)
        if syntax.is_definition(statement)
    }
    body = [statement for statement in check.body if syntax.fingerprint(statement) not in copies]
    if body and isinstance(last := body[-1], ast.Expr) and not syntax.has_output(check):
        body[-1:] = ast.parse(f"print(repr({ast.unparse(last.value)}))").body
    return ast.Module(body, [])


def changes_user_code(check: ast.Module, subject: Subject) -> str | None:
    """Say how the check tampers with the user's code, if it does."""
    imported = subject.imported(check)
    definitions = list(filter(syntax.is_definition, _user_statements(check, subject)))
    rebound = syntax.globals_of(s for s in check.body if not syntax.is_import(s))
    if altered := rebound & syntax.globals_of(definitions):
        return f"It redefines {min(altered)}, so it does not run the supplied code."
    if not syntax.names(check) & (subject.names | imported):
        return None
    relied_on = {name for d in definitions for name in syntax.names(d) - syntax.bound(d)}
    foreign = syntax.globals_of(s for s in check.body if isinstance(s, ast.ImportFrom)) - imported
    patched = rebound & relied_on or foreign & syntax.globals_of(definitions)
    if patched or syntax.reaches_into(check, subject.names | imported):
        return "It patches the supplied code, or something that the code relies on."
    return None


def _user_statements(check: ast.Module, subject: Subject) -> list[ast.stmt]:
    """The user's program, and each attached module with a name that the check uses."""
    used = syntax.names(check) | syntax.bound(check)
    homes = {subject.modules[name] for name in used & subject.modules.keys()}
    trees = (parse(subject.files.get(f"{home.replace('.', '/')}.py", "")) for home in sorted(homes))
    return [*subject.program.body, *(s for tree in trees if tree for s in tree.body)]
