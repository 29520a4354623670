"""Running a seat's check, and deciding what class of evidence it is."""

import ast
import re
import shlex
from dataclasses import dataclass, replace
from typing import Literal

from advpanel.evidence import syntax
from advpanel.evidence.faithful import as_written, changes_user_code, is_whole_program
from advpanel.evidence.quotes import is_quoted
from advpanel.evidence.result import DirectResult, direct_result
from advpanel.evidence.runs import CannotRun, Observation, Runs
from advpanel.material.code import parse
from advpanel.protocol.answers import same_answer
from advpanel.protocol.outside import read_outside
from advpanel.result import Evidence

_MOST_OUTPUT = 2000
_ONLY_ECHOES = re.compile(r"(\s*(echo|printf|exit|true|false)\b[^;&|$`<\n]*(;|&&|\n|$))+\s*")
_SEARCHES = {"grep", "egrep", "wc", "head", "tail", "sort", "uniq", "cut", "awk", "sed", "cat"}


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


async def run_check(check: Proposal, runs: Runs) -> Outcome:
    try:
        code = _python_inside(check.code, runs) if check.language == "shell" else check.code
        if code is None:
            return await _shell(check, runs)
        if (tree := parse(code)) is None:
            return Outcome("inconclusive", "It does not parse as Python.")
        return await _python(check, tree, runs)
    except CannotRun as error:
        return Outcome("not_run", str(error))


async def _python(check: Proposal, proposed: ast.Module, runs: Runs) -> Outcome:
    subject = runs.subject
    whole = is_whole_program(proposed, subject)
    tree = as_written(proposed, subject)
    if not whole and (change := changes_user_code(tree, subject)):
        return Outcome("inconclusive", change)
    [seen] = await runs.python("program" if whole else "check", tree)
    own = (subject.names - syntax.bound(tree)) | subject.imported(tree)
    asked = None if whole else _asked_in(tree, check, runs)
    from_user_code = whole or asked is not None or _shows(tree, own, seen)
    if fault := _fault(seen, asked is not None):
        return _outcome(check, seen, "inconclusive", fault)
    if from_user_code:
        return await _direct(check, tree, seen, runs, whole=whole, asked=asked)
    if not syntax.output_depends_on(tree, syntax.computes) or _ignores(tree, own):
        return _outcome(check, seen, "inconclusive", "Its output is a constant.")
    if not seen.output and not any(isinstance(node, ast.Assert) for node in ast.walk(tree)):
        return _outcome(check, seen, "inconclusive", "It printed nothing.")
    calculation = syntax.arithmetic(tree)
    if calculation and _is_calculated(calculation, check.about):
        done = _outcome(check, seen, "recomputation", "It evaluated a quoted calculation.")
        opinion = _opinion(check, seen) if _is_calculated(calculation, subject.prose) else None
        confirms = _confirms(calculation, seen.output, check.about)
        return replace(done, opinion=opinion, confirms=confirms)
    return _indirect(check, seen, searched=seen.report.read_data)


async def _direct(
    check: Proposal,
    tree: ast.Module,
    seen: Observation,
    runs: Runs,
    *,
    whole: bool,
    asked: ast.expr | None,
) -> Outcome:
    subject = runs.subject
    if not subject.reliable:
        why = "It ran the supplied code, whose result may depend on chance or on where it runs."
        return replace(_indirect(check, seen, searched=False), why=why)
    if subject.mentions and asked is None and not (whole and subject.asked_at):
        why = "It ran the supplied code, but not on the inputs in question."
        if not _inputs_are_in(tree, f"{subject.prose}\n{check.about}"):
            return _outcome(check, seen, "modelled", why)
    if asked is not None or (subject.prints and (not subject.mentions or subject.asked_at)):
        asked = asked or subject.asked
        result = await direct_result(runs, asked)
        if result and _is_the_thing_asked(check, seen, result, runs, evaluated=asked is not None):
            why = "It ran the supplied code unchanged, and the engine's own runs agree."
            return replace(_outcome(check, seen, "direct", why), result=result)
    [again] = await runs.python("program" if whole else "check", tree, turn=1)
    return _if_repeatable(check, seen, again)


async def _shell(check: Proposal, runs: Runs) -> Outcome:
    seen = await runs.shell(check.code)
    if seen.broke or seen.changed:
        return _outcome(check, seen, "inconclusive", seen.broke or "It changed the material.")
    if _ONLY_ECHOES.fullmatch(check.code):
        return _outcome(check, seen, "inconclusive", "Its output is a constant.")
    stages = [_words(stage) for stage in check.code.strip().split("|")]
    simple = not re.search(r"[;&\n>`]|\$\(", re.sub(r"'[^']*'", "", check.code.strip()))
    if simple and runs.subject.files.keys() & {w.removeprefix("./") for w in stages[0][1:]}:
        if all(stage and stage[0] in _SEARCHES for stage in stages):
            return _indirect(check, seen, searched=True)
        if len(stages) == 1 and stages[0][1].removeprefix("./") in runs.subject.files:
            runner = stages[0][0] in ("python", "python3", "sh", "bash", "node", "perl")
            if runner and runs.subject.reliable:
                return _if_repeatable(check, seen, await runs.shell(check.code, turn=1))
    return _indirect(check, seen, searched=False)


