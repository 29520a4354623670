"""Whether two short answers say the same thing. The panel and its baselines share this matcher.

A false merge turns a disagreement into confidence, so every doubt counts as a difference.
"""

import ast
import re
import unicodedata
import warnings
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from advpanel.protocol.formulas import is_formula, same_formula

LONGEST_VALUE = 50_000

WRAPPER = re.compile(
    r"```(?:\w*\n)?([^`]*)```|`([^`]*)`|\*\*([^*]+)\*\*|\$\$([^$]+)\$\$|\$([^$]+)\$"
    r"|\\\((.+)\\\)|\\\[(.+)\\\]|\\(?:boxed|text)\{(.+)\}|\(([A-Z])\)",
    re.DOTALL,
)
TYPOGRAPHY = str.maketrans("−٫٬％，．／", "-.,%,./")
QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?:(?P<currency>[$€£¥₹]) ?(?P<late_sign>-?))?"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?:[\xa0\u2009\u202f]\d{3})+)|[1-9]\d*|0)(?:\.\d+)?"
    r"|\.\d+)(?P<exponent>[eE][-+]?\d{1,3})?(?:/(?P<divisor>[1-9]\d{0,99}))?"
    r"(?P<gap> ?)(?P<unit>\D{0,30})"
)
UNIT_SPELLINGS = (
    "$ usd dollar dólar dólares ドル 美元 доллар доллара долларов डॉलर ডলার ดอลลาร์ đô"
    "|€ eur euro ユーロ 欧元 евро|£ gbp|¥ yen 円|元|₹ rupee रुपये रुपए|টাকা|บาท|đồng|% percent"
    "|° degree|°C|°F|mm|cm|m meter metre|km kilometer kilometre|ft foot feet|inch inches|mile mi"
    "|mph|km/h|m/s|mg|g gram|kg kilogram|lb pound lbs|oz ounce|ml|liter litre|ms|s sec second"
    "|min minute minuto 分間 分钟 मिनट минут минуты মিনিট นาที phút"
    "|h hr hour hora 時間 小时 घंटे час часа часов ঘণ্টা ชั่วโมง giờ"
    "|day día días 日間 天 दिन дня дней দিন วัน ngày|week 週間 周 tuần|month か月 个月 tháng"
    "|year año años 年 साल года лет বছর ปี|cent|people|children|KB|MB|GB"
    # Classifiers, which stand where English has a counted noun.
    "|個 个|人|つ|本|枚|匹|頭|台|冊|回|次|件|杯|歳 岁|只|条|张|名|辆|টি টা|জন|คน|ตัว|อัน|ใบ|ฟอง|ชิ้น|เล่ม"
    "|ครั้ง|cái|chiếc|con|quả|người|cuốn|lần"
)
UNITS = {name: group.split()[0] for group in UNIT_SPELLINGS.split("|") for name in group.split()}
# Words that look like a counted noun but change the number before them.
NOT_A_UNIT = re.compile(
    r"\w*illi[oa]\w*|milh\w+|\w+ths|(?:hundred|thousand|dozen|ten|lakh|crore|third|quarter|halve"
    r"|pair|centaine|douzaine|millier|docena|ciento|tercio|tier|perhap|les|plu|minu|onward|upward"
    r"|moin|meno|mai|ma|pa|gros|factorial|\w+illone|millare|decena|mitade|cuarto|quinto|pare)s"
)
# In Russian and Hindi no ending marks a counted noun, so it is any word but those that follow.
OTHER_NOUN = re.compile(r"[а-яё]{3,}|[\u0900-\u0963]{3,}")
NOT_A_NOUN = re.compile(
    r"^(?:тыс|мл[рн]|трлн|десят|сот|дюжин|пар[аы]?$|трет|четверт|полов|процент|больш|меньш|более"
    r"|менее|м..симум|минимум|плюс|минус|пример|прибл|около|почти|навер|возмож|невер|нет$|факториал)"
    r"|илли|ых$|^(?:हज़?ार|लाख|करोड|[अख]रब|सैकड|दर्जन|जोड|तिहाई|चौथाई|गुन|प्रतिशत|फ़?ीसद|नहीं|गलत"
    r"|लगभग|करीब|शायद|अधिक|न्यून|ज़?्यादा|ऊपर|नीचे|प्लस)|लियन"
)
TRUTHS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
JSON_NAMES = {"true": True, "false": False, "null": None}


class Quantity(NamedTuple):
    number: Fraction
    unit: str | None


@lru_cache(maxsize=4096)
def same_answer(a: str, b: str, *, verbatim: bool = False) -> bool:
    """Compare by meaning or, with `verbatim`, as one compares with what a program printed.

    The relation is symmetric but not transitive: `5` matches both `5 km` and `5 m`. Whoever
    forms groups compares an answer with every member of a group.
    """
    if a.strip() == b.strip():
        return True
    if max(len(a), len(b)) > LONGEST_VALUE:
        return False
    if _spells(a, b) or _spells(b, a):
        return True
    return _same_output(a.strip(), b.strip()) if verbatim else _same_meaning(bare(a), bare(b))


def is_value(text: str) -> bool:
    """Whether the text is a number, a Python or JSON literal or a formula, as against words."""
    if len(text) > LONGEST_VALUE:
        return False
    text = bare(text)
    return _quantity(text) is not None or _literal(text) is not None or is_formula(text)


def _same_output(a: str, b: str) -> bool:
    left, right = _literal(a), _literal(b)
    if left is not None and right is not None:
        return left == right
    return "\n" in a + b and a.split() == b.split()


