"""The history as training data."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.journal import Journal
from advpanel.record import Record
from advpanel.result import Result
from advpanel.training.files import write_splits
from advpanel.training.grading import FirmLevel, Unusable, Verdict, check_level
from advpanel.training.history import chosen_runs, read_lesson
from advpanel.training.lesson import Lesson, model_name
from advpanel.training.rows import FORMATS, Kind, Row

_TURNS = ("prompt", "chosen", "rejected", "completion")


class Exported(Record):
    kind: Kind
    files: dict[str, str]  # by split, as `datasets.load_dataset` takes them; none for an empty one
    rows: dict[str, int]  # by split
    questions: dict[str, int]  # by split
    runs: int  # all that were read
    left_out: dict[str, int]  # the runs that gave no row, by reason
    duplicates: int  # rows


def export(
    folder: str | Path,
    kind: Kind = "preferences",
    *,
    runs: Sequence[str] = (),
    since: date | None = None,
    level: FirmLevel = "high",
    validation: float = 0.1,
    reasoning: bool = True,
    max_chars: int = 32_000,
    force: bool = False,
) -> Exported:
    """Write train.jsonl and validation.jsonl in `folder`. If no row qualifies, write nothing."""
    check_level(level)
    if kind not in FORMATS:
        raise UsageError(f"The kind must be one of {', '.join(FORMATS)}, not {kind!r}.")
    if not 0 <= validation <= 1:
        raise UsageError("--validation must be a share from 0 to 1.")
    if isinstance(runs, str):
        raise UsageError("The option `runs` takes a list, not a string.")
    with closing(Journal()) as journal:
        chosen = list(chosen_runs(journal, runs, since))
        sieve = _Sieve(journal, kind, level, validation, reasoning, max_chars)
        counts = write_splits(Path(folder), sieve.rows(chosen), force=force)
    splits = sorted(counts)
    return Exported(
        kind=kind,
        files={split: str(Path(folder, f"{split}.jsonl")) for split in splits},
        rows={split: counts[split] for split in splits},
        questions={split: list(sieve.splits.values()).count(split) for split in splits},
        runs=len(chosen),
        left_out=dict(sieve.left_out.most_common()),
        duplicates=sieve.duplicates,
    )


@dataclass
class _Sieve:
    """Holds one run at a time, and digests of what has passed."""

    journal: Journal
    kind: Kind
    level: FirmLevel
    validation: float
    reasoning: bool
    max_chars: int
    left_out: Counter[str] = field(default_factory=Counter)
    duplicates: int = 0
    splits: dict[str, str] = field(default_factory=dict)  # by question
    _seen: set[str] = field(default_factory=set)

    def rows(self, runs: Sequence[str]) -> Iterator[tuple[str, Row]]:
        contradicted = self._contradicted(runs)
        for run in runs:
            try:
                lesson, result = read_lesson(self.journal, run, self.level)
                if run in contradicted:
                    raise Unusable("another run of its question reached another answer")
                yield from self._labelled(self._new_rows(lesson), lesson, result)
            except Unusable as why:
                self.left_out[str(why)] += 1

    def _contradicted(self, runs: Sequence[str]) -> set[str]:
        """The runs whose verdict another run disputes, with evidence that is as good or better."""
        verdicts: dict[str, dict[Verdict, list[str]]] = {}
        for run in runs:
            with suppress(Unusable):
                lesson, _ = read_lesson(self.journal, run, self.level)
                if lesson.verdict:
                    reached = verdicts.setdefault(_digest(lesson.prompt), {})
                    reached.setdefault(lesson.verdict, []).append(run)
        return {
            run
            for reached in verdicts.values()
            for verdict, its_runs in reached.items()
            if any(other.disputes(verdict) for other in reached)
            for run in its_runs
        }

    def _new_rows(self, lesson: Lesson) -> list[Row]:
        form = FORMATS[self.kind]
        if not (rows := list(form.rows(lesson, self.reasoning))):
            raise Unusable(form.lack)
        if not (rows := [row for row in rows if sum(map(len, _texts(row))) <= self.max_chars]):
            raise Unusable(f"its rows are longer than --max-chars {self.max_chars}")
        new = []
        for row in rows:
            if (key := _digest(_texts(row))) not in self._seen:
                self._seen.add(key)
                new.append(row)
        self.duplicates += len(rows) - len(new)
        if not new:
            raise Unusable("its rows are all duplicates")
        return new

    def _labelled(
        self, rows: list[Row], lesson: Lesson, result: Result
    ) -> Iterator[tuple[str, Row]]:
        # A question's own words fix its side, whatever else the history holds.
        question = _digest(lesson.question.casefold().split())[:16]
        held_out = int(question, 16) < self.validation * 16**16
        split = self.splits[question] = "validation" if held_out else "train"
        heard = [seat for seat in result.panel.seats if seat.state in ("ok", "lost")]
        source = {
            "level": result.confidence.level or "high",
            "models": sorted({model_name(seat) for seat in heard}),
            "run": result.id,
            "question_id": question,
        }
        return ((split, row | source) for row in rows)


def _texts(row: Row) -> list[str]:
    return [row[column][0]["content"] for column in _TURNS if column in row]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
