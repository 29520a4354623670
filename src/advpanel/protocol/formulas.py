"""Mathematical equality, by math-verify, for the formulas that are safe to give it.

Its own time limits use signals, which work in the main thread only, so the work is bounded
beforehand: a small vocabulary, a short text and small powers. Only its LaTeX grammar sees the
text, because its parser of plain expressions ends in `eval`.
"""

import logging
import math
import re
import threading
from decimal import Decimal
from typing import Any

LONGEST = 120
DEEPEST = 4
MOST_TERMS = 64
HIGHEST_POWER = 24
HIGHEST_POWER_OF_A_NUMBER = 2100

SPELLINGS = (
    (r"\\left|\\right|\\[,;! ]", ""),
    (r"\\[dt]frac", r"\\frac"),
    (r"\\frac ?(\d)(\d)", r"\\frac{\1}{\2}"),
    (r"(?<=\d) ?\(", "*("),  # or 2(1/2) would be read as a mixed number
    (r"\*\*", "^"),
    ("−", "-"),
    ("²", "^2"),
    ("³", "^3"),
    (r"[×·*]", r"\\cdot "),
    (r"π|(?<![\\a-z])pi\b", r"\\pi "),
    ("∞", r"\\infty "),
    ("∪", r"\\cup "),
    ("≤|<=", r"\\le "),
    ("≥|>=", r"\\ge "),
    (r"(?:√|(?<![\\a-z])sqrt)(?:\(([^()]*)\)|(\d+(?:\.\d+)?|[a-z]))", r"\\sqrt{\1\2}"),
    (r"\^(?:\(([^()]*)\)|(-?\d+(?:\.\d+)?))", r"^{\1\2}"),
)
COMMAND = re.compile(r"\\(?:frac|sqrt|pi|cdot|times|div|infty|cup|leq?|geq?)(?![a-zA-Z])|\\[{}]")
VOCABULARY = re.compile(r"[0-9a-zA-Z+\-/^=<>(){}\[\],.# ]+")
# Bare lists, words, calls, versions, dates, ranges and sizes such as 3x2 only look like maths.
LOOKALIKE = re.compile(
    r"^[^(\[#]*,|[a-zA-Z]{3}|[A-Z]{2}|[a-zA-Z][\d(\[]|\w +\w|\.\d*\.|\.(?!\d)|(?<![\d.])0\d"
    r"|\d,\d{3}|[-+/=<>]{2}(?<![=<>/]-)|^[\d.]+(?:-[\d.]+)+[a-z ]*$|^\d+/\d+/\d+$|[-+/^=<>]$"
    r"|^[a-zA-Z]+(?:[-/][a-zA-Z]+)+$|\d[eE][-+]|\^(?:\{[^{}]*\}|\w) ?\^"
)
OPERATION = re.compile(r"[\\+/^=<>]|[\w)] ?-")

_parser_lock = threading.Lock()  # the parser keeps its caches in shared state


def is_formula(text: str) -> bool:
    latex = _latex(text)
    return latex is not None and OPERATION.search(latex) is not None


def same_formula(a: str, b: str) -> bool:
    left, right = _latex(a), _latex(b)
    if left is None or right is None or not (is_formula(a) or is_formula(b)):
        return False
    if left.replace(" ", "") == right.replace(" ", ""):
        return True
    if _shape(left) != _shape(right):
        return False
    try:
        with _parser_lock:
            return _verified(left, right)
    except Exception:  # the parser raises the base class for any text that it cannot read
        return False


def _latex(text: str) -> str | None:
    if len(text) > LONGEST or "#" in text:
        return None
    for pattern, replacement in SPELLINGS:
        text = re.sub(pattern, replacement, text)
    text = text.strip()
    skeleton = COMMAND.sub("#", text)
    if not VOCABULARY.fullmatch(skeleton) or LOOKALIKE.search(skeleton):
        return None
    depth = 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if not 0 <= depth <= DEEPEST:
            return None
    return text if depth == 0 else None


def _shape(latex: str) -> tuple[int, str]:
    """What math-verify overlooks: it takes a list, a pair and a set of the same items as equal."""
    latex = re.sub(r"^[a-zA-Z] ?= ?", "", latex)
    listed = "," in latex or latex.startswith(("[", "\\{"))
    ends = re.sub(r"[^()\[\]\\]", "", latex[:1] + latex[-1:]) if listed else ""
    return latex.count(",") + latex.count("="), ends


def _verified(left: str, right: str) -> bool:
    from math_verify import verify

    # It warns that nothing limits its time.
    logging.getLogger("math_verify").setLevel(logging.ERROR)
    first, second = _parse(left), _parse(right)
    if max(_terms(first), _terms(second)) > MOST_TERMS or not _plausible(first, second):
        return False
    return all(
        verify(gold, target, numeric_precision=60, timeout_seconds=None)
        for gold, target in ((first, second), (second, first))
    )


def _parse(latex: str) -> Any:
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig, latex2sympy

    def exact(decimal: re.Match[str]) -> str:
        """Floats would be compared after rounding."""
        return r"(\frac{{{}}}{{{}}})".format(*Decimal(decimal[0]).as_integer_ratio())

    return latex2sympy(
        re.sub(r"\d*\.\d+", exact, latex),
        normalization_config=None,
        conversion_config=ConversionConfig(lowercase_symbols=False),
    )


def _terms(node: Any, power: float = 1) -> float:
    """A bound on the terms of the expanded expression; infinite where a power is too high."""
    if node.is_Pow:
        base, exponent = node.args
        power *= _magnitude(exponent)
        if power > (HIGHEST_POWER_OF_A_NUMBER if base.is_Integer else HIGHEST_POWER):
            return math.inf
        terms = _terms(base, power)
        return float(terms ** _magnitude(exponent)) if terms <= MOST_TERMS else math.inf
    if node.is_Function:
        return math.inf
    parts = [_terms(part, power) for part in node.args]
    return math.prod(parts) if node.is_Mul else max(1, sum(parts))


def _magnitude(exponent: Any) -> float:
    if exponent.is_Rational:
        return float(max(abs(exponent.p), exponent.q))
    if exponent.is_Symbol:
        return 1
    if exponent.is_Add or exponent.is_Mul:
        parts = [_magnitude(part) for part in exponent.args]
        return sum(parts) if exponent.is_Add else math.prod(parts)
    return _magnitude(exponent.base) if exponent.is_Pow and exponent.exp == -1 else math.inf


def _plausible(first: Any, second: Any) -> bool:
    """Rule out by one evaluation what math-verify would round to zero or simplify at length."""
    from sympy import Expr, Rational

    if first.is_Equality != second.is_Equality:
        equation, value = (first, second) if first.is_Equality else (second, first)
        named = equation.lhs.is_Symbol and not value.has(equation.lhs)
        return named and _plausible(equation.rhs, value)
    if first.free_symbols != second.free_symbols:
        return False
    if not (isinstance(first, Expr) and isinstance(second, Expr)):
        if first.is_Relational and type(first) is not type(second):
            first = first.reversed
        parts = zip(first.args, second.args, strict=True)
        return type(first) is type(second) and all(_plausible(*pair) for pair in parts)
    symbols = sorted(first.free_symbols, key=str)
    point = {symbol: Rational(17 + 6 * place, 13) for place, symbol in enumerate(symbols)}
    left, right = (side.evalf(60, subs=point) for side in (first, second))
    return bool(left == right or abs(left - right) <= abs(left) / 10**50)
