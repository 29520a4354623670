"""Writes an outline as Markdown, in which other people's text can be nothing but text."""

import re
from collections.abc import Iterator

from advpanel.report.blocks import Block, Code, Item, Outline
from advpanel.report.plain import inert, inert_line

_ASCII_WORD = re.compile(r"[!-~]+")
# Forges link addresses, mentions and issue numbers even when escaped, but never inside code.
_LINKABLE = re.compile(r"//|www\.|@|#\d", re.IGNORECASE)
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|:(?=[a-z+][\w+-]*:)")
_BLOCK_MARKER = re.compile(r"^(\d+(?=[.)])|(?=[-+=:]))")
_KEPT_SPACE = re.compile(r"^ | (?= )|(?<= ) ")


def write_markdown(outline: Outline) -> str:
    parts = []
    if alert := outline.alert:
        parts.append(_statement(Item(alert.label, inert_line(alert.text)), ""))
        parts += [line for block in alert.blocks for line in _block(block, "")]
    for section in outline.sections:
        parts += [f"## {_escape(inert_line(section.label))}", _prose(section.text, "")]
        parts.append(_body(section))
    parts += ["---", *(_statement(item, "") for item in outline.footer)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _body(section: Item) -> str:
    match section.blocks:
        case [Item(label="", blocks=[]) as only]:
            return _statement(only, "")
    return "\n".join(line for block in section.blocks for line in _block(block, ""))


def _block(block: Block, indent: str) -> Iterator[str]:
    if isinstance(block, Code):
        text = inert(block.text).strip("\n")
        fence = _backticks(text, 3)
        for line in (fence + block.language, *text.split("\n"), fence):
            yield (indent + line).rstrip()
    elif statement := _statement(block, indent + "  "):
        yield f"{indent}- {statement}"
        for child in block.blocks:
            yield from _block(child, indent + "  ")


def _statement(item: Item, indent: str) -> str:
    label, text = _escape(inert_line(item.label)), _prose(item.text, indent)
    if label and text:
        return f"**{label}:** {text}"
    return f"**{label}**" if label else text


def _prose(text: str, indent: str) -> str:
    """One paragraph, which keeps the text's own line breaks and indentation."""
    lines = (_escape(line.rstrip()) for line in inert(text).strip().expandtabs(4).split("\n"))
    lines = (_KEPT_SPACE.sub("&nbsp;", _BLOCK_MARKER.sub(r"\1\\", line)) for line in lines)
    return f"\\\n{indent}".join(lines)


def _escape(line: str) -> str:
    return _ASCII_WORD.sub(lambda match: _escape_word(match[0]), line)


def _escape_word(word: str) -> str:
    if not _LINKABLE.search(word):
        return _INLINE_MARKUP.sub(r"\\\g<0>", word)
    ticks, pad = _backticks(word, 1), " " * ("`" in word)
    # Three backticks could open a fence, but not on a line that holds three more.
    return f"{ticks}{pad}{word}{pad}{ticks}"


def _backticks(text: str, least: int) -> str:
    """A run of backticks longer than any in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
