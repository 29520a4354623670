"""Writes an outline as Markdown, in which other people's text can be nothing but text."""

import html
import re
from collections.abc import Iterator

from advpanel.report.blocks import Block, Code, Command, Item, Outline
from advpanel.report.plain import inert, inert_line
from advpanel.report.words import say

# GitHub takes 65,536 characters. The rest is for the line on cuts, and the poster's own marks.
COMMENT_BYTES = 64_000

_ASCII_WORD = re.compile(r"[!-~]+")
# Forges link addresses, mentions and issue numbers even when escaped, but never inside code.
_LINKABLE = re.compile(r"//|www\.|@|#\d", re.IGNORECASE)
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|:(?=[a-z+][\w+-]*:)")
_BLOCK_MARKER = re.compile(r"^(\d+(?=[.)])|(?=[-+=:]))")
_KEPT_SPACE = re.compile(r"^ | (?= )|(?<= ) ")


def write_markdown(outline: Outline) -> str:
    return _page(outline, [_section(section, "##") for section in outline.sections])


def write_comment(outline: Outline) -> str:
    """Markdown that fits a comment. Sections with no room are left out whole, and counted."""
    sections = [_section(section, "###") for section in outline.sections]
    room = COMMENT_BYTES - len(_page(outline, []).encode())
    left_out = 0
    for index, _ in sorted(enumerate(outline.sections), key=lambda pair: pair[1].spare):
        if (size := len(sections[index].encode()) + 2) <= room:
            room -= size
        else:
            sections[index] = ""
            left_out += 1
    if left_out:
        cut = Item(say("cut"), say("cut.count", count=left_out, total=len(sections)))
        sections.insert(1, _statement(cut, ""))
    return _page(outline, sections)


def _page(outline: Outline, sections: list[str]) -> str:
    parts = []
    if alert := outline.alert:
        parts.append(_statement(Item(alert.label, inert_line(alert.text)), ""))
        parts += [line for block in alert.blocks for line in _block(block, "")]
    parts += sections
    if outline.footer:
        parts += ["---", *(_paragraphs(_statement(n, ""), _body(n)) for n in outline.footer)]
    return _paragraphs(*parts) + "\n"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def _section(section: Item, marker: str) -> str:
    if section.folded:
        return _paragraphs(_summary(section), _body(section), "</details>")
    heading = f"{marker} {_escape(inert_line(section.label))}"
    return _paragraphs(heading, _prose(section.text, ""), _body(section))


def _summary(item: Item) -> str:
    summary = ": ".join(filter(None, [item.label, item.text]))
    return f"<details><summary>{html.escape(inert_line(summary), quote=False)}</summary>"


def _body(section: Item) -> str:
    match section.blocks:
        case [Item(label="", blocks=[]) as only]:
            return _statement(only, "")
    return "\n".join(line for block in section.blocks for line in _block(block, ""))


def _block(block: Block, indent: str) -> Iterator[str]:
    if isinstance(block, Command):
        yield from ["", *fenced_lines(inert(block.text), "shell")]
    elif isinstance(block, Code):
        for line in fenced_lines(inert(block.text).strip("\n"), block.language):
            yield (indent + line).rstrip()
    elif block.folded:
        yield from [f"{indent}- {_summary(block)}", ""]
        for child in block.blocks:
            yield from _block(child, indent + "  ")
        yield from [f"{indent}  </details>", ""]
    elif statement := _statement(block, indent + "  "):
        yield f"{indent}- {statement}"
        for child in block.blocks:
            yield from _block(child, indent + "  ")


def fenced_lines(text: str, language: str) -> list[str]:
    fence = _backticks(text, 3)
    return [fence + language, *text.split("\n"), fence]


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
