"""What a report says, and in what order. Writers decide only how it looks."""

from collections.abc import Sequence
from dataclasses import replace

from advpanel.report import debate, panel
from advpanel.report.blocks import Block, Code, Item, Outline, Tone, optional
from advpanel.report.plain import shorten
from advpanel.report.words import aside, evidence, listed, say
from advpanel.result import Result

# What the abridged report keeps of one statement, one listing, and the list of falsifiers.
BRIEF_CHARACTERS = 240
BRIEF_LINES = 8
BRIEF_CHANGES = 2

TONES: dict[str, Tone] = {
    "high": "good",
    "upheld": "good",
    "medium": "plain",
    "refuted": "bad",
    "failed": "bad",
}


def outline(result: Result, *, full: bool) -> Outline:
    lead = [_answer(result), _confidence(result), panel.seats(result, full), *_challenge(result)]
    checks, conflicts = debate.checks(result, full), debate.conflicts(result, full)
    findings = [checks, conflicts, debate.agreements(result, full), debate.minority(result)]
    findings.append(_would_change(result, full))
    warnings = [_flags(result), _statements("notices", result.notices, "warning")]
    record = [_facilitator(result), debate.positions(result, full), debate.audit(result, full)]
    if full:
        lead.append(_question(result.question))
        record.append(panel.usage_by_seat(result))
    else:
        # The lead and the warnings stay whole: a remedy tends to come last in its sentence.
        findings, record = [_abridge(s) for s in findings], [_abridge(s) for s in record]
    sections = [s for s in (*lead, *findings, *warnings, *record) if s.text or s.blocks]
    return Outline(_alert(result), sections, _footer(result, full))


def _alert(result: Result) -> Item | None:
    if result.status == "complete":
        return None
    resume = [Item(say("resume"), f"advpanel resume {result.id}")]
    return Item(
        say(f"status.{result.status}"),
        result.status_reason or "",
        resume if result.status == "incomplete" else (),
        TONES.get(result.status, "warning"),
    )


def _answer(result: Result) -> Item:
    answer = result.answer or ""
    conclusion = optional("", result.conclusion, unless=[answer, result.status_reason])
    if result.status not in ("complete", "degraded"):
        return Item(say(f"answer.{result.status}"), answer, conclusion)
    if result.confidence.level == "unresolved":
        leading = optional(say("answer.leading"), answer)
        return Item(say("answer.unresolved"), say("answer.disputed"), leading + conclusion)
    return Item(say("answer"), answer, conclusion)


def _confidence(result: Result) -> Item:
    confidence = result.confidence
    basis = optional("", confidence.basis, unless=[result.status_reason, result.conclusion])
    if confidence.level is None or result.status in ("single", "failed"):
        return Item(say("confidence"), say("level.none"), basis, "warning")
    provisional = result.status == "incomplete"
    level = aside(
        say(f"level.{confidence.level}"),
        say("level.provisional") if provisional else None,
        None if confidence.calibrated else say("level.uncalibrated"),
    )
    tone = "warning" if provisional else TONES.get(confidence.level, "warning")
    return Item(say("confidence"), level, basis, tone)


def _challenge(result: Result) -> list[Item]:
    if (challenge := result.challenge) is None:
        return []
    outcome = aside(say(f"challenge.{challenge.state}"), evidence(challenge.evidence))
    submitted = Item(say("challenge.text", label=challenge.label), challenge.text)
    blocks = [submitted, *optional(say("why"), challenge.reason)]
    return [Item(say("challenge"), outcome, blocks, TONES.get(challenge.state, "warning"))]


def _question(question: str) -> Item:
    if "\n" in question.strip():
        return Item(say("question"), blocks=[Code(question)])
    return Item(say("question"), question)


def _would_change(result: Result, full: bool) -> Item:
    said = {conflict.would_resolve for conflict in result.conflicts}
    changes = [text for text in dict.fromkeys(result.confidence.would_change) if text not in said]
    if not full and len(changes) > BRIEF_CHANGES + 1:
        changes[BRIEF_CHANGES:] = [say("more", count=len(changes) - BRIEF_CHANGES)]
    return _statements("would_change", changes)


def _flags(result: Result) -> Item:
    seats: dict[tuple[str, str], list[str]] = {}
    for flag in result.flags:
        seats.setdefault((flag.kind, flag.detail), []).append(flag.seat)
    items = [
        Item(aside(say(f"flag.{kind}"), listed(labels)), detail)
        for (kind, detail), labels in seats.items()
    ]
    return Item(say("flags"), blocks=items, tone="warning")


def _facilitator(result: Result) -> Item:
    section = _statements("facilitator", result.facilitator_view)
    return replace(section, label=aside(section.label, say("facilitator.caveat")))


def _statements(heading: str, texts: Sequence[str], tone: Tone = "plain") -> Item:
    return Item(say(heading), blocks=[Item("", text) for text in dict.fromkeys(texts)], tone=tone)


def _footer(result: Result, full: bool) -> list[Item]:
    run = say("run", id=result.id)
    if full:
        return [Item(run, result.created)]
    command = f"advpanel show {result.id} --full"
    return [Item(run, panel.total(result)), Item(say("run.full"), command)]


def _abridge(item: Item) -> Item:
    """Shorten long statements and listings, visibly. No item is dropped."""
    blocks: list[Block] = [
        _abridge(block) if isinstance(block, Item) else _abridge_code(block)
        for block in item.blocks
    ]
    return replace(item, text=shorten(item.text, BRIEF_CHARACTERS), blocks=blocks)


def _abridge_code(code: Code) -> Code:
    lines = [shorten(line, BRIEF_CHARACTERS) for line in code.text.strip("\n").split("\n")]
    if len(lines) > BRIEF_LINES + 1:
        end = BRIEF_LINES // 2
        lines[end:-end] = [say("more_lines", count=len(lines) - 2 * end)]
    return replace(code, text="\n".join(lines))
