"""Finding the expression that a question's prose is about."""

import ast
import re
from collections.abc import Iterator, Mapping

from advpanel.evidence import syntax
from advpanel.evidence.wording import CALL, INPUT, asking
from advpanel.material.code import parse

Functions = Mapping[str, ast.FunctionDef]
# The prose with marks in place of what was found, and the expressions found.
Found = tuple[str, list[ast.expr]]

_STARTS = re.compile(r"(?<![A-Za-z0-9_.)\]'\"])[A-Za-z0-9_\[({'\"-]")
_ENDS = re.compile(r"[A-Za-z0-9_)\]}'\"](?![A-Za-z0-9_])")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_INPUT = re.compile(
    r"(?:(?P<name>\w+)`? ?(?:=|is) ?`?|(?:the|an?) (?:list|string|number|integer|tuple|dict) `?)?"
    r"(?P<value>(?<![\w.])-?\d+(?:\.\d+)?(?!\w|\.\d|,\d{3})|\b(?:True|False|None)\b|\[.*\]|\{.*\}"
    r"|(?<!\w)'[^']*'|\"[^\"]*\")|(?:an|the) empty (?P<empty>list|string|dict)(?:ionary)?",
    re.ASCII,
)
_EMPTY = {"list": "[]", "string": "''", "dict": "{}"}
_MOST_PARSES = 5000


class TooTangled(Exception):
    """The prose holds too many brackets to search."""


def spelled_out(prose: str, own: set[str], functions: Functions) -> Found:
    """The expressions that the prose writes as code, such as `f(3)`."""
    found: dict[str, ast.expr] = {}
    for text, expression in list(_expressions(prose, own)):
        match expression:
            case ast.Call(ast.Name(name), [], []) if name in functions and _needs(functions[name]):
                prose = prose.replace(text, name, 1)  # `f()` is a way to write the function's name
            case _:
                prose = prose.replace(text, CALL, 1)
                found[ast.dump(expression)] = expression
    return prose, list(found.values())


def in_words(prose: str, program: ast.Module, functions: Functions) -> Found:
    """The call in "what does f return for 3?", or the variable in "what is x?"."""
    prose = re.sub(r"(?<=[a-z,]) *\n(?=[a-z])", " ", prose)
    ask = next(iter(asking(prose)), "")
    steps = [step for step in syntax.steps(program) if not syntax.is_import(step)]
    variables = syntax.globals_of(step for step in steps if not syntax.is_definition(step))
    for name in _variables_in(ask):
        if name in variables:
            marked = re.sub(rf"\b{name}\b(?! of)", CALL, ask, flags=re.ASCII)
            loops = [step for step in steps if isinstance(step, ast.For | ast.While)]
            if loops == steps[-1:]:
                marked = re.sub(r"after the loop( ends| finishes)?", "at the end", marked)
            return prose.replace(ask, marked), [ast.Name(name, ast.Load())]
    named = [name for name in functions if name in _NAME.findall(ask)]
    if not named and len(functions) == 1 and re.search(r"function|return", ask):
        named = list(functions)
    if len(named) != 1:
        return prose, []
    call = _call(functions[named[0]], ask, program)
    marked = _INPUT.sub(INPUT, re.sub(rf"\b{named[0]}\b", CALL, ask, flags=re.ASCII))
    return (prose.replace(ask, marked), [call]) if call else (prose, [])


def _variables_in(ask: str) -> list[str]:
    pattern = (
        r"(?:value of|valor de|valeur de|Wert von|[Ww]hat(?: is|'s| does| will)(?: in)?)"
        r" (?:the variable )?`?(\w+)`?"
        r"(?= ?\?| (?:at|after|now|be|contain|hold|equal|when|al)\b|\.$)"
        r"|(\w+)`? ?[の的][値值]"
    )
    return [one or other for one, other in re.findall(pattern, ask, re.ASCII)]


def _call(function: ast.FunctionDef, ask: str, program: ast.Module) -> ast.expr | None:
    parameters = [parameter.arg for parameter in function.args.args]
    inputs = {}
    for at, given in enumerate(_INPUT.finditer(ask)):
        name = given["name"] or next(iter(parameters[at:]), "")
        if name not in parameters or name in inputs:
            return None
        inputs[name] = given["value"] or _EMPTY[given["empty"]]
    if not inputs:
        made = [node for node in ast.walk(program) if syntax.called(node) == function.name]
        if made:
            return made[0] if len(made) == 1 and isinstance(made[0], ast.Call) else None
    if set(inputs) != set(parameters[: len(inputs)]) or len(inputs) < _needs(function):
        return None
    arguments = ", ".join(inputs[name] for name in parameters[: len(inputs)])
    return _runnable(f"{function.name}({arguments})", {function.name}, whole=True)


def _needs(function: ast.FunctionDef) -> int:
    return len(function.args.posonlyargs + function.args.args) - len(function.args.defaults)


def _expressions(prose: str, own: set[str]) -> Iterator[tuple[str, ast.expr]]:
    """Yield the longest runnable expressions in the prose, from left to right."""
    known, parses = own | syntax.BUILTINS, 0
    for piece in re.split(r"[`\n]", prose):
        if whole := _runnable(piece.strip(), own, whole=True):
            yield piece.strip(), whole
            continue
        ends, taken = [end.end() for end in _ENDS.finditer(piece)][::-1], 0
        last_bracket = max(piece.rfind("("), piece.rfind("["))
        for start in (match.start() for match in _STARTS.finditer(piece, 0, last_bracket + 1)):
            word = _NAME.match(piece, start)
            if start < taken or (word and word[0] not in known):
                continue
            if word and re.match(r" [A-Za-z]", piece[word.end() : word.end() + 2]):
                continue
            for end in (end for end in ends if end > start):
                if (parses := parses + 1) > _MOST_PARSES:
                    raise TooTangled
                if expression := _runnable(piece[start:end], own, whole=False):
                    yield piece[start:end], expression
                    taken = end
                    break


def _runnable(text: str, own: set[str], *, whole: bool) -> ast.expr | None:
    match parse(text):
        case ast.Module([ast.Expr(expression)]):
            pass
        case _:
            return None
    used = syntax.names(expression) - syntax.bound(expression)
    if any(name not in own and name not in syntax.BUILTINS for name in used):
        return None
    if own and not used & own:
        return None
    if whole:
        return None if isinstance(expression, ast.Name | ast.Constant) else expression
    # In running text, "f(1), f(2)" and "f(1) and f(2)" are two mentions.
    joined = isinstance(expression, ast.Tuple | ast.BoolOp | ast.IfExp)
    acts = any(isinstance(node, ast.Call | ast.Subscript) for node in ast.walk(expression))
    return expression if acts and not joined and not re.match(r"\w+ [(\[]", text) else None
