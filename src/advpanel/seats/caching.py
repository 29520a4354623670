"""Cutting a prompt where providers are to cache it."""

from itertools import pairwise

from advpanel.seats.base import Prompt


def opening_pieces(prompt: Prompt) -> list[str]:
    """The first message, cut at the end of each beginning that other conversations share."""
    text = prompt.messages[0].text
    return [text[start:end] for start, end in pairwise([0, *prompt.cache_points, len(text)])]
