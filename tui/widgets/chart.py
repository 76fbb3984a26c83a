"""Curves and bands. Each column of dots spans the least to the greatest value in it, so no spike is lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip

from evoq.analysis.heatmap import Segments
from evoq.arrays import Doubles, Integers, Mask
from tui.terminal import CAPS, spell
from tui.widgets.figure import FAINT, Axis, Figure, brief, stamped


class Ink(NamedTuple):
    """A line's colour; its band's, in true and in 256 colours; and its mark without colour or Braille."""

    colour: str
    shade: str
    shade_256: str
    mark: str


INKS = (
    Ink("cyan", "#1c3a46", "#005f5f", "*"),
    Ink("yellow", "#44341f", "#5f5f00", "o"),
    Ink("magenta", "#3c2a3e", "#5f005f", "x"),
    Ink("green", "#263c28", "#005f00", "+"),
    Ink("red", "#462222", "#5f0000", "#"),
    Ink("blue", "#28284c", "#00005f", "%"),
    Ink("white", "#363636", "#3a3a3a", "@"),
)
_OVERLAP = len(INKS) - 1
"""Where bands cross they are grey, so that neither hides the other."""
_BRAILLE_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


@dataclass(frozen=True)
class Series:
    """Finite points in order of x. `band` is (low, high) at each, and `ink` is a place in `INKS`."""

    label: str
    x: Doubles
    y: Doubles
    ink: int = 0
    band: tuple[Doubles, Doubles] | None = None


@dataclass(frozen=True)
class Plot:
    """Where series cross, the earlier is on top."""

    title: str
    x_name: str
    series: Sequence[Series]


def swatch(ink: int) -> Text:
    colour, *_, mark = INKS[ink % len(INKS)]
    return Text(mark if _marked() else "━", colour)


def _marked() -> bool:
    return CAPS.get().ascii_only or not CAPS.get().colours


def extremes(columns: Doubles, values: Doubles, count: int) -> tuple[Doubles, Doubles]:
    """The least and greatest value of a line in each unit column. NaN where it does not reach."""
    edges = np.interp(np.arange(count + 1.0), columns, values, left=np.nan, right=np.nan)
    low, high = np.fmin(edges[:-1], edges[1:]), np.fmax(edges[:-1], edges[1:])
    owners = columns.astype(int).clip(0, count - 1)
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    low[owners[starts]] = np.fmin(low[owners[starts]], np.minimum.reduceat(values, starts))
    high[owners[starts]] = np.fmax(high[owners[starts]], np.maximum.reduceat(values, starts))
    return low, high


def _cover(x: Doubles, lower: Doubles, upper: Doubles, rows: int, columns: int) -> Mask:
    """The dots [rows, columns], from the top, between two lines. All values are shares of their axis."""
    low, high = extremes(x * columns, lower, columns)
    if upper is not lower:
        high = extremes(x * columns, upper, columns)[1]
    heights = np.arange(rows)[::-1, None]
    return (heights >= np.floor(low * rows).clip(0, rows - 1)) & (heights <= (high * rows).clip(0, rows - 1))


def braille(dots: Mask) -> Integers:
    """Dots [4 × rows, 2 × columns] as each cell's offset from U+2800."""
    layers = [dots[i::4, j::2] * np.uint8(bit) for (i, j), bit in np.ndenumerate(_BRAILLE_BITS)]
    return np.sum(layers, axis=0, dtype=np.int64)


@cache
def _style(line: int, band: int, colours: int) -> Style | None:
    """The style of a cell that holds this line over this band. -1 is none."""
    if line < 0 and band < 0:
        return None
    shade = INKS[band].shade if colours > 256 else INKS[band].shade_256
    colour = INKS[band if line < 0 else line].colour
    return Style(color=colour, bgcolor=shade if colours >= 256 and band >= 0 else None)


