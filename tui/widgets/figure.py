"""What charts and heatmaps share: axes, and a picture that is drawn only when it changes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from evoq.analysis.heatmap import Segments, shorten
from tui.terminal import MUTED, plain, spell

LONGEST_NAME = 14
FAINT = Style.parse(MUTED)


def brief(value: float) -> str:
    """A number in at most about six characters."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < size * 1e3:
            return f"{value / size:.4g}{suffix}"
    return f"{value + 0.0:.4g}" if 100 <= abs(value) < 1e4 else f"{value + 0.0:.3g}"


@dataclass(frozen=True)
class Axis:
    """A range of values. `marks` are (value, text) pairs to show in place of round numbers."""

    low: float
    high: float
    name: str = ""
    whole: bool = False
    marks: Sequence[tuple[float, str]] | None = None

    def share(self, value: Any) -> Any:
        """Where values lie: 0 at `low`, 1 at `high`."""
        return (value - self.low) / (self.high - self.low) if self.high != self.low else value * 0 + 0.5

    def at(self, share: float) -> float:
        return self.low + share * (self.high - self.low)

    def cell(self, value: float, cells: int) -> int:
        return min(max(int(self.share(value) * cells), 0), cells - 1)

    def ticks(self, cells: int, spacing: int) -> dict[int, str]:
        """Labels by cell, about `spacing` cells apart or more."""
        marks = self._round_numbers(max(cells // spacing, 2)) if self.marks is None else self.marks
        return {self.cell(value, cells): text for value, text in reversed(marks)}

    def _round_numbers(self, most: int) -> list[tuple[float, str]]:
        rough = (self.high - self.low) / most
        if not rough > 1e-300:
            return [(self.low, brief(self.low))]
        power = 10.0 ** math.floor(math.log10(rough))
        step = max(next(power * k for k in (1, 2, 5, 10) if power * k >= rough * 0.8), self.whole)
        values = [k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        values = values if len(values) > 1 or self.whole else [self.low, self.high]
        told_apart = len({brief(value) for value in values}) == len(values)
        return [(value, brief(value) if told_apart else f"{value:.7g}") for value in values]


class Figure(Widget):
    """Subclasses `draw`, and call `redraw` when they have something else to show."""

    ALLOW_SELECT = False

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.message: str | None = ""
        """Words shown in place of the picture."""
        self.base, self._pictured = Style(), False
        self._drawn_at: Size | None = None
        self._strips: list[Strip] = []

    def draw(self, width: int, height: int) -> list[Segments]:
        raise NotImplementedError

    def overlay(self, y: int, line: Strip) -> Strip:
        """Add what moves, such as a cursor, to a line of the picture."""
        return line

    def redraw(self, message: str | None = None) -> None:
        self.message, self._drawn_at = message, None
        self.refresh()

    def say(self, message: str, title: str | None = None) -> None:
        self.caption(title)
        self.redraw(message)

    def caption(self, above: str | None = None, below: Text | str = "") -> None:
        if above is not None:
            self.border_title = plain(above)
        self.border_subtitle = below if isinstance(below, Text) else plain(below)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_at != (size := self.size):
            self._pictured = self.message is None and size.width >= 14 and size.height >= 3
            lines = self.draw(*size) if self._pictured else self._words(*size)
            self.base = self.rich_style
            self._drawn_at, self._strips = size, [self.strip(line, size.width) for line in lines]
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y >= len(self._strips):
            return Strip.blank(0, Style())
        return self.overlay(y, self._strips[y]) if self._pictured else self._strips[y]

    def strip(self, line: Segments, width: int) -> Strip:
        """A segment with a background of its own needs no other style, which would only add bytes."""
        styled = [s if s.style and s.style.bgcolor else Segment(s.text, self.base + s.style) for s in line]
        return Strip(styled).adjust_cell_length(width, self.base)

    def is_last(self, y: int) -> bool:
        return y == len(self._strips) - 1

    def _words(self, width: int, height: int) -> list[Segments]:
        words = "Too small" if self.message is None else spell(self.message)
        lines = wrap(words, max(min(width - 2, 70), 1))
        above: list[Segments] = [[]] * ((height - len(lines)) // 2)
        return above + [[Segment(line.center(width))] for line in lines]

    def margin(self, ticks: dict[int, str], rows: int, name: str = "") -> list[Segments]:
        """The left margin of each row, from the top. `ticks` count from the bottom."""
        labels = [spell(ticks.get(row, "")) for row in reversed(range(rows))]
        width, name = max(map(cell_len, labels), default=0), _name(name)
        names = [name if row == (rows - 1) // 2 else " " * cell_len(name) for row in range(rows)]
        return [
            [Segment(name), Segment(" " * (width - cell_len(label)) + label + ("┤" if label else "│"), FAINT)]
            for name, label in zip(names, labels, strict=True)
        ]

    def ruler(self, axis: Axis, indent: int, cells: int, name: str = "") -> Segments:
        """The line under a picture. Labels that would touch are left out."""
        line, end = (name := _name(name)), indent + cells
        for cell, text in sorted(axis.ticks(cells, 7 if cells < 60 else 12).items()):
            label = spell(text)
            start = max(min(indent + cell - cell_len(label) // 2, end - cell_len(label)), 0)
            if start >= cell_len(line) + bool(line):
                line += " " * (start - cell_len(line)) + label
        return [Segment(name), Segment(line[len(name) :], FAINT)]


def _name(name: str) -> str:
    return shorten(spell(name), LONGEST_NAME)


def stamped(line: Strip, x: int, glyph: str, style: Style) -> Strip:
    """The line with one cell replaced."""
    return Strip([*line.crop(0, x), Segment(glyph, style), *line.crop(x + 1)], line.cell_length)
