"""Whether a check leaves the user's code as the user wrote it."""

import ast
from collections import Counter
from pathlib import PurePosixPath

from advpanel.evidence import syntax
from advpanel.evidence.subject import Subject
from advpanel.language import tr


def is_whole_program(check: ast.Module, subject: Subject) -> bool:
    """Whether the check only starts the user's program, or retypes what that program does."""
    if subject.path is None or not subject.prints:
        return False
    steps = _without_imports(check)
    if not steps:
        return PurePosixPath(subject.path).stem in syntax.bound(check)
    if len(steps) == 1 and syntax.contains(steps[0], ast.Constant(subject.path)):
        calls = set(map(syntax.called, ast.walk(steps[0])))
        return bool(calls & {"run_path", "exec", "run"})
    program = _without_imports(subject.program)
    skipped, ending = program[: -len(steps)], program[-len(steps) :]
    return list(map(syntax.fingerprint, ending)) == list(
        map(syntax.fingerprint, steps)
    ) and not any(syntax.has_output(step) for step in skipped if not syntax.is_definition(step))


def without_copies(check: ast.Module, subject: Subject) -> tuple[ast.Module, list[ast.stmt]]:
    """Take out what the check retypes faithfully, since the user's own text runs before it."""
    steps = syntax.steps(check)
    kinds = {(type(step), getattr(step, "name", None)) for step in steps}
    originals = Counter(
        syntax.fingerprint(step)
        for step in _user_steps(check, subject)
        if (type(step), getattr(step, "name", None)) in kinds and not syntax.is_import(step)
    )
    own, copies = [], []
    for step in steps:
        mark = syntax.fingerprint(step)
        is_last_word = step is steps[-1] and isinstance(step, ast.Expr | ast.Assert)
        if originals[mark] and not is_last_word:
            originals[mark] -= 1
            copies.append(step)
        else:
            own.append(step)
    return ast.Module(own, []), copies


def changes_user_code(check: ast.Module, subject: Subject) -> str | None:
    """Say how the check tampers with the user's code, if it does."""
    imported = subject.imported(check)
    definitions = list(filter(syntax.is_definition, _user_steps(check, subject)))
    defined = syntax.globals_of(definitions)
    rebound = syntax.globals_of(_without_imports(check))
    asked_about = syntax.names(subject.asked) - syntax.bound(subject.asked) if subject.asked else ()
    if altered := rebound & (defined | subject.names.intersection(asked_about)):
        return tr("It redefines {name}, so it does not run the supplied code.", name=min(altered))
    if not (syntax.names(check) - rebound) & (subject.names | imported):
        return None
    relied_on = {name for each in definitions for name in syntax.names(each) - syntax.bound(each)}
    foreign = syntax.globals_of(s for s in check.body if isinstance(s, ast.ImportFrom)) - imported
    patched = (
        rebound & relied_on or foreign & defined or _mutated(check) & relied_on & subject.names
    )
    if patched or syntax.reaches_into(check, (subject.names - rebound) | imported):
        return tr("It patches the supplied code, or something that the code relies on.")
    return None


def _mutated(check: ast.Module) -> set[str]:
    """The names in statements such as `table.clear()`, which are there for their effect."""
    return {
        name
        for node in ast.walk(check)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        if isinstance(node.value.func, ast.Attribute)
        for name in syntax.names(node.value.func)
    }


def _without_imports(tree: ast.Module) -> list[ast.stmt]:
    return [step for step in syntax.steps(tree) if not syntax.is_import(step)]


def _user_steps(check: ast.Module, subject: Subject) -> list[ast.stmt]:
    """The set-up, and the definitions in each attached module that the check uses."""
    modules = [step for tree in subject.modules_behind(check) for step in tree.body]
    return [*subject.set_ups[0], *filter(syntax.is_definition, modules)]
