"""What has happened so far in one run, kept so that a reloaded page misses nothing."""

from dataclasses import dataclass, field

from advpanel.events import Checked, Downloading, Event, Notice, Round, Seated, Turn
from advpanel.report.words import evidence, listed, say


@dataclass
class Board:
    version: int = 0
    turns: dict[str, dict[Round, Turn]] = field(default_factory=dict)  # by seat
    notes: dict[str, str] = field(default_factory=dict)  # a later note replaces one of its key

    def record(self, event: Event) -> None:
        self.version += 1
        match event:
            case Turn():
                self.turns.setdefault(event.seat, {})[event.round] = event
            case Seated(_, seats, critics, facilitator, bench):
                self.notes["panel"] = say(
                    "web.seated", seats=listed([*seats, *critics, facilitator])
                )
                if bench:
                    self.notes["bench"] = say("web.bench", seats=listed(bench))
            case Checked(check, kind, _):
                self.notes[check] = say("web.checked", id=check, evidence=evidence(kind))
            case Downloading(model, done, total):
                share = done / total if total else 0
                self.notes[model] = say("web.downloading", model=model, share=share)
            case Notice(text):
                self.notes[text] = text

    @property
    def rounds(self) -> list[Round]:
        """The usual rounds, with any other once it begins."""
        begun = {round for turns in self.turns.values() for round in turns}
        every: list[Round] = ["triage", "answer", "critique", "final", "synthesis"]
        return [round for round in every if round in begun or round not in ("triage", "synthesis")]
