"""Sorting the facilitator's prose into what rests on the ledger and what is its own view."""

from dataclasses import dataclass

from advpanel.protocol import replies
from advpanel.protocol.grounds import label_in
from advpanel.protocol.ledger import CONFLICT, Ledger
from advpanel.protocol.substance import rests_on
from advpanel.protocol.tally import Tally


@dataclass(frozen=True)
class Facilitation:
    conclusion: tuple[str, ...] = ()
    agreements: tuple[replies.Statement, ...] = ()  # with the agreeing seats as their ids
    would_change: tuple[str, ...] = ()
    view: tuple[str, ...] = ()


def facilitation(count: Tally, ledger: Ledger, question: str) -> Facilitation:
    if not ledger.syntheses:
        return Facilitation()
    first, *_ = ledger.syntheses.values()
    items = _items(ledger)
    own = [text for synthesis in ledger.syntheses.values() for text in synthesis.facilitator_view]

    def cited(statement: replies.Statement) -> list[str]:
        return list(dict.fromkeys(map(label_in, statement.ids)))

    def rests(text: str, ids: list[str]) -> bool:
        sources = [items.get(item) for item in ids or items]
        return all(sources) and rests_on(text, "\n".join([question, *filter(None, sources)]))

    def kept(statement: replies.Statement, *, allowed: bool = True) -> bool:
        keep = allowed and rests(statement.text, cited(statement))
        own.extend([] if keep else [statement.text])
        return keep and bool(statement.text)

    def sharing(statement: replies.Statement) -> list[str]:
        found = [s for s, answer in ledger.answers.items() if rests_on(statement.text, answer.text)]
        return [item for item in cited(statement) or found if item in ledger.answers]

    # Only the side that the tally puts first can give the conclusion.
    leading = {s for camp in count.camps if camp.state == "same" for s in camp.seats}
    leading |= set(count.leader.seats)
    conclusion = [
        statement.text
        for statement in first.conclusion
        if kept(
            statement, allowed=len(leading) == len(ledger.answers) or _takes(statement, leading)
        )
    ]
    agreements = [
        replies.Statement(
            text=statement.text,
            ids=seats,
            argument=statement.argument if rests(statement.argument, seats) else "",
        )
        for statement in first.agreements
        for seats in [sharing(statement)]
        if kept(statement, allowed=len(seats) > 1)
    ]
    would_change = [statement.text for statement in first.would_change if kept(statement)]
    view = dict.fromkeys(filter(None, own))
    return Facilitation(tuple(conclusion), tuple(agreements), tuple(would_change), tuple(view))


def _takes(statement: replies.Statement, side: set[str]) -> bool:
    return bool(side & set(map(label_in, statement.ids)))


def _items(ledger: Ledger) -> dict[str, str]:
    """The words behind each id."""
    items = {label: answer.text for label, answer in ledger.on_the_table.items()}
    for label, final in ledger.finals.items():
        items[label] += "\n".join(["", final.position, final.falsifier or "", *final.uncertainties])
    for attack in filter(lambda attack: attack.target, ledger.attacks):
        response = ledger.responses.get(attack.id)
        items[attack.id] = f"{attack.quote}\n{attack.reason}\n{response.reason if response else ''}"
    for check in ledger.checks:
        items[check.id] = f"{check.proposal.code}\n{check.outcome.output}"
    return items | {CONFLICT: "\n".join(items[label] for label in ledger.answers)}
