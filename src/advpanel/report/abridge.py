"""Shortens an outline, always visibly."""

from dataclasses import replace

from advpanel.report.blocks import Block, Code, Item
from advpanel.report.plain import shorten
from advpanel.report.words import say

# What is kept of one statement, one listing, and one list.
BRIEF_CHARACTERS = 240
BRIEF_LINES = 8
BRIEF_ENTRIES = 20


def abridge(item: Item, characters: int = BRIEF_CHARACTERS, lines: int = BRIEF_LINES) -> Item:
    """Shorten long statements and listings. No item is dropped, and no command is touched."""
    blocks: list[Block] = []
    for block in item.blocks:
        if isinstance(block, Item):
            block = abridge(block, characters, lines)
        elif isinstance(block, Code):
            block = _abridge_code(block, lines)
        blocks.append(block)
    return replace(item, text=shorten(item.text, characters), blocks=blocks)


def first_entries(item: Item) -> Item:
    """Keep the start of a long list, and count the rest."""
    extra = len(item.blocks) - BRIEF_ENTRIES
    if extra < 2:
        return item
    return replace(item, blocks=[*item.blocks[:BRIEF_ENTRIES], Item("", say("more", count=extra))])


def _abridge_code(code: Code, limit: int) -> Code:
    lines = [shorten(line, BRIEF_CHARACTERS) for line in code.text.strip("\n").split("\n")]
    if len(lines) > limit + 1:
        end = limit // 2
        lines[end:-end] = [say("more_lines", count=len(lines) - 2 * end)]
    return replace(code, text="\n".join(lines))
