"""A grid of values in colour, with axes, a legend and a cursor that reads them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from evoq.analysis.heatmap import Segments
from evoq.analysis.palette import Scale
from evoq.arrays import Doubles, Integers
from tui.library import number
from tui.terminal import CAPS, spell
from tui.widgets.figure import FAINT, Axis, Figure, brief, stamped

BYTES_A_SCREEN = 68_000
"""What a screenful of heatmaps may spend on changes of colour, which a slow link feels."""
ECONOMIES = ((1, 1), (2, 1), (4, 1), (4, 2))
"""Ways to stay within that, in turn: keep every nth of the true colours, and draw columns n cells wide."""

_CURSOR = Style(color="bright_white", bgcolor="black", bold=True)


@dataclass(frozen=True, eq=False)
class Grid:
    """`values[row, column]`, with row 0 the lowest. `quantity` names them beside the cursor's reading."""

    title: str
    values: Doubles
    x: Axis
    y: Axis
    scale: Scale
    quantity: str = ""
    note: str = ""


def _bytes(lines: list[Segments], a_colour: int) -> int:
    """About what the terminal is sent for the lines' styles."""
    styles = (segment.style for line in lines for segment in line if segment.style)
    return sum(6 + (2 * a_colour + 4 if style.color else a_colour) for style in styles)


def _nearest(count: int, cells: int, stride: int = 1) -> Integers:
    """Which of `count` values each cell shows, if `stride` cells in a row show the same."""
    middles = np.minimum(np.arange(cells) // stride * stride + stride / 2, cells - 0.5)
    return (middles * count / cells).astype(np.int64)


class Heatmap(Figure):
    """`cursor` is (row, column) in the grid. With `fine` a key moves it by a value, and else by a cell."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "move(0, -1)", key_display="← → ↑ ↓", tooltip="Move the cursor; faster with Shift."),
        Binding("right", "move(0, 1)"),
        Binding("up", "move(1, 0)"),
        Binding("down", "move(-1, 0)"),
        Binding("shift+left", "move(0, -8)"),
        Binding("shift+right", "move(0, 8)"),
        Binding("shift+up", "move(4, 0)"),
        Binding("shift+down", "move(-4, 0)"),
    ]

    class Pointed(Message):
        """The user moved the cursor."""

        def __init__(self, heatmap: "Heatmap") -> None:
            super().__init__()
            self.heatmap, self.cursor = heatmap, heatmap.cursor

    def __init__(self, fine: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.grid: Grid | None = None
        self.cursor, self._fine = (0, 0), fine
        self._area = Region(0, 0, 1, 1)
        self._inks: tuple[str, ...] = ()

    def show(self, grid: Grid) -> None:
        self.grid = grid
        self.point_at(self.cursor)
        self.caption(grid.title, grid.note)
        self.redraw()

    def say(self, message: str, title: str | None = None) -> None:
        self.grid = None
        super().say(message, title)

    @property
    def reading(self) -> float | None:
        """The value under the cursor, if it is defined."""
        return number(self.grid.values[self.cursor].item()) if self.grid else None

    def point_at(self, cursor: tuple[int, int]) -> None:
        if self.grid:
            rows, columns = self.grid.values.shape
            before = self._cell(self.grid)
            self.cursor = min(max(cursor[0], 0), rows - 1), min(max(cursor[1], 0), columns - 1)
            legend = Region(0, self.size.height - 1, self.size.width, 1)
            self.refresh(Region(*before, 1, 1), Region(*self._cell(self.grid), 1, 1), legend)
        else:
            self.cursor = cursor

    def action_move(self, up: int, right: int) -> None:
        if self.grid:
            cells = self._area.height, self._area.width
            sizes = zip(self.grid.values.shape, cells, strict=True)
            rise, run = (1 if self._fine else max(round(count / room), 1) for count, room in sizes)
            self.point_at((self.cursor[0] + up * rise, self.cursor[1] + right * run))
            self.post_message(self.Pointed(self))

    def on_click(self, event: events.Click) -> None:
        area, place = self._area, event.get_content_offset(self)
        if self.grid and place is not None and area.contains(*place):
            rows, columns = self.grid.values.shape
            row = _nearest(rows, area.height)[area.bottom - 1 - place.y]
            self.point_at((int(row), int(_nearest(columns, area.width)[place.x - area.x])))
            self.post_message(self.Pointed(self))

    def _cell(self, grid: Grid) -> tuple[int, int]:
        area, (rows, columns) = self._area, grid.values.shape
        x = area.x + Axis(0, columns).cell(self.cursor[1] + 0.5, area.width)
        return x, area.bottom - 1 - Axis(0, rows).cell(self.cursor[0] + 0.5, area.height)

    def draw(self, width: int, height: int) -> list[Segments]:
        assert self.grid
        grid, rows = self.grid, height - 2
        ticks = grid.y.ticks(rows, 3)
        margin = self.margin(ticks, rows, grid.y.name)
        indent = Segment.get_line_length(margin[0])
        self._area = Region(indent, 0, max(width - indent, 1), rows)
        allowed = BYTES_A_SCREEN * self.outer_size.area / max(self.app.size.area, 1)
        inks, true = self._palette(grid), CAPS.get().colours > 256
        for nth, stride in ECONOMIES:
            kept = np.linspace(0, len(inks) - 1, len(inks[:: nth if len(inks) > 16 else 1]))
            self._inks = tuple(inks[round(level)] for level in kept)
            body = self._body(grid, stride)
            if _bytes(body, 17 if true else 9) <= allowed:
                break
        picture = [a + b for a, b in zip(margin, body, strict=True)]
        return [*picture, self.ruler(grid.x, indent, self._area.width, grid.x.name), []]

    def _palette(self, grid: Grid) -> tuple[str, ...]:
        return CAPS.get().palette(grid.scale.signed)

    def _levels(self, grid: Grid, values: Doubles) -> Integers:
        return grid.scale.levels(values, len(self._inks))

    def _body(self, grid: Grid, stride: int) -> list[Segments]:
        caps, (rows, columns) = CAPS.get(), grid.values.shape
        down = _nearest(rows, self._area.height * caps.rows_per_line)[::-1]
        shown = grid.values[np.ix_(down, _nearest(columns, self._area.width, stride))]
        return caps.heatmap(np.where(np.isnan(shown), -1, self._levels(grid, shown)), self._inks)

    def overlay(self, y: int, line: Strip) -> Strip:
        assert self.grid
        if self.is_last(y):
            return self.strip(self._legend(self.grid, line.cell_length), line.cell_length)
        x, row = self._cell(self.grid)
        if y != row:
            return line
        return stamped(line, x, *(("┼", _CURSOR) if CAPS.get().colours else ("X", Style(reverse=True))))

    def _legend(self, grid: Grid, width: int) -> Segments:
        value = "-" if self.reading is None else f"{self.reading:z.4g}"
        reading = spell(f"{grid.quantity} {value}")
        low, high = f" {brief(grid.scale.low)} ", f" {brief(grid.scale.high)}"
        if width < len(low + high + reading) + 3:  # A reading that was cut short would mislead.
            low = high = " "
        room = width - len(low) - len(high)
        inks = self._inks
        cells = max(min(room - len(grid.quantity) - 11, max(len(inks), 21)), 3)
        swatches = [CAPS.get().swatch(inks[level]) for level in _nearest(len(inks), cells)]
        reading = f"{reading} ".rjust(room - cells)
        return [Segment(low, FAINT), *swatches, Segment(high, FAINT), Segment(reading, Style(bold=True))]