class Chart(Figure):
    def __init__(self, legend: bool = True, **options: Any) -> None:
        super().__init__(**options)
        self.plot, self._legend = Plot("", "", ()), legend
        self._cursor: float | None = None
        self._frame = Axis(0, 1), 0, 1

    def point_at(self, x: float | None) -> None:
        """Draw an upright line at x, or none."""
        before, self._cursor = self._cursor, x
        for place in (before, x):
            if place is not None:
                self.refresh(Region(self._column(place), 0, 1, self.size.height))

    def _column(self, x: float) -> int:
        across, indent, columns = self._frame
        return indent + across.cell(x, columns)

    def overlay(self, y: int, line: Strip) -> Strip:
        if self._cursor is None or self.is_last(y):
            return line
        x = self._column(self._cursor)
        under = next(iter(line.crop(x, x + 1)), Segment("?"))
        return stamped(line, x, "│", (under.style or Style()) + FAINT) if under.text in " .·" else line

    def show(self, plot: Plot, empty: str = "Nothing recorded yet") -> None:
        self.plot = plot
        keys = [Text.assemble(swatch(s.ink), " ", spell(s.label)) for s in plot.series]
        self.caption(
            f"{plot.title} by {plot.x_name}", Text(" ").join(keys if self._legend and len(keys) > 1 else [])
        )
        self.redraw(None if any(len(series.x) for series in plot.series) else empty)

    def draw(self, width: int, height: int) -> list[Segments]:
        drawn = [series for series in self.plot.series if len(series.x)]
        heights = [values for series in drawn for values in (series.y, *(series.band or ()))]
        across = Axis(min(s.x[0] for s in drawn), max(s.x[-1] for s in drawn), self.plot.x_name, whole=True)
        up = Axis(min(values.min() for values in heights), max(values.max() for values in heights))
        ticks = up.ticks(height - 1, 3 if height < 20 else 4)
        for row, value in ((0, up.low), (height - 2, up.high)):  # Label the extremes if there is room.
            if not ticks.keys() & {row - 1, row, row + 1} and up.low < up.high:
                ticks[row] = brief(value)
        margin = self.margin(ticks, height - 1)
        indent = Segment.get_line_length(margin[0])
        columns = max(width - indent, 1)
        self._frame = across, indent, columns
        body = self._body(drawn, across, up, height - 1, columns)
        return [*(a + b for a, b in zip(margin, body, strict=True)), self.ruler(across, indent, columns)]

    def _body(self, drawn: list[Series], across: Axis, up: Axis, rows: int, columns: int) -> list[Segments]:
        colours = CAPS.get().colours
        glyphs = np.full((rows, columns), ord(" "), dtype=np.uint32)
        lines, bands = np.full((2, rows, columns), -1)
        for series in reversed(drawn):
            if series.band:
                low, high = map(up.share, series.band)
                inside = _cover(across.share(series.x), low, high, rows, columns)
                bands[inside] = np.where(bands[inside] < 0, series.ink % len(INKS), _OVERLAP)
                glyphs[inside] = ord(" " if colours >= 256 else "." if CAPS.get().ascii_only else "·")
        lettered = CAPS.get().ascii_only or (_marked() and len(drawn) > 1)
        for series in reversed(drawn):
            x, y, ink = across.share(series.x), up.share(series.y), series.ink % len(INKS)
            if lettered:
                marks = _cover(x, y, y, rows, columns) * ord(INKS[ink].mark)
            else:
                bits = braille(_cover(x, y, y, 4 * rows, 2 * columns))
                bits |= np.where((lines == ink) & (bits > 0), glyphs & 255, 0)
                marks = np.where(bits, 0x2800 + bits, 0)
            glyphs[marks > 0], lines[marks > 0] = marks[marks > 0], ink
        return [
            _segments(text, line, band, colours)
            for text, line, band in zip(glyphs.view(f"U{columns}")[:, 0], lines, bands, strict=True)
        ]


def _segments(text: str, lines: Any, bands: Any, colours: int) -> Segments:
    starts = np.flatnonzero(np.diff(lines * 100 + bands, prepend=-1000)).tolist()
    return [
        Segment(text[start:end], _style(int(lines[start]), int(bands[start]), colours))
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
    ]
