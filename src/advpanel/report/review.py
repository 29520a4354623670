"""What the report of a review says, and in what order."""

from dataclasses import replace

from advpanel.report import debate, findings, frame, panel
from advpanel.report.abridge import abridge, first_entries
from advpanel.report.blocks import Item, Outline, optional
from advpanel.report.words import aside, listed, say
from advpanel.result import Finding, Result, Review

# What the abridged report keeps of a text that the reader acts on.
CHARACTERS = 1200
LINES = 20


def review_outline(result: Result, review: Review, *, full: bool) -> Outline:
    alert = frame.alert(result)
    lead = [outcome(result, review), Item(say(f"target.{review.kind}"), review.target)]
    lead += [findings.in_detail(each, result, full) for each in result.findings if _is_open(each)]
    lists = [_set_aside(result, "refuted"), _set_aside(result, "unverified")]
    lists += [_dismissed(result, full), _fixed(review), _covered(result, review)]
    limits = [_skipped(review), replace(panel.seats(result, full), folded=not alert)]
    limits += frame.warnings(result)
    record = [frame.facilitator(result)]
    if full:
        record += [debate.checks(result, full), debate.audit(result, full)]
        record.append(panel.usage_by_seat(result, say("usage")))
    else:
        alert = alert and abridge(alert, CHARACTERS)
        lead = [abridge(section, CHARACTERS, LINES) for section in lead]
        lists = [abridge(first_entries(section)) for section in lists]
        limits = [abridge(first_entries(section), CHARACTERS) for section in limits]
        record = [abridge(first_entries(section)) for section in record]
    record = [replace(section, folded=True) for section in record]
    sections = [s for s in (*lead, *lists, *limits, *record) if s.text or s.blocks]
    footer = frame.footer(result, full)
    if any(_is_open(finding) for finding in result.findings):
        footer.insert(0, Item(say("dismiss"), "advpanel dismiss ID"))
    return Outline(alert, sections, footer)


def outcome(result: Result, review: Review) -> Item:
    """Whether the review passed. One that is not whole never gets the words of one that did."""
    count = sum(finding.blocking for finding in result.findings)
    gate = say("gate", severity=say(f"severity.{review.fail_on}")) if review.fail_on else None
    blocking = aside(say(f"blocking.{min(count, 2)}", count=count), gate or say("gate.none"))
    if not is_whole(result):
        so_far = optional(say("outcome.so_far"), blocking) if count else ()
        return Item(say("outcome.open"), say(f"outcome.{result.status}"), so_far, "bad")
    if count:
        return Item(say("outcome.blocked"), blocking, tone="bad")
    return Item(say("outcome.passed"), blocking, tone="good")


def is_whole(result: Result) -> bool:
    """Whether the run's outcome can be relied on."""
    return result.status in ("complete", "degraded") and result.exit_code in (0, 1)


def _is_open(finding: Finding) -> bool:
    return findings.stands(finding) and not finding.dismissed


def _set_aside(result: Result, state: str) -> Item:
    brief = [each for each in result.findings if not (findings.stands(each) or each.dismissed)]
    chosen = [each for each in brief if each.state == state]
    label = aside(say(f"state.{state}"), str(len(chosen)))
    return Item(label, blocks=[findings.in_brief(each) for each in chosen], folded=True)


def _dismissed(result: Result, full: bool) -> Item:
    chosen = [finding for finding in result.findings if finding.dismissed]
    items = [findings.in_brief(finding) for finding in chosen if full]
    return Item(say("findings.dismissed"), _count("findings", len(chosen)), items)


def _fixed(review: Review) -> Item:
    items = [findings.in_brief(finding, why=False) for finding in review.fixed]
    return Item(say("findings.fixed"), blocks=items, tone="good")


def _covered(result: Result, review: Review) -> Item:
    paths = () if result.status == "failed" else review.covered
    parts = say("covered.parts", count=review.parts) if paths and review.parts > 1 else None
    summary = listed([_count("files", len(paths)), parts])
    return Item(say("covered"), summary, [Item("", path) for path in paths], folded=True)


def _skipped(review: Review) -> Item:
    ordered = sorted(review.skipped, key=lambda skipped: not skipped.source)
    items = [
        Item(aside(each.path, say("skipped.source")), each.reason, tone="bad")
        if each.source
        else Item(each.path, each.reason)
        for each in ordered
    ]
    harmless = not any(skipped.source for skipped in ordered)
    return Item(say("skipped"), _count("files", len(items)), items, folded=harmless)


def _count(noun: str, count: int) -> str:
    return say(f"count.{noun}.{min(count, 2)}", count=count) if count else ""
