"""A run, written for people or for programs. Writers load on first use, to keep launch quick."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from advpanel.report.plain import inert_json

if TYPE_CHECKING:
    from collections.abc import Sequence

    from advpanel.result import Result, RunSummary

__all__ = ["render", "render_runs"]


def render(
    result: Result,
    format: Literal["text", "markdown", "json"],
    *,
    full: bool = False,
    width: int = 80,
    color: bool = False,
) -> str:
    """Write one run's report, ending in a newline. Only text is abridged, unless `full`."""
    if format == "json":
        return inert_json(result.model_dump())

    from advpanel.report.outline import outline

    if format == "markdown":
        from advpanel.report.markdown import write_markdown

        return write_markdown(outline(result, full=True))

    from advpanel.report.text import write_text

    return write_text(outline(result, full=full), width, color)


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
