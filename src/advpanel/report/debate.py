"""The sections on what the seats claimed, attacked and checked."""

from collections import Counter
from dataclasses import replace

from advpanel.language import tr
from advpanel.report.blocks import Block, Code, Item, Tone, optional, repeats
from advpanel.report.words import aside, evidence, listed, say
from advpanel.result import AuditEntry, Check, Claim, Conflict, Minority, Position, Result, Side

TONES: dict[str, Tone] = {"reproduced": "good", "refuted": "bad", "untested": "plain"}

# The state that a conflict has where it tells the same story as a minority opinion.
CONFLICT_STATES = {
    "refuted": "settled",
    "overruled": "ruled",
    "unresolved": "unresolved",
    "unruled": "unruled",
}


def checks(result: Result, full: bool) -> Item:
    """Deciding checks first. Abridged, one stands for all that printed the same."""
    deciding = _deciding(result)
    ordered = deciding + [check for check in result.checks if check not in deciding]
    if full:
        return Item(say("checks"), blocks=[_check(check, full) for check in ordered])
    shown: dict[str, Check] = {}
    others = []
    for check in ordered:
        if check not in deciding:
            others.append(aside(check.id, evidence(check.evidence)))
        elif (first := shown.setdefault(check.output, check)) is not check:
            others.append(aside(check.id, say("check.same", id=first.id)))
    if not shown:
        return Item(say("checks"), listed(others))
    items = [_check(check, full) for check in shown.values()]
    return Item(say("checks"), blocks=items + optional(say("check.others"), listed(others)))


def _deciding(result: Result) -> list[Check]:
    cited = {id for conflict in result.conflicts for side in conflict.sides for id in side.checks}
    cited |= {entry.check for entry in result.audit if entry.check and entry.state == "accepted"}
    deciding = [
        check
        for check in result.checks
        if check.evidence not in ("inconclusive", "not_run")
        and (check.evidence == "direct" or check.answer is not None or check.id in cited)
    ]
    return sorted(deciding, key=lambda check: (check.evidence != "direct", check.answer is None))


def _check(check: Check, full: bool) -> Item:
    blocks: list[Block] = [Code(check.code, check.language)]
    output = check.output.rstrip("\n")
    if output.strip():
        blocks += [Item(say("check.output")), Code(output)]
    elif check.evidence != "not_run":
        blocks.append(Item("", say("check.no_output")))
    if full or not check.as_predicted:
        blocks += optional(say("check.expected", author=check.author), check.expect)
    if full:
        blocks += optional(say("check.runtime"), check.runtime)
    label = say("check", id=check.id, evidence=evidence(check.evidence), author=check.author)
    return Item(label, check.why, blocks)


def in_dispute(result: Result) -> bool:
    """Whether the leading answer is shown as one side of a conflict that stands."""
    return result.confidence.level == "unresolved" and any(
        _leads(conflict.sides[0], conflict, result) for conflict in result.conflicts
    )


def _leads(side: Side, conflict: Conflict, result: Result) -> bool:
    stands = conflict.state in ("unresolved", "unruled")
    return stands and side.claim == (result.answer or result.conclusion)


def conflicts(result: Result, full: bool) -> Item:
    items = []
    for conflict in result.conflicts:
        blocks = []
        for side in conflict.sides:
            opinions = [each for each in result.minority if _is_side(each, side, conflict)]
            item = _side(side, conflict, opinions, full)
            if not full and in_dispute(result) and _leads(side, conflict, result):
                item = replace(item, blocks=optional("", result.conclusion, unless=[side.claim]))
            blocks.append(item)
        blocks += optional(say("conflict.would_resolve"), conflict.would_resolve)
        tone: Tone = "plain" if conflict.state in ("settled", "ruled") else "warning"
        label = aside(say(f"conflict.{conflict.state}"), conflict.id if full else None)
        if (item := Item(label, conflict.ruling, blocks, tone)) not in items:
            items.append(item)
    return Item(say("conflicts"), blocks=items)


def _side(side: Side, conflict: Conflict, opinions: list[Minority], full: bool) -> Item:
    standing = say(f"tested.{side.state}")
    if side.state == "untested" and conflict.state == "ruled":
        standing = say("side.preferred" if side is conflict.sides[0] else "side.overruled")
    blocks = []
    if full or side.state != "refuted":
        for opinion in opinions:
            blocks += optional("", opinion.answer, unless=[side.claim, opinion.position])
            blocks += optional("", opinion.position, unless=[side.claim])
            if full or opinion.state != "unresolved":
                blocks += optional(say("why"), opinion.reason, unless=[conflict.ruling])
    label = aside(standing, listed(side.seats), evidence(side.evidence, *side.checks))
    return Item(label, side.claim, blocks, TONES[side.state])


def _is_side(opinion: Minority, side: Side, conflict: Conflict) -> bool:
    return (
        set(opinion.seats) == set(side.seats)
        and side.claim in (opinion.answer, opinion.position)
        and conflict.state == CONFLICT_STATES[opinion.state]
    )


