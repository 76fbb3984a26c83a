"""A heatmap of things that have names and no order, such as species or actions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from rich.segment import Segment
from rich.style import Style

from evoq.analysis.heatmap import Segments
from tui.terminal import CAPS, spell
from tui.widgets.chart import INKS
from tui.widgets.heatmap import Grid, Heatmap


@dataclass(frozen=True, eq=False)
class Patches(Grid):
    """`values` are places in `INKS`. `names` are the inks', and `read` gives words for (row, column)."""

    names: Sequence[str] = ()
    read: Callable[[int, int], str] = lambda row, column: ""


class PatchMap(Heatmap):
    """It shows a plain `Grid` as any heatmap does."""

    def _palette(self, grid: Grid) -> tuple[str, ...]:
        if not isinstance(grid, Patches):
            return super()._palette(grid)
        return tuple(ink.colour if CAPS.get().colours else ink.mark for ink in INKS)

    def _levels(self, grid: Grid, values: np.ndarray) -> np.ndarray:
        return values.astype(int) if isinstance(grid, Patches) else super()._levels(grid, values)

    def _legend(self, grid: Grid, width: int) -> Segments:
        if not isinstance(grid, Patches):
            return super()._legend(grid, width)
        if not grid.names:
            return [Segment(f" {spell(grid.read(*self.cursor))}", Style(bold=True))]
        line: Segments = []
        for n, (name, ink) in enumerate(zip(grid.names, self._inks, strict=False)):
            here = n == grid.values[self.cursor]
            line += [Segment(" " if n else ""), CAPS.get().swatch(ink), Segment(" ")]
            line += [Segment(spell(name), Style(bold=here, underline=here))]
        return line
