"""The shape of each round's reply. Optional keys forgive what models really send."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from advpanel.language import translatable
from advpanel.protocol.outside import short_answer
from advpanel.record import Record
from advpanel.result import Severity

FLAWS = (
    translatable("factual error"),
    translatable("weak evidence"),
    translatable("logical leap"),
    translatable("missed alternative"),
    translatable("hidden assumption"),
)

_SEVERITIES: dict[Severity, tuple[str, ...]] = {
    "critical": ("crit", "block", "fatal"),
    "medium": ("med", "mod", "warn"),
    "low": ("low", "minor", "nit", "info", "trivial", "style"),
}

EVERY_ANSWER = "*"

_RULING_KEYS = {
    "id": ("id", "item", "item_id", "conflict", "attack"),
    "decision": ("decision", "winner", "ruling", "verdict", "outcome"),
    "reason": ("reason", "rationale", "reasoning", "explanation", "why"),
    "would_resolve": ("would_resolve",),
}
_ITEM = re.compile(r"\b[KX]\d+\b", re.IGNORECASE)
_DECISION = re.compile(
    r"(?:(?P<verb>accept|reject)(?:ed)?|(?:in favou?r of )?(?:answer )?"
    r"(?P<word>[a-z]|same|unresolved)(?: is (?:right|correct))?)(?:[.,:;]\s|\.?$)",
    re.IGNORECASE,
)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_text, value))
    # JSON can spell half of a surrogate pair, which cannot be stored or sent on.
    return "" if value is None else str(value).encode(errors="replace").decode().strip()


def _answer(value: Any) -> str | None:
    if isinstance(value, str) and value.strip().lower() in ("", "null", "n/a"):
        return None
    answer = short_answer(value)
    return answer and _text(answer)


def _fraction(value: Any) -> float | None:
    number = re.match(r"\d{1,3}(\.\d+)?", _text(value))
    scale = next((s for s in (1, 10, 100) if number and float(number[0]) <= s), None)
    return float(number[0]) / scale if number and scale else None


def _one_of(*choices: str) -> BeforeValidator:
    """Match a word by its start, so that "conceded" is "concede". The last is the default."""
    return BeforeValidator(
        lambda value: next(
            (word for word in choices if _text(value).lower().startswith(word[:4])), choices[-1]
        )
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _objects(key: str) -> BeforeValidator:
    """Accept a bare string wherever an object would have held it under this key."""
    return BeforeValidator(
        lambda value: [
            item if isinstance(item, dict | Record) else {key: item} for item in _listed(value)
        ]
    )


def _marks(value: Any) -> Any:
    if isinstance(value, dict):
        return [label for label, same in value.items() if same is True]
    return [EVERY_ANSWER] * value if isinstance(value, bool) else value


def _rulings(value: Any) -> list[Any]:
    """A list of rulings, or a mapping from each item's id to its ruling."""
    if isinstance(value, dict) and all(map(_ITEM.search, value)):
        value = [
            {"id": item, **(said if isinstance(said, dict) else {"decision": said})}
            for item, said in value.items()
        ]
    return [each if isinstance(each, Ruling) else _ruling(each) for each in _listed(value)]


def _ruling(value: Any) -> dict[str, str]:
    """A decision that is not plainly one of ours is kept as words, and decides nothing."""
    if not isinstance(value, dict):
        item, _, said = _text(value).partition(":")
        value = {"id": item, "decision": said}
    ruling = {
        key: next((_text(value[name]) for name in names if value.get(name)), "")
        for key, names in _RULING_KEYS.items()
    }
    if item_id := _ITEM.search(ruling["id"]):
        ruling["id"] = item_id[0]
    if plain := _DECISION.match(ruling["decision"]):
        ruling["reason"] = ruling["reason"] or ruling["decision"][plain.end() :].strip()
        ruling["decision"] = f"{plain['verb']}ed" if plain["verb"] else plain["word"]
    elif " " in ruling["decision"] and not ruling["reason"]:
        ruling["decision"], ruling["reason"] = "unresolved", ruling["decision"]
    return ruling


def _check(value: Any) -> Any:
    if isinstance(value, Check):
        return value
    value = {"code": value} if isinstance(value, str) else value
    return value if isinstance(value, dict) and _text(value.get("code")) else None


def _language(value: Any) -> str:
    return "shell" if _text(value).lower() in ("shell", "sh", "bash") else "python"


