"""What the reports of a question and of a review have in common."""

from collections.abc import Sequence

from advpanel.report import panel
from advpanel.report.blocks import Item, Tone
from advpanel.report.words import aside, listed, say
from advpanel.result import Result


def alert(result: Result) -> Item | None:
    if result.status == "complete":
        return None
    key = f"status.{result.status}"
    if result.status == "single" and result.triaged:
        key = "status.triaged"
    elif result.review and result.status in ("incomplete", "failed"):
        key += ".review"
    resume = Item(
        say("resume.review" if result.review else "resume"), f"advpanel resume {result.id}"
    )
    return Item(
        say(key),
        result.status_reason or "",
        [resume] if result.status == "incomplete" else (),
        "bad" if result.status == "failed" else "warning",
    )


def warnings(result: Result) -> list[Item]:
    return [_flags(result), statements("notices", result.notices, "warning")]


def _flags(result: Result) -> Item:
    seats: dict[tuple[str, str], list[str]] = {}
    for flag in result.flags:
        seats.setdefault((flag.kind, flag.detail), []).append(flag.seat)
    items = [
        Item(aside(say(f"flag.{kind}"), listed(dict.fromkeys(labels))), detail)
        for (kind, detail), labels in seats.items()
    ]
    return Item(say("flags"), blocks=items, tone="warning")


def facilitator(result: Result) -> Item:
    views = statements("facilitator", result.facilitator_view)
    return Item(aside(views.label, say("facilitator.caveat")), blocks=views.blocks)


def statements(heading: str, texts: Sequence[str], tone: Tone = "plain") -> Item:
    return Item(say(heading), blocks=[Item("", text) for text in dict.fromkeys(texts)], tone=tone)


def footer(result: Result, full: bool) -> list[Item]:
    name = say("run", id=result.id)
    items = [Item(name, result.created) if full else panel.usage_by_seat(result, name)]
    if result.follows:
        items.append(Item(say("run.follows"), result.follows))
    if not full:
        items.append(Item(say("run.full"), f"advpanel show {result.id} --full"))
    return items
