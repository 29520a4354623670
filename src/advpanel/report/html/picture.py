"""The debate at a glance: a lane for each answer or finding, running across the rounds."""

from collections.abc import Sequence
from dataclasses import dataclass

from advpanel.language import tr
from advpanel.report import debate, findings, outline
from advpanel.report.blocks import Item, Tone, optional, repeats
from advpanel.report.plain import shorten
from advpanel.report.words import aside, evidence, listed, say
from advpanel.result import AuditEntry, Challenge, Finding, Position, Result, Seat

# The sections further down have every text whole.
CHARACTERS = 160
OPEN_LANES = 8

ATTACK_TONES: dict[str, Tone] = {
    "accepted": "bad",
    "rejected": "good",
    "held": "good",
    "contested": "warning",
    "unanswered": "warning",
    "misquoted": "plain",
}


@dataclass(frozen=True)
class Lane:
    seats: Sequence[str]
    caption: str
    cells: tuple[Sequence[Item], Sequence[Item], Sequence[Item]]  # one for each round


@dataclass(frozen=True)
class Picture:
    rounds: Sequence[str]
    lanes: Sequence[Lane]

    @property
    def folded(self) -> bool:
        return len(self.lanes) > OPEN_LANES


def picture(result: Result) -> Picture:
    if result.review:
        rounds = ("picture.raised", "round.critique", "picture.outcome")
        lanes = [_finding(each, result) for each in result.findings if not each.dismissed]
    else:
        rounds = ("round.answer", "round.critique", "round.final")
        positions = sorted(result.positions, key=lambda position: position.seat)
        lanes = [_position(each, result) for each in positions]
        lanes += [_challenge(result.challenge, result)] if result.challenge else []
    return Picture([say(key) for key in rounds], lanes)


def _position(position: Position, result: Result) -> Lane:
    blind = position.blind_answer or position.blind_position
    start = [Item("", _short(blind))]
    start += [
        Item(aside(say(f"tested.{c.state}"), c.check), _short(c.text), tone=debate.TONES[c.state])
        for c in position.claims
        if c.state != "untested" or not repeats(c.text, blind)
    ]
    attacks = [entry for entry in result.audit if entry.target == position.seat]
    seat = next((seat for seat in result.panel.seats if seat.label == position.seat), None)
    caption = listed([_model(seat), seat.method and tr(seat.method)]) if seat else ""
    end = _ending(position, attacks, result)
    return Lane([position.seat], caption, (start, [_attack(each) for each in attacks], end))


def _model(seat: Seat) -> str:
    if seat.served is None:
        return aside(seat.requested, say("seat.unconfirmed"))
    return seat.served.rpartition("/")[2]


def _ending(position: Position, attacks: Sequence[AuditEntry], result: Result) -> list[Item]:
    final = _short(position.answer or position.position)
    if position.change == "kept":
        items = [Item(say("picture.kept"), final)]
    else:
        items = [Item(say(f"position.{position.change}"), final, tone="warning")]
    for entry in attacks:
        if entry.stance == "concede":
            items += optional(aside(say("why"), entry.id), _short(entry.response or ""))
    for opinion in result.minority:
        if position.seat in opinion.seats:
            tone = debate.TONES.get(opinion.state, "warning")
            items.append(Item(say(f"minority.{opinion.state}"), _short(opinion.reason), tone=tone))
    return items


def _challenge(challenge: Challenge, result: Result) -> Lane:
    attacks = [_attack(entry) for entry in result.audit if entry.target == challenge.label]
    tone = outline.TONES.get(challenge.state, "warning")
    end = Item(say(f"challenge.{challenge.state}"), _short(challenge.reason), tone=tone)
    start = Item(say("challenge.text", label=challenge.label), _short(challenge.text))
    return Lane([challenge.label], say("challenge"), ([start], attacks, [end]))


def _finding(finding: Finding, result: Result) -> Lane:
    start = Item(aside(say(f"severity.{finding.severity}"), finding.id), _short(finding.problem))
    # For a finding, to withstand an attack is no good news, so the words carry no tone.
    attacks = [
        Item(_attack(entry).label, _short(entry.reason))
        for entry in result.audit
        if entry.id in finding.attacks
    ]
    tone: Tone = "bad" if finding.blocking else "warning" if findings.stands(finding) else "plain"
    state = aside(say(f"state.{finding.state}"), say("finding.blocking") * finding.blocking)
    end = Item(state, _short(finding.why), tone=tone)
    return Lane(sorted(finding.seats), findings.place(finding), ([start], attacks, [end]))


def _attack(entry: AuditEntry) -> Item:
    label = aside(
        say(f"picture.{entry.state}"),
        say("picture.attack", id=entry.id, critic=entry.critic),
        entry.check and evidence(entry.evidence, entry.check),
    )
    quote = say("attack.quote", quote=_short(entry.quote))
    return Item(label, quote, optional("", _short(entry.reason)), ATTACK_TONES[entry.state])


def _short(text: str) -> str:
    return shorten(text.strip(), CHARACTERS)
