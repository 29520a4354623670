"""What reviews remember: each project's open findings, and those that the user dismissed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from advpanel.errors import UsageError
from advpanel.result import Finding, Result

_SHORTEST_PREFIX = 4


@dataclass(frozen=True)
class Findings:
    execute: Callable[..., list[Any]]

    def recall(self, project: str) -> tuple[list[Finding], list[Finding]]:
        """The dismissed findings, and the open ones."""
        rows = self.execute("SELECT dismissed, value FROM findings WHERE project = ?", project)
        findings = [(dismissed, Finding.model_validate_json(value)) for dismissed, value in rows]
        return [f for dismissed, f in findings if dismissed], [
            f for dismissed, f in findings if not dismissed and f.state != "refuted"
        ]

    def note(self, project: str, result: Result) -> None:
        fixed = result.review.fixed if result.review else ()
        for finding in fixed:
            self.execute(
                "DELETE FROM findings WHERE project = ? AND id = ? AND NOT dismissed",
                project,
                finding.id,
            )
        for finding in result.findings:
            if finding.line is not None and not finding.dismissed:
                self.execute(
                    "INSERT OR REPLACE INTO findings VALUES (?, ?, 0, ?, ?)",
                    *(project, finding.id, result.id, finding.model_dump_json()),
                )

    def dismiss(self, name: str, *, undo: bool = False) -> Finding:
        """Where projects share an id, this takes the finding that was raised last."""
        rows = self.execute(
            "SELECT rowid, id, value FROM findings WHERE id BETWEEN ? AND ? AND dismissed = ?"
            " ORDER BY id != ?, rowid DESC",
            *(name, f"{name}~", undo, name),
        )
        if not rows or len(name) < _SHORTEST_PREFIX:
            state = "dismissed" if undo else "open"
            raise UsageError(
                f"There is no {state} finding {name!r}. A review's report gives the ids."
            )
        row, found, value = rows[0]
        if found != name and len({each for _, each, _ in rows}) > 1:
            raise UsageError(f"More than one finding starts with {name!r}.")
        self.execute("UPDATE OR REPLACE findings SET dismissed = ? WHERE rowid = ?", not undo, row)
        return Finding.model_validate_json(value)
