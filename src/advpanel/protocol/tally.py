"""The vote: which answers are one position, what each weighs, and which one leads."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from advpanel.evidence.quotes import is_quoted
from advpanel.language import tr
from advpanel.protocol.answers import is_value, same_answer
from advpanel.protocol.audit import audit, ruling_on
from advpanel.protocol.grounds import label_in
from advpanel.protocol.ledger import CONFLICT, Answer, Check, Ledger
from advpanel.result import AuditEntry

# Models of one family make the same mistakes, so each after the first counts for this much.
_KIN_WEIGHT = 0.5


@dataclass
class Camp:
    """One conclusion, and the seats that end on it."""

    answer: str | None
    position: str
    seats: list[str] = field(default_factory=list)
    blind: list[str] = field(default_factory=list)  # the seats that began on it
    programs: list[Check] = field(default_factory=list)  # seats' own programs that arrive at it
    by_marks: bool = False  # its seats call their conclusions the same; code could not tell
    state: Literal["standing", "refuted", "overruled", "same", "uncompared"] = "standing"
    why: str = ""


@dataclass(frozen=True)
class Tally:
    camps: list[Camp]  # the leader first
    audit: list[AuditEntry]
    decision: Literal["none", "unruled", "undecided", "ruled"]  # the judges' part in it

    @property
    def leader(self) -> Camp:
        return self.camps[0]

    @property
    def rivals(self) -> list[Camp]:
        return [camp for camp in self.camps[1:] if camp.state == "standing"]


def tally(ledger: Ledger) -> Tally:
    entries = audit(ledger)
    camps = _after_concessions(_blind_camps(ledger), ledger)
    for camp in camps:
        camp.programs = [check for check in ledger.checks if _arrives_at(check, camp)]
    _apply_evidence(camps, entries, ledger)
    # A seat's own program is no second opinion on that seat's answer.
    camps.sort(
        key=lambda camp: (
            camp.state != "standing",
            -weight(camp.seats, ledger),
            camp.answer is None,
            -len({check.author for check in camp.programs} - set(camp.seats)),
            not _follows_from_its_reasons(camp),
        )
    )
    for camp in camps[1:]:
        if camp.state == "standing" and not _differ(camps[0], camp, ledger):
            camp.state, camp.why = (
                "uncompared",
                tr("No seat said whether it is the same conclusion."),
            )
    return _apply_rulings(Tally(camps, entries, "none"), ledger)


def weight(labels: Iterable[str], ledger: Ledger) -> float:
    kin = Counter(ledger.seats[label].identity.family for label in labels)
    return sum(1 + _KIN_WEIGHT * (count - 1) for count in kin.values())


def families(labels: Iterable[str], ledger: Ledger) -> int:
    """An unknown family is not assumed to be a different one."""
    return len({ledger.seats[label].identity.family for label in labels} - {None}) or 1


def _blind_camps(ledger: Ledger) -> list[Camp]:
    camps: list[Camp] = []
    for answer in ledger.answers.values():
        camp = next((c for c in camps if _same_short(c.answer, answer.answer, ledger)), None)
        if camp is None:
            camp = next((c for c in camps if _marked_same(answer, c, ledger)), None)
            if camp:
                camp.by_marks = True
        if camp is None:
            camps.append(camp := Camp(answer.answer, answer.position))
        camp.blind.append(answer.label)
        camp.seats.append(answer.label)
    return camps


def _after_concessions(camps: list[Camp], ledger: Ledger) -> list[Camp]:
    homes = {label: camp for camp in camps for label in camp.blind}
    for label, final in ledger.finals.items():
        if final.change != "conceded":
            continue
        homes[label].seats.remove(label)
        camp = next((c for c in camps if _same_short(c.answer, final.answer, ledger)), None)
        camp = camp or homes.get(final.adopts or "")
        if camp is None:
            camps.append(camp := Camp(final.answer, final.position))
        camp.seats.append(label)
    for camp in camps:
        # An open position may be refined without being given up.
        kept = [ledger.finals[s] for s in camp.seats[:1] if s in ledger.finals]
        if kept and kept[0].change == "kept" and camp.answer is None:
            camp.position = kept[0].position
    return [camp for camp in camps if camp.seats or _is_true(camp.answer, ledger)]


def _apply_evidence(camps: list[Camp], entries: list[AuditEntry], ledger: Ledger) -> None:
    if truth := ledger.truth:
        if not any(_is_true(camp.answer, ledger) for camp in camps):
            camps.append(Camp(truth.text, truth.text))
        for camp in camps:
            if _is_true(camp.answer, ledger):
                camp.answer = truth.text
            elif camp.answer is None:
                camp.state, camp.why = "uncompared", tr("It gave no short answer to compare.")
            else:
                camp.state, camp.why = "refuted", ledger.how_settled
        return
    central = {attack.id for attack in ledger.attacks if attack.central}
    for camp in camps:
        for entry in entries:
            proven = (entry.state, entry.evidence, entry.claimed) == (
                "accepted",
                "direct",
                "refuted",
            )
            if proven and entry.id in central and entry.target in camp.blind:
                camp.state, camp.why = "refuted", entry.why


def _apply_rulings(count: Tally, ledger: Ledger) -> Tally:
    if not count.rivals:
        return count
    rulings = ruling_on(CONFLICT, ledger)
    if not rulings:
        return replace(count, decision="unruled")
    sides = [count.leader, *count.rivals]
    chosen = {_side_chosen(ruling.decision, sides) for ruling in rulings}
    choice = chosen.pop() if len(chosen) == 1 and len(rulings) >= ledger.judges_needed else None
    if choice == "same" and not all(camp.answer and is_value(camp.answer) for camp in sides):
        for camp in count.rivals:
            camp.state, camp.why = "same", rulings[0].reason
        return replace(count, decision="ruled")
    # Argument can break a tie or confirm a lead. Only evidence or a concession moves the vote.
    top = weight(count.leader.seats, ledger)
    if not isinstance(choice, int) or weight(sides[choice].seats, ledger) < top:
        return replace(count, decision="undecided")
    winner = sides.pop(choice)
    for camp in sides:
        camp.state, camp.why = "overruled", rulings[0].reason
    camps = sorted(count.camps, key=lambda camp: camp is not winner)
    return replace(count, camps=camps, decision="ruled")


def _side_chosen(decision: str, sides: list[Camp]) -> int | str | None:
    word = label_in(decision)
    if word == "SAME":
        return "same"
    return next((at for at, camp in enumerate(sides) if word in camp.seats), None)


def _same_short(one: str | None, other: str | None, ledger: Ledger) -> bool:
    if one is None or other is None:
        return False
    right = _is_true(one, ledger), _is_true(other, ledger)
    return all(right) if any(right) else same_answer(one, other)


def _is_true(answer: str | None, ledger: Ledger) -> bool:
    return answer is not None and ledger.truth is not None and ledger.truth.matches(answer)


def _marked_same(answer: Answer, camp: Camp, ledger: Ledger) -> bool:
    """Words for one position may differ. Values may not, whatever the seats say."""
    if answer.answer and camp.answer and (is_value(answer.answer) or is_value(camp.answer)):
        return False
    marks = ledger.same_conclusion
    return all(
        other in marks.get(answer.label, ()) and answer.label in marks.get(other, ())
        for other in camp.blind
    )


def _differ(one: Camp, other: Camp, ledger: Ledger) -> bool:
    if one.answer is not None and other.answer is not None:
        return True
    both = {*one.seats, *other.seats}
    return bool(both & ledger.same_conclusion.keys()) or any(
        attack.central and attack.outcome == "refuted" and {attack.critic, attack.target} <= both
        for attack in ledger.attacks
    )


def _follows_from_its_reasons(camp: Camp) -> bool:
    """In a dead heat, an answer that its own reasoning never arrives at is the weaker."""
    return camp.answer is None or is_quoted(camp.answer.strip("$"), camp.position)


def _arrives_at(check: Check, camp: Camp) -> bool:
    opinion = check.outcome.opinion
    if opinion is None or camp.answer is None:
        return False
    # Any side check may print True, so it means "yes" only where its author says so.
    if opinion.lower() in ("true", "false") and not is_value(camp.answer):
        return bool(check.proposal.prints_answer) and same_answer(opinion, camp.answer)
    return same_answer(opinion, camp.answer)
