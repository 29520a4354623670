"""A run, written for people or for programs. Writers load on first use, to keep launch quick."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Literal

from advpanel.language import speaking
from advpanel.report.plain import inert_json

if TYPE_CHECKING:
    from collections.abc import Sequence

    from advpanel.result import Result, RunSummary

__all__ = ["Format", "preload", "render", "render_runs"]

Format = Literal["text", "markdown", "json", "html", "sarif"]


def preload(format: Format) -> None:
    """Import a format's writer ahead of need."""
    for module in () if format == "json" else ("outline", "review", "markdown", format):
        import_module(f"advpanel.report.{module}")


def render(
    result: Result,
    format: Format,
    *,
    full: bool = False,
    width: int = 80,
    color: bool = False,
) -> str:
    """Write one run's report, ending in a newline.

    Unless `full`, text is abridged, and the Markdown of a review fits a pull request's comment.
    """
    with speaking(result.lang):
        return _write(result, format, full, width, color)


def _write(result: Result, format: Format, full: bool, width: int, color: bool) -> str:
    if format == "json":
        return inert_json(result.model_dump())
    if format == "sarif":
        from advpanel.report.sarif import write_sarif

        return write_sarif(result)
    if format == "html":
        from advpanel.report.html import write_html

        return write_html(result)

    from advpanel.report.markdown import write_comment, write_markdown
    from advpanel.report.outline import outline
    from advpanel.report.review import review_outline

    if result.review:
        page = review_outline(result, result.review, full=full)
    else:
        page = outline(result, full=full or format == "markdown")
    if format == "markdown":
        return write_comment(page) if result.review and not full else write_markdown(page)

    from advpanel.report.text import write_text

    return write_text(page, width, color)


def render_runs(
    runs: Sequence[RunSummary],
    format: Literal["text", "json"],
    *,
    width: int = 80,
    color: bool = False,
) -> str:
    """Write a list of runs in the order given, ending in a newline."""
    if format == "json":
        return inert_json([run.model_dump() for run in runs])

    from advpanel.report.runs import write_runs

    return write_runs(runs, width, color)
