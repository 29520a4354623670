"""An evaluation as plain text."""

from collections.abc import Sequence

from advpanel.report.plain import inert
from advpanel.study.scoring import Evaluation, Interval, Point

PLOT_WIDTH = 50
PLOT_HEIGHT = 8


def render(evaluation: Evaluation) -> str:
    parts = [_heading(evaluation)]
    if evaluation.rows:
        parts += [
            _accuracy(evaluation),
            _comparisons(evaluation),
            _levels(evaluation),
            _plot(evaluation.coverage),
            _pairs(evaluation),
        ]
    parts += [_usage(evaluation), "\n".join(evaluation.notices)]
    return inert("\n\n".join(filter(None, parts)))


def _heading(evaluation: Evaluation) -> str:
    scored = f"Rows scored: {evaluation.rows} of {evaluation.rows_asked}."
    if evaluation.status == "complete":
        return scored
    label = "PARTIAL" if evaluation.partial else evaluation.status.upper()
    return f"{label}. {scored} {evaluation.status_reason}"


def _accuracy(evaluation: Evaluation) -> str:
    rows = [
        (_title(name), f"{accuracy:.1%}", _range(evaluation.intervals[name]))
        for name, accuracy in evaluation.accuracy.items()
    ]
    rows += [(f"  {name}", f"{accuracy:.1%}", "") for name, accuracy in evaluation.members.items()]
    return _table(("", "Accuracy", "95% interval"), rows)


def _comparisons(evaluation: Evaluation) -> str:
    rows = [
        (
            _title(name),
            f"{100 * gain.difference:+.1f}",
            "{:+.1f} to {:+.1f}".format(*(100 * end for end in gain.interval)),
            _count(gain.fixed),
            _count(gain.broken),
        )
        for name, gain in evaluation.against.items()
    ]
    return _table(("Panel against", "Points", "95% interval", "Fixed", "Broken"), rows)


def _levels(evaluation: Evaluation) -> str:
    rows = [
        (level, str(t.count), str(t.wrong), f"{t.wrong / t.count:.1%}", _range(t.interval))
        if t.count
        else (level, "0", "", "", "")
        for level, t in evaluation.levels.items()
    ]
    agreed = evaluation.unanimous
    return (
        _table(("Level", "Rows", "Wrong", "Error", "95% interval"), rows)
        + f"\nUnanimous rows: {agreed.count}, of which {agreed.wrong} wrong and {agreed.high} high."
    )


def _plot(points: Sequence[Point]) -> str:
    if not points:
        return ""
    top = max(0.04, *(point.error for point in points))
    grid = [[" "] * (PLOT_WIDTH + 1) for _ in range(PLOT_HEIGHT + 1)]
    for point in reversed(points):
        line = PLOT_HEIGHT - round(point.error / top * PLOT_HEIGHT)
        grid[line][round(point.coverage * PLOT_WIDTH)] = point.level[0].upper()
    ticks = {0: f"{top:.1%}", PLOT_HEIGHT // 2: f"{top / 2:.1%}", PLOT_HEIGHT: "0%"}
    return "\n".join(
        [
            "Error against coverage, trusting each level and those above it",
            *(f"{ticks.get(n, ''):>6} |{''.join(line)}".rstrip() for n, line in enumerate(grid)),
            f"{'+':>8}{'-' * (PLOT_WIDTH + 1)}",
            f"{'0%':>10}{'50%':>{PLOT_WIDTH // 2}}{'100%':>{PLOT_WIDTH // 2 - 1}}",
            *(
                f"  {p.level[0].upper()} {p.level}: {p.coverage:.1%} of rows, {p.error:.1%} wrong"
                for p in points
            ),
        ]
    )


def _pairs(evaluation: Evaluation) -> str:
    rows = [
        (
            " + ".join(pair.members),
            str(pair.wrong_together),
            str(pair.same_wrong_answer),
            _count(pair.if_independent),
        )
        for pair in evaluation.pairs
    ]
    return _table(("Wrong together", "Rows", "Same answer", "By chance"), rows) if rows else ""


def _usage(evaluation: Evaluation) -> str:
    usage = evaluation.usage
    cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
    return (
        f"Calls: {usage.calls:,}. Tokens: {usage.input_tokens:,} in"
        f" ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out. Cost: {cost}."
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in (header, *rows)
    )


def _title(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _range(interval: Interval) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def _count(rows: float) -> str:
    return f"{rows:.1f}".removesuffix(".0")
