"""Finding a check's calculation in a text, and what the text says that it comes to."""

import ast
import re
from decimal import Decimal, InvalidOperation

from advpanel.evidence import syntax
from advpanel.material.code import parse

_SIGNS = str.maketrans({"÷": "/", "×": "*", "−": "-", "^": "**", **dict.fromkeys("$€£¥₹`")})
_CALCULATION = re.compile(
    r"(?<![\w.])(?P<left>[-(\d][-+*/%(). \d]*+)"
    r"(?:(?:==?|≈|is|equals) *+(?P<stated>-?\d++(?:\.\d++)?)"
    # In "= 6 * 2", "= 50%" and "= 3 million", the number is not the whole of what is stated.
    r"(?! ?[-+*/%(]|\w| (?:\w+illion|thousand|hundred|percent|cents|dozen|remainder|r\b|with|\d)))?"
)
_CONTINUED = re.compile(r"([-+*/=]|\bof|times|plus|minus) *$")
_MOST_TEXT = 20_000


def calculation_in(check: ast.Module) -> ast.expr | None:
    """The calculation, where a check only prints or asserts one made of plain numbers."""
    steps = [
        step for step in syntax.inline_literals(check).body if not isinstance(step, ast.Assign)
    ]
    match steps:
        case [ast.Expr(ast.Call(ast.Name("print"), [*_, shown])) | ast.Assert(shown)]:
            pass
        case _:
            return None
    match shown:
        case ast.Compare(inner, [ast.Eq()], [ast.Constant()]) | ast.Call(
            ast.Name("round"), [inner, *_]
        ):
            shown = inner
    return shown if isinstance(shown, ast.BinOp) and not syntax.names(shown) else None


def statements_of(calculation: ast.expr, text: str) -> list[str | None]:
    """For each place where the text has this whole calculation, the result that it states."""
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", text[:_MOST_TEXT].translate(_SIGNS))
    plain = re.sub(r"(?<=\d) ?x ?(?=\d)", "*", plain)
    return [
        None if _CONTINUED.search(plain[: m.start()][-9:]) else m["stated"]
        for m in _CALCULATION.finditer(plain)
        if _is(calculation, m["left"])
    ]


def agrees(value: str | None, stated: str) -> bool | None:
    """Rounding is no error. Cutting the digits off may or may not be one."""
    try:
        error = abs(Decimal(value or "") - Decimal(stated))
        last_digit = Decimal(1).scaleb(-len(stated.partition(".")[2]))
        return True if error <= last_digit / 2 else None if error < last_digit else False
    except InvalidOperation:
        return None


def _is(calculation: ast.expr, text: str) -> bool:
    text = text.rstrip(". ")
    unopened = text.count("(") - text.count(")")
    match parse(text.removeprefix("(") if unopened > 0 else text.removesuffix(")" * -unopened)):
        case ast.Module([ast.Expr(written)]):
            return syntax.same(written, calculation)
    return False


def ignores_numbers_of(calculation: ast.expr, question: str) -> bool:
    """`40 + 2` is only a way to write 42, unless the question supplied one of those numbers."""
    given = set(re.findall(r"[0-9]+", re.sub(r"(?<=\d),(?=\d{3})", "", question)))
    return bool(given) and not given & set(re.findall(r"\d+", ast.unparse(calculation)))