def _same_meaning(a: str, b: str) -> bool:
    if a == b:
        return bool(a)
    first, second = _quantity(a), _quantity(b)
    if first and second:
        units = {first.unit, second.unit} - {None}
        return first.number == second.number and len(units) < 2
    left, right = _literal(a), _literal(b)
    if left is not None and right is not None:
        return left == right
    if _spells(a, b) or _spells(b, a) or _words(a) == _words(b):
        return True
    return same_formula(_formula(a, first), _formula(b, second))


def _formula(text: str, quantity: Quantity | None) -> str:
    if quantity is None or len(text) > 100:
        return text
    return text if quantity.unit else str(quantity.number)


def _spells(plain: str, quoted: str) -> bool:
    """Whether `plain` is the string that `quoted` denotes, and not a value of another type."""
    plain = plain.strip("\r\n")
    if _literal(quoted.strip()) != ("str", plain):
        return False
    return plain != plain.strip() or _literal(plain) is None


def bare(text: str) -> str:
    """The answer without the markup around it and the full stop after it."""
    for _ in range(5):
        text = re.sub(r"(?<=[^\s.])[.。।]\Z", "", text.strip())
        match = WRAPPER.fullmatch(text)
        if match is None or not _balanced(inner := match[match.lastindex or 0]):
            break
        text = inner
    return text


def _balanced(text: str) -> bool:
    depth = 0
    for character in text:
        depth += (character == "{") - (character == "}")
        if depth < 0:
            return False
    return depth == 0


def _words(text: str) -> str:
    """Fold the capital that starts a word. Any other capital may be the point of the answer."""
    text = unicodedata.normalize("NFC", text)
    if truth := TRUTHS.get(text.lower().rstrip("!")):
        return truth
    if not re.fullmatch(r"[^\W\d_]+(?:(?:[-'’ ]|, )[^\W\d_]+)*", text):
        return text
    return re.sub(r"\w{2,}", lambda word: word[0].lower() if word[0].istitle() else word[0], text)


def _quantity(text: str) -> Quantity | None:
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text.translate(TYPOGRAPHY))
    text = re.sub(r"(?:です| हैं?| ?ครับ| ?ค่ะ)\Z", "", unicodedata.normalize("NFC", text))
    text = re.sub(r"\\([$%])|\{(,)\}|(,)\\!", r"\1\2\3", text)
    text = re.sub(r"\^(?:\\circ|\{\\circ\})", "°", text)
    match = QUANTITY.fullmatch(re.sub(r"\\text\{ ?([a-z]+)\}\Z", r" \1", text))
    if match is None or (match["sign"] and match["late_sign"]):
        return None
    unit = _unit(match["unit"], spaced=bool(match["gap"]))
    if match["unit"] and unit is None:
        return None
    if unit and match["currency"] not in (None, unit):
        return None
    digits = re.sub(r"[^\d.]", "", match["digits"]) + (match["exponent"] or "")
    number = Fraction(Decimal(digits)) / int(match["divisor"] or 1)
    negative = "-" in (match["sign"], match["late_sign"])
    return Quantity(-number if negative else number, unit or match["currency"])


def _unit(word: str, *, spaced: bool) -> str | None:
    """A known unit or a counted noun, under one spelling."""
    if not spaced and len(word) == 1 and word.isascii() and word.isalpha():
        return None  # 5m may be five million, and 2h a product
    if word in UNITS or word in ("USD", "EUR", "GBP"):
        return UNITS.get(word) or UNITS[word.lower()]
    if spaced and re.fullmatch(r"[a-z]{3,}s", word) and not NOT_A_UNIT.fullmatch(word):
        return UNITS.get(word[:-1], word)
    if spaced and OTHER_NOUN.fullmatch(word) and not NOT_A_NOUN.search(word):
        return word
    return None


@lru_cache(maxsize=4096)
def _literal(text: str) -> Hashable | None:
    """A key that equal Python or JSON literals share, or None for any other text."""
    if re.fullmatch(r"[-+]?(?:[1-9]\d*|0)(?:\.\d+)?", text):
        return ("number", Decimal(text))
    if re.fullmatch(r"[-+]?\d+(?:,\d{3})+(?:\.\d+)?|0\d+", text):
        return None  # Python would read 1,000 as a tuple, and 00 as zero
    try:
        with warnings.catch_warnings(action="ignore"):
            # The brackets make a trailing comment a syntax error.
            return _key(ast.parse(f"({text})" if "#" in text else text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _key(node: ast.expr | None) -> Hashable:
    match node:
        case ast.Name(id=name) if name in JSON_NAMES:
            return _key(ast.Constant(JSON_NAMES[name]))
        case ast.Constant(value=bool() | str() | bytes() | None as value):
            return (type(value).__name__, value)
        case ast.Constant(value=int() | float() as value) if value != float("inf"):
            return ("number", Decimal(repr(value)))
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)) if (
            not isinstance(value, bool) and value != float("inf")
        ):
            return ("number", Decimal(repr(-value)))
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return (type(node).__name__, tuple(map(_key, items)))
        case ast.Set(elts=items):
            return ("Set", frozenset(map(_key, items)))
        case ast.Call(func=ast.Name(id="set"), args=[], keywords=[]):
            return ("Set", frozenset())
        case ast.Dict(keys=keys, values=values):
            pairs = dict(zip(map(_key, keys), map(_key, values), strict=True))
            return ("Dict", frozenset(pairs.items()))
    raise ValueError("not a literal")
