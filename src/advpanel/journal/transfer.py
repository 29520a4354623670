"""Moving a run's steps out of one history and into another."""

from collections.abc import Mapping

from pydantic import ConfigDict

from advpanel.journal.store import Journal, Steps
from advpanel.record import Record

# What a run was asked and how it ended. Each side writes these for itself.
FRAME = ("request", "result", "transcript")


class Step(Record):
    """A step of any shape. Whoever reads it for its meaning validates it."""

    model_config = ConfigDict(extra="allow")


def keys_of(journal: Journal, run: str) -> list[str]:
    """The keys of a run's steps, oldest first."""
    rows = journal.execute("SELECT key FROM steps WHERE run = ? ORDER BY rowid", run)
    return [key for (key,) in rows if key not in FRAME]


def runs_with(journal: Journal, key: str) -> list[str]:
    rows = journal.execute(
        "SELECT id FROM runs WHERE EXISTS (SELECT 1 FROM steps WHERE run = id AND key = ?)", key
    )
    return [run for (run,) in rows]


def put_run(
    journal: Journal,
    run: str,
    question: str,
    request: Record,
    steps: Mapping[str, Record],
    *,
    listed: bool = False,
) -> None:
    """Make these the whole of a run, which is left open. The caller chooses the id."""
    if journal.get(run) is None:
        journal.begin(run, question, request, listed=listed)
    with journal.transaction():
        journal.execute("DELETE FROM steps WHERE run = ?", run)
        for key, value in {**steps, "request": request}.items():
            Steps(journal, run).put(key, value)
        journal.reopen(run)
