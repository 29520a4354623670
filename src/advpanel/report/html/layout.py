"""Places the sections of the full outline on a page. It adds no statement of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from advpanel.report import debate, findings
from advpanel.report.blocks import Code, Item, Outline
from advpanel.report.html.diffs import Line, excerpt, numbered, shows
from advpanel.report.html.picture import Picture, picture
from advpanel.report.outline import outline
from advpanel.report.plain import shorten
from advpanel.report.review import review_outline
from advpanel.report.words import aside, say
from advpanel.result import Exchange, Finding, Result, Review

TITLE_CHARACTERS = 200
# A longer question is folded, so that the answer stays on the first screen.
OPEN_LINES, OPEN_CHARACTERS = 8, 500

_STYLED = ("checks", "conflicts", "audit", "positions", "panel", "confidence")
_FOLDED = ("positions", "audit", "usage")


@dataclass(frozen=True)
class Section:
    item: Item
    kind: str = "plain"
    lines: Sequence[Line] = ()  # the part of the diff that a finding sits on


@dataclass(frozen=True)
class Page:
    result: Result
    outline: Outline
    title: str
    preface: Item | None  # the rest of a question that is longer than the title
    lead: Sequence[Section]
    sections: Sequence[Section]
    diffs: dict[str, list[Line]]

    @cached_property
    def picture(self) -> Picture:
        return picture(self.result)

    @cached_property
    def transcript(self) -> list[Item]:
        return [_exchange(exchange) for exchange in self.result.transcript]

    @cached_property
    def anchors(self) -> dict[str, str]:
        """The id of each check, attack and finding, by the label of the item that tells it."""
        result = self.result
        anchors = {
            item.label: self._ids.split(item.label)[1]
            for section in (debate.checks(result, True), debate.audit(result, True))
            for item in section.blocks
            if isinstance(item, Item)
        }
        for finding in result.findings:
            anchors[findings.in_detail(finding, result, True).label] = finding.id
            anchors[findings.in_brief(finding).label] = finding.id
        return anchors

    @cached_property
    def findings_at(self) -> dict[tuple[str, int | None], list[Finding]]:
        places: dict[tuple[str, int | None], list[Finding]] = {}
        for finding in self.result.findings:
            if finding.line is not None and not finding.dismissed:
                places.setdefault((finding.file, finding.line), []).append(finding)
        return places

    def split(self, text: str) -> list[str]:
        """The text in pieces, of which every second one is an id to link to."""
        return self._ids.split(text)

    @cached_property
    def _ids(self) -> re.Pattern[str]:
        named = (self.result.checks, self.result.audit, self.result.findings)
        ids = "|".join(re.escape(each.id) for records in named for each in records)
        return re.compile(rf"\b({ids or '(?!)'})\b", re.ASCII)


def lay_out(result: Result) -> Page:
    return _review(result, result.review) if result.review else _question(result)


def _question(result: Result) -> Page:
    whole = outline(result, full=True)
    sections = [_section(item) for item in whole.sections]
    at = [item.label for item in whole.sections].index(say("question"))
    first, _, rest = result.question.strip().partition("\n")
    title = shorten(first, TITLE_CHARACTERS)
    rest = rest.strip("\n") if title == first else result.question
    long = rest.count("\n") >= OPEN_LINES or len(rest) > OPEN_CHARACTERS
    preface = Item(say("page.question") * long, blocks=[Code(rest)], folded=long) if rest else None
    return Page(result, whole, title, preface, sections[:at], sections[at + 1 :], {})


def _review(result: Result, review: Review) -> Page:
    whole = review_outline(result, review, full=True)
    changed = review.kind == "change"
    diffs = {path: numbered(diff, changed=changed) for path, diff in review.diffs.items()}
    told = {findings.in_detail(each, result, True).label: each for each in result.findings}
    outcome, *sections = [
        _finding(item, told[item.label], diffs) if item.label in told else _section(item)
        for item in whole.sections
        if item.label != say(f"target.{review.kind}")
    ]
    lead = [outcome, *(section for section in sections if section.kind == "panel")]
    rest = [section for section in sections if section.kind != "panel"]
    return Page(result, whole, say("page.review", target=review.target), None, lead, rest, diffs)


def _section(item: Item) -> Section:
    kind = next((key for key in _STYLED if item.label == say(key)), "plain")
    folded = item.folded or item.label in map(say, _FOLDED)
    return Section(replace(item, folded=folded), kind)


def _finding(item: Item, finding: Finding, diffs: dict[str, list[Line]]) -> Section:
    lines = excerpt(diffs.get(finding.file, []), finding)
    if shows(lines, finding.quote):
        item = replace(item, blocks=[each for each in item.blocks if each != Code(finding.quote)])
    return Section(item, "finding", lines)


def _exchange(exchange: Exchange) -> Item:
    label = aside(
        exchange.seat,
        exchange.step,
        say("usage.seconds", seconds=exchange.seconds),
        None if exchange.admitted else say("transcript.rejected"),
    )
    blocks = [Code(exchange.reply)] if exchange.reply else []
    return Item(label, exchange.error or "", blocks, "plain" if exchange.admitted else "bad")
