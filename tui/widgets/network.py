"""A network of any shape, from inputs on the left to outputs on the right."""

from typing import Any, ClassVar

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType

from evoq.analysis.heatmap import Segments
from evoq.analysis.neat import Drawing, Link
from tui.terminal import CAPS, spell
from tui.widgets.chart import braille
from tui.widgets.figure import FAINT, Figure

Cell = tuple[str, Style | None]
_POSITIVE, _NEGATIVE = Style(color="red"), Style(color="blue")
_NAMED_FROM = 36
"""The least width that leaves room for names."""


class Network(Figure):
    """`unit` is the place of the node whose links alone are drawn, if any."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,right", "step(1)", key_display="← → ↑ ↓", tooltip="Show one unit's links and weights."),
        Binding("up,left", "step(-1)"),
    ]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.drawing = Drawing([], [])
        self.unit: int | None = None

    def show(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.unit = self.unit if (self.unit or 0) < len(drawing.nodes) else None
        hidden = sum(node.kind == "hidden" for node in drawing.nodes)
        self.caption("Network", f"{hidden} hidden, {len(drawing.links)} links")
        self.redraw()

    def action_step(self, by: int) -> None:
        """The whole network, then hidden units, outputs and inputs."""
        order = [None, *reversed(range(len(self.drawing.nodes)))]
        self.unit = order[(order.index(self.unit) + by) % len(order)]
        self.redraw(self.message)

    def _links(self, rows: int) -> list[Link]:
        """As many as can be told apart. Direct links come last, or they would hide what has evolved."""
        links = sorted(self.drawing.links, key=lambda link: -abs(link.weight))
        if self.unit is not None:
            return [link for link in links if self.unit in (link.source, link.target)]
        return [k for k in links if not k.direct][: 2 * rows] + [k for k in links if k.direct][:rows]

    def draw(self, width: int, height: int) -> list[Segments]:
        nodes, rows = self.drawing.nodes, height - 1
        names = [spell(node.name)[: width // 4 if width >= _NAMED_FROM else 0] for node in nodes]
        left, right = (
            1 + max((len(name) for name, node in zip(names, nodes, strict=True) if node.y == end), default=0)
            for end in (0, 1)
        )
        places = [(int(node.x * rows), left + round(node.y * (width - left - right - 1))) for node in nodes]
        cells: list[list[Cell]] = [[(" ", None)] * width for _ in range(rows)]
        links = self._links(rows)
        self._draw_links(cells, places, links)
        for n in sorted(range(len(nodes)), key=lambda n: n == self.unit):
            (row, column), node = places[n], nodes[n]
            dot = ("O" if CAPS.get().ascii_only else "○") if node.kind == "hidden" else "●"
            text = f"{names[n]} {dot}".rjust(left + 1) if node.y == 0 else f"{dot} {names[n]}"
            text = text.ljust(right + 1) if node.y == 1 else text if node.y == 0 else dot + names[n]
            start = 0 if node.y == 0 else column
            style = Style(bold=node.kind == "hidden", reverse=n == self.unit)
            cells[row][start : start + len(text)] = [(glyph, style) for glyph in text]
        lines = [list(Segment.simplify(Segment(*cell) for cell in row)) for row in cells]
        return [*lines, self._legend(links)]

    def _draw_links(self, cells: list[list[Cell]], places: list[tuple[int, int]], links: list[Link]) -> None:
        """Without colour, a negative link is dashed."""
        rows, columns = len(cells), len(cells[0])
        faint = self.unit is None and not all(link.direct for link in links)
        dots, owners = np.zeros((2, 4 * rows, 2 * columns), bool), np.full((rows, columns), -1)
        for n, link in reversed(list(enumerate(links))):
            start, end = np.array([places[link.source], places[link.target]]) * (4, 2) + (2, 1)
            points = np.linspace(start, end, np.abs(end - start).max() + 1).round().astype(int)
            if link.weight < 0 and not (CAPS.get().colours or CAPS.get().ascii_only):
                points = points[np.arange(len(points)) % 6 < 2]
            dots[int(faint and link.direct), points[:, 0], points[:, 1]] = True
            owners[points[:, 0] // 4, points[:, 1] // 2] = n
        bits = [braille(layer) for layer in dots]
        for row, column in np.argwhere(owners >= 0).tolist():
            link = links[owners[row, column]]
            behind = faint and link.direct
            plain = "." if behind else "+" if link.weight > 0 else "-"
            glyph = plain if CAPS.get().ascii_only else chr(0x2800 + bits[behind][row, column])
            cells[row][column] = glyph, FAINT if behind else _POSITIVE if link.weight > 0 else _NEGATIVE

    def _legend(self, links: list[Link]) -> Segments:
        nodes = self.drawing.nodes
        if self.unit is not None:
            weights = (
                f"{'from' if k.target == self.unit else 'to'} "
                f"{nodes[k.source + k.target - self.unit].name} {k.weight:+.3g}"
                for k in links
            )
            name, words = f" {nodes[self.unit].name}: ", ", ".join(weights) or "no links"
            return [Segment(spell(name), Style(bold=True)), Segment(spell(words))]
        marks = ("+", "-") if CAPS.get().ascii_only else ("⠤⠤", "⠤⠤" if CAPS.get().colours else "⠄⠄")
        drawn, count = len(links), len(self.drawing.links)
        return [
            Segment(f" {marks[0]} positive", _POSITIVE),
            Segment(f" {marks[1]} negative", _NEGATIVE),
            Segment(f"  {drawn} strong links of {count}" if drawn < count else "", FAINT),
        ]
