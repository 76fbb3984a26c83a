"""Draws a grid of values in a terminal's cells, for `evoq map` and for the console."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from evoq.analysis.palette import Depth, palette
from evoq.arrays import Integers

Segments = list[Segment]
"""One line of a terminal."""

_DEPTHS: dict[int, Depth] = {16: "standard", 256: "256", 2**24: "truecolor"}


@dataclass(frozen=True)
class TerminalCaps:
    """What a terminal can show. `colours` is 0, 16, 256 or 2**24."""

    colours: int
    ascii_only: bool

    @classmethod
    def of(cls, color_system: str | None, no_color: bool, ascii_only: bool) -> "TerminalCaps":
        """From a Rich console's settings of the same names."""
        colours = {None: 0, "256": 256, "truecolor": 2**24}.get(color_system, 16)
        return cls(0 if no_color else colours, ascii_only)

    @property
    def rows_per_line(self) -> int:
        """Half blocks show two rows of a grid in one line, but need both colour and Unicode."""
        return 2 if self.colours and not self.ascii_only else 1

    def palette(self, signed: bool) -> tuple[str, ...]:
        return palette(_DEPTHS.get(self.colours, "ascii" if self.ascii_only else "shades"), signed)

    def swatch(self, ink: str) -> Segment:
        return Segment(" ", _style(None, ink)) if self.colours else Segment(ink)

    def heatmap(self, levels: Integers, inks: tuple[str, ...]) -> list[Segments]:
        """`levels` [rows from the top, columns] are positions in `inks`, and -1 marks an unknown value."""
        rows, step = levels.tolist(), self.rows_per_line
        if not self.colours:
            return [[Segment("".join((*inks, "?")[level] for level in row))] for row in rows]
        pairs = zip(rows[::step], rows[step - 1 :: step], strict=True)
        return [half_blocks(upper, lower, (*inks, "bright_black")) for upper, lower in pairs]


def shorten(text: str, width: int) -> str:
    """Cut from the middle, since names differ most at their ends."""
    if cell_len(text) <= width:
        return text
    tail = set_cell_size(text[::-1], max(width - 1, 0) // 2)[::-1]
    return set_cell_size(text, max(width - 1 - cell_len(tail), 0)) + "…" + tail


@cache
def _style(front: str | None, back: str) -> Style:
    return Style(color=front, bgcolor=back)


def half_blocks(upper: list[int], lower: list[int], inks: tuple[str, ...]) -> Segments:
    """Two rows of levels as one line. A segment goes on while its two colours can draw the next cell."""
    line: Segments = []
    text, back, front = "", upper[0], None
    for (top, bottom), run in groupby(zip(upper, lower, strict=True)):
        other = bottom if top == back else top
        if back not in (top, bottom) or (other != back and front not in (None, other)):
            line.append(Segment(text, _style(None if front is None else inks[front], inks[back])))
            text, back, front, other = "", bottom, None, top
        if other != back:
            front = other
        text += (" " if other == back else "▀" if other == top else "▄") * len(list(run))
    return [*line, Segment(text, _style(None if front is None else inks[front], inks[back]))]
