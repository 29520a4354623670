"""What an outline is made of. Its strings are raw, so a writer must neutralise every one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "warning", "bad"]


@dataclass(frozen=True)
class Code:
    text: str
    language: Literal["python", "shell", "text"] = "text"


@dataclass(frozen=True)
class Command:
    """Shell code for the reader to paste. It comes last in its section, at the left margin."""

    text: str


@dataclass(frozen=True)
class Item:
    """A statement, under an optional label, with what supports it."""

    label: str
    text: str = ""
    blocks: Sequence["Block"] = ()
    tone: Tone = "plain"
    folded: bool = False  # closed until opened, so its label and text must be the report's own
    spare: bool = False  # the first to go where there is a limit on size


Block = Item | Code | Command


@dataclass(frozen=True)
class Outline:
    alert: Item | None  # any status but complete
    sections: Sequence[Item]  # a section's label is its heading
    footer: Sequence[Item]


def optional(label: str, text: str | None, *, unless: Sequence[str | None] = ()) -> list[Item]:
    """One item, or none where the text is empty or only repeats one of `unless`."""
    return [Item(label, text)] if text and not repeats(text, "", *unless) else []


def repeats(text: str, *others: str | None) -> bool:
    return _gist(text) in {_gist(other) for other in others if other is not None}


def _gist(text: str) -> str:
    return text.strip().rstrip(".。")