def _python_inside(command: str, runs: Runs) -> str | None:
    """The Python in a shell check that only starts Python, which can then be examined."""
    match _words(command):
        case ["python" | "python3", "-c", code]:
            return code
        case ["python" | "python3", path] if path.removeprefix("./") == runs.subject.path:
            return f"import runpy\nrunpy.run_path({runs.subject.path!r})"
    here = re.fullmatch(r"\s*python3? +(?:- +)?<< *'(\w+)'\n(.*)\n\1\s*", command, re.DOTALL)
    return here[2] if here else None


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _asked_in(tree: ast.Module, check: Proposal, runs: Runs) -> ast.expr | None:
    """The expression that the question asks about, if this check's output rests on it."""
    subject, inlined = runs.subject, syntax.inline_literals(tree, runs.subject.imported(tree))
    asked = subject.asked
    if not subject.mentions:
        # The question gave the inputs in words, so the check has to spell out the call.
        calls = [n for n in ast.walk(inlined) if syntax.called(n) in subject.names]
        match calls:
            case [ast.Call(ast.Name(name), arguments) as call] if syntax.names(call) == {name}:
                sure = check.prints_answer or len(arguments) == 1
                given = arguments and all(
                    is_quoted(ast.unparse(argument), subject.prose) for argument in arguments
                )
                asked = call if sure and given and not call.keywords else None
    if asked is None or len(subject.asked_at) > 1 or not syntax.contains(inlined, asked):
        return None
    wanted = asked
    shown = syntax.output_depends_on(inlined, lambda node: syntax.same(node, wanted))
    return asked if shown else None


def _is_the_thing_asked(
    check: Proposal, seen: Observation, result: DirectResult, runs: Runs, *, evaluated: bool
) -> bool:
    shows = result.matches(seen.output) or (not result.printed and repr(seen.output) == result.text)
    if shows and check.prints_answer is not None:
        return check.prints_answer
    return (shows or evaluated) and runs.subject.wants_result


def _shows(tree: ast.Module, own: set[str], seen: Observation) -> bool:
    """Whether the user's code ran, and what the check shows came from it."""
    return seen.report.ran_user_code and (
        seen.report.raised_in_user_code
        or syntax.output_depends_on(tree, lambda node: getattr(node, "id", None) in own)
    )


def _ignores(tree: ast.Module, own: set[str]) -> bool:
    """Whether it names the user's code only for show."""
    uses = syntax.output_depends_on(tree, lambda node: getattr(node, "id", None) in own)
    return bool(syntax.names(tree) & own) and not uses


def _inputs_are_in(tree: ast.Module, text: str) -> bool:
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return any(is_quoted(ast.unparse(call), text) for call in calls)


def _fault(seen: Observation, evaluates_asked: bool) -> str | None:
    report = seen.report
    if seen.broke or seen.changed:
        return seen.broke or "It changed the material."
    own_error = not (report.raised_in_user_code or evaluates_asked)
    if report.from_surroundings or (own_error and report.raised not in (None, "AssertionError")):
        return "It failed in its own code."
    return None


def _if_repeatable(check: Proposal, seen: Observation, again: Observation) -> Outcome:
    if again.broke or again.output != seen.output:
        return _outcome(check, seen, "inconclusive", "A second run gave another result.")
    why = "It ran the supplied code unchanged, and a second run agreed."
    return _outcome(check, seen, "direct", why)


def _indirect(check: Proposal, seen: Observation, *, searched: bool) -> Outcome:
    done = (
        _outcome(check, seen, "recomputation", "It searched or counted in the supplied data.")
        if searched
        else _outcome(check, seen, "modelled", "It is the seat's own program for the problem.")
    )
    return replace(done, opinion=_opinion(check, seen))


def _opinion(check: Proposal, seen: Observation) -> str | None:
    if check.prints_answer is False or seen.report.raised or not seen.printed.strip():
        return None
    last = seen.printed.strip().rpartition("\n")[2]
    return read_outside(last.rpartition(": ")[2])[1]


def _is_calculated(calculation: str, text: str) -> bool:
    plain = re.sub(r"(?<=\d),(?=\d{3})|[$€£¥]", "", text).replace("÷", "/").replace("^", "**")
    return is_quoted(calculation, re.sub(r"(?<=\d) ?x ?(?=\d)", "*", plain))


def _confirms(calculation: str, output: str, text: str) -> bool | None:
    """Compare with what the text says that the calculation comes to. Rounding is no error."""
    for match in re.finditer(r"(?:=|\bis|\bequals)\s*[$€£¥]?(-?\d[\d,]*(?:\.(\d+))?)", text):
        before = text[: match.start()]
        stated = match[1].replace(",", "")
        if _is_calculated(f"{calculation}=", f"{before}="):
            try:
                return abs(float(output) - float(stated)) <= 0.5 * 0.1 ** len(match[2] or "")
            except ValueError:
                return None
    return None


def _outcome(check: Proposal, seen: Observation, evidence: Evidence, why: str) -> Outcome:
    output = seen.output
    if len(output) > _MOST_OUTPUT:
        output = f"{output[:_MOST_OUTPUT]}\n[{len(output) - _MOST_OUTPUT} more characters]"
    predicted = evidence != "inconclusive" and _as_predicted(check.expect, seen)
    return Outcome(evidence, why, output, predicted, seen.runtime)


def _as_predicted(expect: str | None, seen: Observation) -> bool:
    if expect is None:
        return False
    if seen.report.raised:
        return is_quoted(seen.report.raised, expect)
    spellings = filter(None, [expect, read_outside(expect)[1]])
    return not (expect or seen.output) or any(
        same_answer(text, seen.printed.strip(), verbatim=True) for text in spellings
    )
