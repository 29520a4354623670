"""Running a seat's check, and deciding what class of evidence it is."""

import ast
from dataclasses import dataclass, replace
from typing import Literal

from advpanel.evidence import arithmetic, faithful, flow, prediction, shell, syntax
from advpanel.evidence.quotes import is_quoted
from advpanel.evidence.result import DirectResult, direct_result
from advpanel.evidence.runs import CannotRun, Observation, Runs
from advpanel.evidence.subject import Subject
from advpanel.language import tr, translatable
from advpanel.material.code import parse
from advpanel.result import Evidence

_MOST_OUTPUT = 2000
_CONSTANT = translatable("Its output is a constant.")
_OWN_FAULT = translatable("It failed in its own code.")


@dataclass(frozen=True)
class Proposal:
    language: Literal["python", "shell"]
    code: str
    expect: str | None = None
    prints_answer: bool | None = None  # its author's word on whether it prints the thing asked
    about: str = ""  # the words that it tests


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    why: str
    output: str = ""
    as_predicted: bool = False
    runtime: str | None = None
    result: DirectResult | None = None  # the very thing asked
    opinion: str | None = None  # the answer that a seat's own program arrives at
    confirms: bool | None = None  # for a quoted calculation: whether the quote has it right


@dataclass(frozen=True)
class _Script:
    """A Python check as it will run."""

    tree: ast.Module
    whole: bool = False  # it stands for the user's whole program, which is its tree
    quiet: bool = True  # what the set-up prints is hidden, since the check did not retype it

    async def run(self, runs: Runs, turn: int = 0) -> Observation:
        mode: Literal["program", "check"] = "program" if self.whole else "check"
        [seen] = await runs.python(mode, self.tree, turn=turn, quiet=self.quiet)
        return seen


async def run_check(check: Proposal, runs: Runs) -> Outcome:
    is_shell = check.language == "shell"
    code = shell.python_inside(check.code, runs.subject.path) if is_shell else check.code
    try:
        if code is None:
            return await _shell(check, runs)
        if (tree := parse(code)) is None:
            return Outcome("inconclusive", tr("It does not parse as Python."))
        return await _python(check, tree, runs)
    except CannotRun as error:
        return Outcome("not_run", str(error))
    except RecursionError:
        return Outcome("inconclusive", tr("The code is nested too deeply to examine."))


async def _python(check: Proposal, proposed: ast.Module, runs: Runs) -> Outcome:
    subject = runs.subject
    if faithful.is_whole_program(proposed, subject):
        return await _on_user_code(check, _Script(subject.program, whole=True), runs)
    tree, copies = faithful.without_copies(proposed, subject)
    if change := faithful.changes_user_code(tree, subject):
        return Outcome("inconclusive", change)
    quiet = not any(syntax.has_output(step) for step in copies if not syntax.is_definition(step))
    script = _Script(_showing_last_value(tree), quiet=quiet)
    if syntax.names(tree) & _user_names(tree, subject) or _evaluates_asked(script, subject):
        return await _on_user_code(check, script, runs)
    return await _on_its_own(check, script, runs)


async def _on_user_code(check: Proposal, script: _Script, runs: Runs) -> Outcome:
    """Direct, if the output comes from the user's code, on the inputs in question, repeatably."""
    subject, seen = runs.subject, await script.run(runs)
    if fault := _broken(seen):
        return _outcome(check, seen, "inconclusive", fault)
    is_asked = _evaluates_asked(script, subject)
    reliable = subject.is_reliable(script.tree)
    result = await _result(check, seen, runs) if is_asked and reliable else None
    # The asked expression can raise outside the user's code, as with a wrong number of arguments.
    if _failed_by_itself(seen) and not (result and result.raised == seen.report.raised):
        return _outcome(check, seen, "inconclusive", tr(_OWN_FAULT))
    if not (is_asked or _shows_user_code(script, seen, subject)):
        return _outcome(check, seen, "inconclusive", tr(_CONSTANT))
    if not reliable or seen.report.set_up_failed or seen.report.opened_other_file:
        why = tr("It ran the supplied code, whose result may depend on chance or on where it runs.")
        return _with_opinion(check, seen, "modelled", why)
    if result:
        why = tr("It ran the supplied code unchanged, and the engine's own runs agree.")
        return replace(_outcome(check, seen, "direct", why), result=result)
    if subject.mentions and not (is_asked or _has_quoted_inputs(script, check, subject)):
        why = tr("It ran the supplied code, but not on the inputs in question.")
        return _outcome(check, seen, "modelled", why)
    return _if_repeatable(check, seen, await script.run(runs, turn=1))


async def _on_its_own(check: Proposal, script: _Script, runs: Runs) -> Outcome:
    """A recomputation, if it redoes a quoted step or reads the data. Otherwise modelled."""
    tree = script.tree
    if not flow.shows(tree, flow.computes):
        return Outcome(
            "inconclusive", tr(_CONSTANT) if syntax.has_output(tree) else tr("It prints nothing.")
        )
    seen = await script.run(runs)
    if fault := _broken(seen) or (tr(_OWN_FAULT) if _failed_by_itself(seen) else None):
        return _outcome(check, seen, "inconclusive", fault)
    if not seen.output and not any(isinstance(node, ast.Assert) for node in ast.walk(tree)):
        return _outcome(check, seen, "inconclusive", tr("It printed nothing."))
    calculation = arithmetic.calculation_in(tree)
    if calculation and arithmetic.statements_of(calculation, check.about):
        return await _recalculated(check, seen, calculation, runs)
    if calculation and arithmetic.ignores_numbers_of(calculation, runs.subject.prose):
        return _outcome(check, seen, "inconclusive", tr(_CONSTANT))
    reads = flow.shows(
        tree, lambda node: syntax.called(node) in ("open", "read_text", "read_bytes")
    )
    return _indirect(check, seen, searched=seen.report.read_data and reads)


