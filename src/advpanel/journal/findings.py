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

    def dismissed(self, project: str) -> tuple[Finding, ...]:
        return self._where("project = ? AND dismissed", project)

    def open(self, project: str, branch: str) -> tuple[Finding, ...]:
        found = self._where("project = ? AND branch = ? AND NOT dismissed", project, branch)
        return tuple(finding for finding in found if finding.state != "refuted")

    def note(self, project: str, branch: str, result: Result) -> None:
        for finding in result.review.fixed if result.review else ():
            self.execute(
                "DELETE FROM findings WHERE project = ? AND id = ? AND NOT dismissed",
                *(project, finding.id),
            )
        for finding in result.findings:
            if finding.line is not None and not finding.dismissed:
                self.execute(
                    "INSERT OR REPLACE INTO findings (project, branch, id, dismissed, run, value)"
                    " VALUES (?, ?, ?, 0, ?, ?)",
                    *(project, branch, finding.id, result.id, finding.model_dump_json()),
                )

    def dismiss(self, name: str, *, undo: bool = False) -> Finding:
        """Where projects share an id, this takes the finding that was raised last."""
        rows = self.execute(
            "SELECT project, id, value FROM findings WHERE id BETWEEN ? AND ? AND dismissed = ?"
            " ORDER BY id != ?, rowid DESC",
            *(name, f"{name}~", undo, name),
        )
        if not rows or len(name) < _SHORTEST_PREFIX:
            state = "dismissed" if undo else "open"
            raise UsageError(f"There is no {state} finding {name!r}. A review's report gives ids.")
        project, found, value = rows[0]
        if found != name and len({each for _, each, _ in rows}) > 1:
            raise UsageError(f"More than one finding starts with {name!r}.")
        self.execute(
            "UPDATE OR REPLACE findings SET dismissed = ? WHERE project = ? AND id = ?",
            *(not undo, project, found),
        )
        return Finding.model_validate_json(value)

    def _where(self, condition: str, *values: str) -> tuple[Finding, ...]:
        rows = self.execute(f"SELECT value FROM findings WHERE {condition}", *values)
        return tuple(Finding.model_validate_json(value) for (value,) in rows)
