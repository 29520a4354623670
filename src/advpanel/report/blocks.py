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
class Item:
    """A statement, under an optional label, with what supports it."""

    label: str
    text: str = ""
    blocks: Sequence["Block"] = ()
    tone: Tone = "plain"


Block = Item | Code


@dataclass(frozen=True)
class Outline:
    alert: Item | None  # any status but complete
    sections: Sequence[Item]  # a section's label is its heading
    footer: Sequence[Item]


def optional(label: str, text: str | None, *, unless: Sequence[str | None] = ()) -> list[Item]:
    """One item, or none where the text is empty or only repeats one of `unless`."""
    if not text or _gist(text) in {"", *(_gist(other) for other in unless if other)}:
        return []
    return [Item(label, text)]


def _gist(text: str) -> str:
    return text.strip().rstrip(".。")