def minority(result: Result) -> Item:
    """The opinions that are not already shown as one side of a conflict."""
    items = []
    for opinion in result.minority:
        if any(_is_side(opinion, side, each) for each in result.conflicts for side in each.sides):
            continue
        text = opinion.answer or opinion.position
        blocks = optional("", opinion.position, unless=[text])
        blocks += optional(say("why"), opinion.reason)
        label = aside(say(f"minority.{opinion.state}"), listed(opinion.seats))
        items.append(Item(label, text, blocks, TONES.get(opinion.state, "warning")))
    return Item(say("minority"), blocks=items)


def agreements(result: Result, full: bool) -> Item:
    """Abridged, one that only repeats the answer is left to the basis of the confidence."""
    items = []
    for each in result.agreements:
        if not full and repeats(each.text, result.answer, result.conclusion):
            continue
        label = aside(say(f"strength.{each.strength}"), listed(each.seats))
        blocks = optional(say(f"agreement.why.{each.strength}"), each.why)
        said = [each.text, result.conclusion]
        blocks += optional(say("agreement.argument"), each.argument, unless=said)
        items.append(Item(label, each.text, blocks if full else ()))
    return Item(say("agreements"), blocks=items)


def positions(result: Result, full: bool) -> Item:
    """Abridged, they appear only where no verdict sums them up."""
    wanted = full or (result.confidence.level is None and result.status != "single")
    items = [_position(position, full) for position in result.positions if wanted]
    return Item(say("positions"), blocks=items)


def _position(position: Position, full: bool) -> Item:
    blind = position.blind_answer or position.blind_position
    blocks = optional("", position.blind_position, unless=[blind])
    if full:
        blocks += [_claim(claim) for claim in position.claims]
    label, final = say(f"position.{position.change}"), position.answer or position.position
    reasoning = optional("", position.position, unless=[final, position.blind_position])
    if final != blind or reasoning:
        blocks.append(Item(label, final, reasoning))
    blocks += [Item(say("position.uncertain"), text) for text in position.uncertainties]
    return Item(say("position.blind", seat=position.seat), blind, blocks)


def _claim(claim: Claim) -> Item:
    grounds = evidence(claim.evidence, claim.check)
    label = aside(say(f"tested.{claim.state}"), say(f"claim.{claim.kind}"), grounds)
    falsifier = Item(say("claim.falsifier"), claim.falsifier or say("claim.no_falsifier"))
    return Item(label, claim.text, [falsifier], TONES[claim.state])


def audit(result: Result, full: bool) -> Item:
    """Abridged, it counts every attack, and shows those that stand and are not told elsewhere."""
    counts = Counter(entry.state for entry in result.audit)
    summary = listed(
        say("audit.count", count=count, state=say(f"attack.{state}"))
        for state, count in counts.items()
    )
    standing = ("accepted", "contested", "unanswered")
    # An accepted attack on a seat that was outvoted or refuted is told under its dissent.
    dissenters = {seat for opinion in result.minority for seat in opinion.seats}
    if result.challenge and result.challenge.state == "refuted":
        dissenters.add(result.challenge.label)
    if full:
        return Item(say("audit"), summary, [_attack(entry, full) for entry in result.audit])
    shown: dict[tuple[str, str], Item] = {}
    for entry in result.audit:
        told = entry.target in dissenters if entry.state == "accepted" else _is_told(entry, result)
        if entry.state in standing and not told:
            shown.setdefault((entry.state, entry.reason), _attack(entry, full))
    return Item(say("audit"), summary, list(shown.values()))


def _is_told(entry: AuditEntry, result: Result) -> bool:
    """Whether an attack is a conflict of its own, or passes between the sides of the dispute."""
    for conflict in result.conflicts:
        sides = {seat: side for side in conflict.sides for seat in side.seats}
        one, other = sides.get(entry.critic), sides.get(entry.target or "")
        across = one and other and one is not other and _leads(conflict.sides[0], conflict, result)
        if across or conflict.id == entry.id:
            return True
    return False


def _attack(entry: AuditEntry, full: bool) -> Item:
    label = say(
        "attack" if entry.target else "attack.no_target",
        id=entry.id,
        state=say(f"attack.{entry.state}"),
        critic=entry.critic,
        target=entry.target,
    )
    if not full:
        return Item(label, entry.reason)
    claimed = say(f"claimed.{entry.claimed}", critic=entry.critic)
    grounds = evidence(entry.evidence, entry.check)
    blocks = [Item(aside(claimed, tr(entry.kind.replace("_", " ")), grounds), entry.reason)]
    if entry.stance:
        stance = say(f"stance.{entry.stance}", seat=entry.target)
        blocks.append(Item(stance, entry.response or ""))
    blocks += optional(say("why"), entry.why, unless=[entry.reason, entry.response])
    return Item(label, say("attack.quote", quote=entry.quote), blocks)