def _line(value: Any) -> int | None:
    number = re.search(r"\d{1,9}", _text(value))
    return int(number[0]) if number else None


def _severity(value: Any) -> Severity:
    """A word that we do not know must not let a finding slip under the gate."""
    word = _text(value).lower()
    return next((level for level, starts in _SEVERITIES.items() if word.startswith(starts)), "high")


Text = Annotated[str, BeforeValidator(_text)]
Line = Annotated[int | None, BeforeValidator(_line)]
MaybeText = Annotated[str | None, BeforeValidator(lambda v: None if v is None else _text(v))]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
ShortAnswer = Annotated[str | None, BeforeValidator(_answer)]
Fraction = Annotated[float | None, BeforeValidator(_fraction)]
YesNo = Annotated[bool | None, BeforeValidator(lambda v: v if isinstance(v, bool) else None)]


class Check(Record):
    language: Annotated[Literal["python", "shell"], BeforeValidator(_language)] = "python"
    code: Text
    expect: MaybeText = None
    prints_answer: YesNo = None


MaybeCheck = Annotated[Check | None, BeforeValidator(_check)]


class Claim(Record):
    text: Text = ""
    kind: Annotated[Literal["fact", "speculation"], _one_of("fact", "speculation")] = "speculation"
    confidence: Fraction = None
    falsifier: Text = ""
    basis: Text = ""  # a passage of the material
    source: Text = ""  # anything outside the material that the claim leans on
    check: MaybeCheck = None


class Finding(Record):
    file: Text = ""
    line: Line = None
    quote: Text = ""
    severity: Annotated[Severity, BeforeValidator(_severity)] = "high"
    problem: Text = ""
    fix: Text = ""
    basis: Text = ""  # a passage that shows what was intended
    check: MaybeCheck = None


class Answer(Record):
    position: Text
    answer: ShortAnswer = None
    claims: Annotated[list[Claim], _objects("text")] = []


class Review(Answer):
    position: Text = ""
    findings: Annotated[list[Finding], _objects("problem")]


class Lookup(Record):
    read: Text = ""
    first_line: Line = None
    last_line: Line = None
    search: Text = ""


class Lookups(Record):
    """Sent in place of a round's reply, to see more of the material first."""

    lookups: Annotated[list[Lookup], _objects("read")]


class Triage(Record):
    stakes: Annotated[Literal["low", "medium", "high"], _one_of("low", "medium", "high")]
    contested: YesNo = None
    checkable: YesNo = None


class Attack(Record):
    target: Text = ""
    quote: Text = ""
    kind: Text = ""
    reason: Text = ""
    outcome: Annotated[
        Literal["refuted", "held", "doubted"], _one_of("refuted", "held", "doubted")
    ] = "doubted"
    basis: Text = ""
    intended: YesNo = None  # in a review: the behaviour is real, but the author meant it
    check: MaybeCheck = None


class Response(Record):
    attack: Text = ""
    stance: Annotated[Literal["concede", "defend"], _one_of("concede", "defend")] = "defend"
    reason: Text = ""
    check: MaybeCheck = None


class Final(Record):
    position: Text
    answer: ShortAnswer = None
    responses: Annotated[list[Response], _objects("reason")] = []
    adopts: Text = ""  # the answer whose conclusion the seat now takes for its own
    uncertainties: Texts = []
    confidence: Fraction = None
    falsifier: Text = ""


class Defence(Final):
    """In a review, the findings are the position."""

    position: Text = ""
    responses: Annotated[list[Response], _objects("reason")]


class Critique(Record):
    attacks: Annotated[list[Attack], _objects("reason")]
    same_conclusion: Annotated[Texts | None, BeforeValidator(_marks)] = None
    findings: Annotated[list[Finding], _objects("problem")] = []  # what every review missed


class QuickCritique(Critique, Final):
    position: Text = ""


class Repairs(Record):
    checks: Annotated[list[MaybeCheck], BeforeValidator(_listed)]


class Statement(Record):
    text: Text = ""
    ids: Texts = []
    argument: Text = ""


class Ruling(Record):
    id: Text = ""
    decision: Text = ""
    reason: Text = ""
    would_resolve: Text = ""


Statements = Annotated[list[Statement], _objects("text")]


class Synthesis(Record):
    conclusion: Statements
    agreements: Statements = []
    rulings: Annotated[list[Ruling], BeforeValidator(_rulings)] = []
    would_change: Statements = []
    facilitator_view: Texts = []
