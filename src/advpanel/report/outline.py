"""What the report of a question says, and in what order. Writers decide only how it looks."""

from advpanel.report import debate, frame, panel
from advpanel.report.abridge import abridge
from advpanel.report.blocks import Code, Item, Outline, Tone, optional
from advpanel.report.words import aside, evidence, say
from advpanel.result import Result

# How many falsifiers the abridged report keeps.
BRIEF_CHANGES = 2
LEAD_CHARACTERS = 2000

TONES: dict[str, Tone] = {
    "high": "good",
    "upheld": "good",
    "medium": "plain",
    "refuted": "bad",
}


def outline(result: Result, *, full: bool) -> Outline:
    lead = [
        _answer(result, full),
        _confidence(result),
        panel.seats(result, full),
        *_challenge(result),
    ]
    checks, conflicts = debate.checks(result, full), debate.conflicts(result, full)
    findings = [checks, conflicts, debate.agreements(result, full), debate.minority(result)]
    findings.append(_would_change(result, full))
    warnings = frame.warnings(result)
    record = [frame.facilitator(result), debate.positions(result, full), debate.audit(result, full)]
    if full:
        lead.append(_question(result.question))
        record.append(panel.usage_by_seat(result, say("usage")))
    else:
        # A remedy tends to come last in its sentence, so the lead and warnings get more room.
        lead, warnings = ([abridge(s, LEAD_CHARACTERS) for s in part] for part in (lead, warnings))
        findings, record = [abridge(s) for s in findings], [abridge(s) for s in record]
    sections = [s for s in (*lead, *findings, *warnings, *record) if s.text or s.blocks]
    return Outline(frame.alert(result), sections, frame.footer(result, full))


def _answer(result: Result, full: bool) -> Item:
    answer = result.answer or ""
    conclusion = optional("", result.conclusion, unless=[answer, result.status_reason])
    if result.status not in ("complete", "degraded"):
        return Item(say(f"answer.{result.status}"), answer, conclusion)
    if result.confidence.level == "unresolved":
        leading = optional(say("answer.leading"), answer)
        if debate.in_dispute(result) and not full:
            conclusion = []  # each side has its say under the conflict, and neither has it twice
        elif debate.in_dispute(result) and not answer:
            leading, conclusion = optional(say("answer.leading"), result.conclusion), []
        return Item(say("answer.unresolved"), say("answer.disputed"), leading + conclusion)
    return Item(say("answer"), answer, conclusion)


def _confidence(result: Result) -> Item:
    if result.status == "failed":
        return Item(say("confidence"))
    confidence = result.confidence
    basis = optional("", confidence.basis, unless=[result.status_reason, result.conclusion])
    if confidence.level is None or result.status == "single":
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
    if not full and any(said) and debate.in_dispute(result):
        changes = []
    if not full and len(changes) > BRIEF_CHANGES + 1:
        changes[BRIEF_CHANGES:] = [say("more", count=len(changes) - BRIEF_CHANGES)]
    return frame.statements("would_change", changes)
