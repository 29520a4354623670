"""Cutting a prompt where providers are to cache it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from advpanel.seats.base import Prompt

# No provider caches less than about a thousand tokens.
_SHORTEST_BYTES = 3000


def cache_points(pieces: Sequence[str]) -> tuple[int, ...]:
    """Where to mark a message that begins with these pieces: after each that is worth it."""
    ends = accumulate(map(len, pieces))
    return tuple(
        end
        for end, piece in zip(ends, pieces, strict=True)
        if len(piece.encode()) > _SHORTEST_BYTES
    )


def opening_pieces(prompt: Prompt) -> list[str]:
    """The first message, cut at the end of each beginning that other conversations share."""
    text = prompt.messages[0].text
    return [text[start:end] for start, end in pairwise([0, *prompt.cache_points, len(text)])]
