"""Long text and tables, laid out away from the thread that answers keys."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.segment import Segment
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tui.background import Loader


def _laid_out(blocks: Sequence[RenderableType], width: int) -> list[Strip]:
    return list(map(Strip, Console(width=width, markup=False, emoji=False).render_lines(Group(*blocks))))


class Pager(ScrollView, can_focus=True):
    ALLOW_SELECT = False

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.lines: list[Strip] = []
        self._blocks: Sequence[RenderableType] = ()
        self._laying = Loader(self, lambda problem: self._take([Strip([Segment(problem)])]))

    def show(self, blocks: Sequence[RenderableType]) -> None:
        self._blocks = blocks
        self.on_resize()

    def on_resize(self) -> None:
        self._laying.request(partial(_laid_out, self._blocks, max(self.size.width - 1, 20)), self._take)

    def _take(self, lines: list[Strip]) -> None:
        self.lines, self.virtual_size = lines, Size(0, len(lines))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index, style = self.scroll_offset.y + y, self.rich_style
        line = self.lines[index] if index < len(self.lines) else Strip([])
        return line.apply_style(style).adjust_cell_length(self.size.width, style)
