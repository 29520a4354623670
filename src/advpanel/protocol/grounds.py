"""Whether a critique made an attempt, and whether a change of mind has grounds."""

import re
from collections.abc import Sequence

from advpanel.evidence.quotes import is_quoted, normalise
from advpanel.protocol import replies
from advpanel.protocol.answers import is_value, same_answer
from advpanel.protocol.ledger import Answer, Attack, Finding, Ledger
from advpanel.protocol.substance import is_specific, rests_on, terms

# Fewer words than this could be a paraphrase of anything.
_FEWEST_TERMS = 3


def targets(attack: replies.Attack, answers: Sequence[Answer]) -> list[Answer]:
    """The quote locates the claim. A label only chooses among answers that all hold it."""
    quoted = [answer for answer in answers if is_quoted(attack.quote, answer.text)]
    if named := [answer for answer in quoted if _named(attack, answer.findings)]:
        return named
    return [answer for answer in quoted if answer.label == label_in(attack.target)] or quoted


def finding_under(attack: replies.Attack, answer: Answer) -> Finding | None:
    quoted = [finding for finding in answer.findings if is_quoted(attack.quote, finding.text)]
    return next(iter(_named(attack, quoted) or quoted), None)


def _named(attack: replies.Attack, findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.id in _ids(attack.target)]


def label_in(text: str) -> str:
    return re.sub("^(ANSWER|RESPUESTA|CÂU TRẢ LỜI|ОТВЕТ|उत्तर|回答|答案)", "", text.upper()).strip(
        " ."
    )


def is_attempt(attack: replies.Attack) -> bool:
    """To say that a claim held, a critic must show what it tried."""
    if attack.check:
        return True
    if attack.outcome != "held":
        return bool(attack.reason)
    adds = terms(attack.reason) - terms(attack.quote)
    return bool(attack.kind and adds) and is_specific(attack.reason, attack.quote)


def is_central(quote: str, answer: Answer) -> bool:
    if answer.answer is not None and (quote == answer.headline or is_quoted(answer.answer, quote)):
        return True
    most_of_it = 2 * len(normalise(quote)) >= len(normalise(answer.position))
    return most_of_it and is_quoted(quote, answer.position)


def answered(response: replies.Response, attacks: Sequence[Attack]) -> list[Attack]:
    """The attacks that a response names, by id, by the id of their check, or by their words."""
    ids = _ids(response.attack)
    if named := [a for a in attacks if ids & {a.id, a.finding, a.check and a.check.id}]:
        return named
    words = response.attack
    if quoted := [a for a in attacks if is_quoted(words, f"{a.quote}\n{a.reason}")]:
        return quoted if terms(words) else []
    retold = [a for a in attacks if _retells(words, f"{a.kind}\n{a.quote}\n{a.reason}")]
    return retold if len(retold) == 1 else []


def adopted(final: replies.Final, blind: Answer, ledger: Ledger) -> str:
    """The answer that a seat says it now takes or, where it does not say, the one it retells."""
    if "adopts" in final.model_fields_set or rests_on(final.position, blind.text):
        return label_in(final.adopts)
    retold = (a.label for a in ledger.answers.values() if _retells(final.position, a.text))
    return next(retold, "")


def _retells(words: str, source: str) -> bool:
    return len(terms(words) & terms(source)) >= _FEWEST_TERMS and rests_on(words, source)


def reverses(final: replies.Final, blind: Answer, ledger: Ledger) -> bool:
    if final.answer is None or blind.answer is None:
        allies = {blind.label, *ledger.same_conclusion.get(blind.label, ())}
        return adopted(final, blind, ledger) in ledger.answers.keys() - allies
    if same_answer(final.answer, blind.answer):
        return False
    others = [a.answer for a in ledger.on_the_table.values() if a is not blind and a.answer]
    reworded = not is_value(blind.answer) and is_quoted(blind.answer, final.answer)
    return not reworded or any(same_answer(final.answer, other) for other in others)


def is_grounded(
    final: replies.Final, attacks: Sequence[Attack], shown: Sequence[Answer], ledger: Ledger
) -> bool:
    """`shown` holds the answers whose words may be cited, where no attack has been seen yet."""
    checks = {check.id for check in ledger.checks if check.outcome.evidence != "inconclusive"}
    return any(
        answered(response, attacks)
        or _ids(response.attack) & checks
        or any(terms(response.attack) and is_quoted(response.attack, a.text) for a in shown)
        for response in final.responses
        if response.stance == "concede" and response.reason
    )


def _ids(text: str) -> set[str]:
    return set(re.findall(r"(?<![A-Z0-9])[KCF]\d+", text.upper()))
