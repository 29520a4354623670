"""Writes an outline for a terminal or a pipe.

Only the report's own labels start at the left margin, so no model can forge a heading. A command
must start there too, to be pasted, so it stands between two rules that count its lines.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells
from rich.style import Style

from advpanel.report.blocks import Block, Code, Command, Item, Outline, Tone
from advpanel.report.plain import inert, inert_line
from advpanel.report.words import say

MIN_WIDTH = 30
COLORS: dict[Tone, str] = {"plain": "none", "good": "green", "warning": "yellow", "bad": "red"}

# Chinese and Japanese may break after any character, except around their punctuation.
_CJK = r"\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_WORD = re.compile(rf" *[「『（]*(?:[{_CJK}]|[^ {_CJK}]+)[、。，．」』）！？：；ー”…]*")


def write_text(outline: Outline, width: int, color: bool) -> str:
    page = _Page(max(width, MIN_WIDTH), color)
    parts = [page.alert(outline.alert)] if outline.alert else []
    parts += [page.section(section) for section in outline.sections]
    parts.append(line for item in outline.footer for line in page.footnote(item))
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def paint(text: str, style: str, color: bool) -> str:
    return Style.parse(style).render(text) if color else text


def wrap(text: str, first: int, rest: int) -> list[str]:
    """Break text into lines, the first of `first` cells and the others of `rest`."""
    lines: list[str] = []
    for paragraph in text.expandtabs(4).split("\n"):
        lines.append("")
        for word in _WORD.findall(paragraph.rstrip()):
            room = (first if len(lines) == 1 else rest) - cell_len(lines[-1])
            if cell_len(word) <= room:
                lines[-1] += word
                continue
            if not lines[-1] and cell_len(word) > rest <= room:
                lines.pop()
            lines += chop_cells(word.lstrip(" "), rest)
    return [line.rstrip() for line in lines]


def _hanging(item: Item, indent: str) -> str:
    """The indent of an item's later lines, which must not line up with the items under it."""
    return indent + ("    " if item.blocks else "  ")


@dataclass(frozen=True)
class _Page:
    width: int
    color: bool

    def alert(self, alert: Item) -> Iterator[str]:
        # It is never wrapped, so that the first line holds the whole reason.
        label = paint(alert.label, f"bold {COLORS[alert.tone]}", self.color)
        yield ": ".join(filter(None, [label, inert_line(alert.text)]))
        for block in alert.blocks:
            yield from self.block(block, "  ")

    def section(self, section: Item) -> Iterator[str]:
        style = "bold" if section.tone == "plain" else f"bold {COLORS[section.tone]}"
        yield from self.item(section, "", _hanging(section, ""), style)
        for block in section.blocks:
            yield from self.block(block, "  ", bullet=len(section.blocks) > 1)

    def footnote(self, note: Item) -> Iterator[str]:
        yield from self.item(note, "", _hanging(note, ""), "dim")
        for block in note.blocks:
            yield from self.block(block, "  ")

    def block(self, block: Block, indent: str, *, bullet: bool = False) -> Iterator[str]:
        if isinstance(block, Code):
            yield from self.code(block, indent)
            return
        if isinstance(block, Command):
            yield from self.command(block)
            return
        inner = indent + "  "
        if block.label:
            yield from self.item(block, indent, _hanging(block, indent), COLORS[block.tone])
        elif bullet:
            yield from self.item(block, indent + "- ", inner, "none")
        else:
            yield from self.item(block, indent, indent, "none")
        for child in block.blocks:
            yield from self.block(child, inner)

    def item(self, item: Item, margin: str, indent: str, style: str) -> Iterator[str]:
        """The label and the text, with `margin` before the first line and `indent` the others."""
        label, text = inert_line(item.label), inert(item.text).strip()
        if label and text:
            label += ":"
            # Lines that start in one column keep their shape.
            text = label + ("\n" if "\n" in text else " ") + text
        lines = wrap(text or label, self.width - len(margin), self.width - len(indent))
        for number, line in enumerate(lines):
            own, label = line[: len(label)], label[len(line) :].lstrip()
            painted = paint(own, style, self.color) + line[len(own) :]
            yield ((indent if number else margin) + painted).rstrip()

    def command(self, command: Command) -> Iterator[str]:
        lines = inert(command.text).split("\n")
        # The rules are shell comments, so copying one by mistake does no harm.
        size = say(f"count.lines.{min(len(lines), 2)}", count=len(lines))
        yield paint(f"# --- {size} ".ljust(self.width, "-"), "dim", self.color)
        yield from lines
        yield paint("# ".ljust(self.width, "-"), "dim", self.color)

    def code(self, code: Code, indent: str) -> Iterator[str]:
        for line in inert(code.text).strip("\n").expandtabs(4).split("\n"):
            pieces = chop_cells(line.rstrip(), self.width - len(indent) - 2) or [""]
            for number, piece in enumerate(pieces):
                bar = paint("┆" if number else "│", "dim", self.color)
                yield f"{indent}{bar} {piece}".rstrip()
