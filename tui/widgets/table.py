"""A table that formats only the rows in view, so that ten thousand cost no more than ten."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, ClassVar, Generic, TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from evoq.analysis.heatmap import shorten
from tui.terminal import MUTED, spell

R = TypeVar("R")


@dataclass(frozen=True)
class Column(Generic[R]):
    """It is `width` cells wide, and up to `most` if there is room. The highest `spare` is dropped first."""

    title: str
    cell: Callable[[R], str | Text]
    width: int
    most: int = 0
    right: bool = False
    spare: int = 0
    tight: bool = False


def arrange(columns: Sequence[Column[R]], room: int) -> list[tuple[Column[R], int]]:
    """The columns that fit, with their widths."""
    kept = list(columns)
    while sum(column.width + 1 for column in kept) > room and any(column.spare for column in kept):
        kept.remove(max(reversed(kept), key=lambda column: column.spare))
    left, widths = max(room - sum(column.width + 1 for column in kept), 0), []
    for column in kept:
        widths.append(column.width + min(left, max(column.most - column.width, 0)))
        left -= widths[-1] - column.width
    air = min(left // max(len(kept), 1), 2)
    return [(column, width + air * (not column.tight)) for column, width in zip(kept, widths, strict=True)]


class Table(ScrollView, Generic[R], can_focus=True):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar = {"table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", key_display="↑ ↓", tooltip="Move; so do j, k, PgUp, PgDn, Home and End."),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "page(-1e9)"),
        Binding("end", "page(1e9)"),
    ]

    class Moved(Message):
        """The user put the cursor on another row."""

    def __init__(self, empty: str = "", has_cursor: bool = True, **options: Any) -> None:
        super().__init__(**options)
        self.empty, self.has_cursor = empty, has_cursor
        self.columns: Sequence[Column[R]] = ()
        self.rows: Sequence[R] = ()
        self.cursor = 0

    @property
    def row(self) -> R | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, columns: Sequence[Column[R]], rows: Sequence[R], cursor: int | None = None) -> None:
        self.columns, self.rows = columns, rows
        self.virtual_size = Size(0, len(rows) + 1)
        before, self.cursor = self.cursor, self._within(self.cursor if cursor is None else cursor)
        if self.cursor != before:
            self.call_after_refresh(self._reveal)
        self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(len(self.rows), 1) + 1

    def action_move(self, rows: int) -> None:
        if not self.has_cursor:
            self.scroll_relative(y=rows, animate=False, immediate=True)
        elif (target := self._within(self.cursor + rows)) != self.cursor:
            self.refresh_line(self.cursor + 1)
            self.cursor = target
            self.refresh_line(target + 1)
            self._reveal()
            self.post_message(self.Moved())

    def action_page(self, pages: float) -> None:
        self.action_move(int(pages * max(self.size.height - 1, 1)))

    def on_click(self, event: events.Click) -> None:
        if self.has_cursor and (place := event.get_content_offset(self)) and place.y:
            self.action_move(self.scroll_offset.y + place.y - 1 - self.cursor)

    def on_resize(self) -> None:
        self.call_after_refresh(self._reveal)

    def _within(self, row: int) -> int:
        return max(min(row, len(self.rows) - 1), 0)

    def _reveal(self) -> None:
        if self.has_cursor:
            top = min(max(self.scroll_offset.y, self.cursor - self.size.height + 2), self.cursor)
            self.scroll_to(y=top, animate=False, immediate=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        width = self.scrollable_content_region.width
        self._frame = width, self.rich_style, arrange(self.columns, width)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        (width, style, columns), index, segments = self._frame, self.scroll_offset.y + y - 1, []
        if not self.rows:
            segments = [Segment(f" {spell(self.empty)}" if y == 0 else "", Style.parse(MUTED))]
        elif index < len(self.rows):
            for column, room in columns:
                cell = column.cell(self.rows[index]) if y else Text(column.title, f"bold {MUTED}")
                segments += self._fit(cell, room, column.right)
        strip = Strip(segments).apply_style(style).adjust_cell_length(width, style)
        if self.has_cursor and self.rows and y and index == self.cursor:
            lit = self.get_component_rich_style("table--cursor")
            lit = lit if lit.reverse else lit.background_style + Style(bold=lit.bold, underline=lit.underline)
            return Strip(Segment.apply_style(strip, post_style=lit), width)
        return strip

    def _fit(self, cell: str | Text, room: int, right: bool) -> list[Segment]:
        if isinstance(cell, Text) and cell.spans:
            drawn = list(Strip(cell.render(self.app.console)).crop(0, room))
        else:
            style = self.app.console.get_style(cell.style) if isinstance(cell, Text) and cell.style else None
            drawn = [Segment(shorten(spell(cell), room), style)]
        gap = " " * (room - Segment.get_line_length(drawn))
        return [Segment(gap), *drawn, Segment(" ")] if right else [*drawn, Segment(f"{gap} ")]


def text_columns(titles: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> list[Column[Any]]:
    """For rows of text. The first `left` are aligned left and may be cut. The last may be dropped."""
    columns: list[Column[Any]] = []
    for n, title in enumerate(titles):
        most = max(cell_len(text) for text in [title, *(row[n] for row in rows)])
        width = min(most, 14) if n < left else most
        cell = itemgetter(n)
        columns.append(Column(title, cell, width, most, right=n >= left, spare=max(n - left, 0)))
    return columns