async def _recalculated(
    check: Proposal, seen: Observation, calculation: ast.expr, runs: Runs
) -> Outcome:
    outcome = _outcome(check, seen, "recomputation", tr("It evaluated a quoted calculation."))
    [evaluated] = await runs.python("expression", calculation)
    value = evaluated.report.value
    stated = next(filter(None, arithmetic.statements_of(calculation, check.about)), None)
    is_asked = arithmetic.statements_of(calculation, runs.subject.prose)
    return replace(
        outcome,
        confirms=arithmetic.agrees(value, stated) if stated else None,
        opinion=prediction.opinion(seen) if is_asked and check.prints_answer is not False else None,
    )


async def _shell(check: Proposal, runs: Runs) -> Outcome:
    subject = runs.subject
    if shell.only_echoes(check.code):
        return Outcome("inconclusive", tr(_CONSTANT))
    seen = await runs.shell(check.code)
    if fault := _broken(seen):
        return _outcome(check, seen, "inconclusive", fault)
    path = shell.script_run(check.code, subject.files)
    if path and (not path.endswith(".py") or subject.is_reliable(subject.tree_of(path))):
        return _if_repeatable(check, seen, await runs.shell(check.code, turn=1))
    if "Traceback (most recent call last)" in seen.report.error:
        return _outcome(check, seen, "inconclusive", tr(_OWN_FAULT))
    return _indirect(check, seen, searched=shell.searches(check.code, subject.files))


async def _result(check: Proposal, seen: Observation, runs: Runs) -> DirectResult | None:
    """The very thing asked: by the wording, or by the seat's word where the wording is unclear."""
    subject = runs.subject
    if subject.clarity == "other" or (subject.clarity == "unclear" and not check.prints_answer):
        return None
    if not subject.is_reliable(subject.asked or subject.program):
        return None
    if (result := await direct_result(runs)) is None:
        return None
    if result.matches(seen.output) or repr(seen.output) == result.text:
        return None if check.prints_answer is False else result
    return result if subject.clarity == "plain" else None


def _showing_last_value(tree: ast.Module) -> ast.Module:
    match tree.body:
        case [*before, ast.Expr(last)] if not syntax.has_output(tree):
            return ast.Module([*before, *ast.parse(f"print(repr({ast.unparse(last)}))").body], [])
    return tree


def _user_names(tree: ast.Module, subject: Subject) -> set[str]:
    """The names that mean the user's code in this check. A shared `import math` does not."""
    libraries = syntax.globals_of(filter(syntax.is_import, subject.program.body))
    own = subject.names - syntax.bound(tree) - (libraries - subject.imported(subject.program))
    return own | subject.imported(tree)


def _evaluates_asked(script: _Script, subject: Subject) -> bool:
    """Whether the check's output rests on the expression, or the program, in question."""
    asked = subject.asked
    if asked is None:
        return script.whole and not subject.mentions
    return any(
        flow.shows(tree, lambda node: type(node) is type(asked) and syntax.same(node, asked))
        for tree in (script.tree, syntax.inline_literals(script.tree))
    )


def _shows_user_code(script: _Script, seen: Observation, subject: Subject) -> bool:
    if script.whole or seen.report.raised_in_user_code:
        return True
    own = _user_names(script.tree, subject)
    return flow.shows(script.tree, lambda node: getattr(node, "id", None) in own) or (
        seen.report.ran_user_code and bool(seen.printed) and not syntax.has_output(script.tree)
    )


def _has_quoted_inputs(script: _Script, check: Proposal, subject: Subject) -> bool:
    """Whether it makes a call that the question, or the claim under test, spells out."""
    nodes = ast.walk(syntax.inline_literals(script.tree))
    calls = [ast.unparse(node) for node in nodes if syntax.called(node) in subject.names]
    return any(is_quoted(call, text) for call in calls for text in (subject.prose, check.about))


def _broken(seen: Observation) -> str | None:
    if seen.broke or seen.changed:
        return seen.broke or tr("It changed the material.")
    if seen.report.from_surroundings:
        return tr("It needs a name, module, file or permission that it does not have here.")
    return None


def _failed_by_itself(seen: Observation) -> bool:
    report = seen.report
    return report.raised not in (None, "AssertionError") and not report.raised_in_user_code


def _if_repeatable(check: Proposal, seen: Observation, again: Observation) -> Outcome:
    if again.broke or again.output != seen.output:
        return _outcome(check, seen, "inconclusive", tr("A second run gave another result."))
    why = tr("It ran the supplied code unchanged, and a second run agreed.")
    return _outcome(check, seen, "direct", why)


def _indirect(check: Proposal, seen: Observation, *, searched: bool) -> Outcome:
    if searched:
        why = tr("It searched or counted in the supplied data.")
        return _with_opinion(check, seen, "recomputation", why)
    return _with_opinion(
        check, seen, "modelled", tr("It is the seat's own program for the problem.")
    )


def _with_opinion(check: Proposal, seen: Observation, evidence: Evidence, why: str) -> Outcome:
    opinion = None if check.prints_answer is False else prediction.opinion(seen)
    return replace(_outcome(check, seen, evidence, why), opinion=opinion)


def _outcome(check: Proposal, seen: Observation, evidence: Evidence, why: str) -> Outcome:
    output = seen.output
    if len(output) > _MOST_OUTPUT:
        output = f"{output[:_MOST_OUTPUT]}\n[{len(output) - _MOST_OUTPUT} more characters]"
    predicted = evidence != "inconclusive" and prediction.as_predicted(check.expect, seen)
    return Outcome(evidence, why, output, predicted, seen.runtime)
