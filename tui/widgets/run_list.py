"""The runs, to filter, sort and mark. Lists of one `Selection` share its filter and marks."""

from collections.abc import Callable
from typing import Any, ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input

from evoq.config.words import duration, natural_order, score
from tui.library import Entry, Selection
from tui.terminal import MUTED, STATUS_STYLES, plain
from tui.widgets.table import Column, Table

BAR = 8

ORDERS: dict[str, Callable[[Entry], Any]] = {
    "name": lambda entry: natural_order(entry.name),
    "newest": lambda entry: entry.created,
    "status": lambda entry: [*STATUS_STYLES, entry.status].index(entry.status),
    "held out": lambda entry: entry.held_out,
    "fitness": lambda entry: entry.fitness,
    "method": lambda entry: (entry.method, natural_order(entry.task)),
    "time": lambda entry: entry.seconds,
}
_FALLING = ("newest", "held out", "fitness", "time")


def ordered(entries: list[Entry], order: str, reverse: bool) -> list[Entry]:
    """Runs that have no value for the order come last, either way."""
    key = ORDERS[order]
    known = [entry for entry in entries if key(entry) is not None]
    known.sort(key=key, reverse=reverse != (order in _FALLING))
    return known + [entry for entry in entries if key(entry) is None]


def _bar(entry: Entry) -> Text:
    full = int(entry.share * BAR)
    style = STATUS_STYLES.get(entry.status, "").removeprefix("bold ")
    return Text.assemble(("━" * full, style), ("─" * (BAR - full), MUTED))


def _done(entry: Entry) -> str:
    return f"{entry.done}/{entry.total}"


class RunList(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "mark", "mark", tooltip="Mark the run. Other screens and keys act on those marked."),
        Binding("a", "mark_all", tooltip="Mark all the runs listed, or clear the marks."),
        Binding(
            "slash", "filter", "filter", tooltip="Filter by name, glob, method, task, status or KEY=VALUE."
        ),
        Binding("s", "sort", tooltip=f"Sort by the next of: {', '.join(ORDERS)}."),
        Binding("S", "reverse", tooltip="Reverse the order."),
        Binding("enter,down", "leave_filter", "keep the filter"),
        Binding("escape", "clear", "clear", tooltip="Clear the filter."),
    ]

    class Changed(Message):
        """The run under the cursor is another, or has changed."""

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.selection = selection
        self.order, self.reverse = "name", False
        self.table: Table[Entry] = Table("No run matches. Esc clears the filter.")
        self.filter = Input(placeholder="eq running !seed=0 *-s1", compact=True, select_on_focus=False)

    def compose(self) -> ComposeResult:
        yield self.table
        yield self.filter

    def on_mount(self) -> None:
        self.filter.display = False

    def update(self) -> None:
        selection = self.selection
        rows = ordered(selection.listed, self.order, self.reverse)
        cursor = next((n for n, entry in enumerate(rows) if entry.name == selection.current), None)
        self.table.show(self._columns(rows), rows, cursor)
        notes = [f"Runs: {len(rows)}"]
        if selection.search:
            notes = [f"Runs: {len(rows)} of {len(selection.entries)}", f"filter: {selection.search}"]
        if selection.marked:
            notes.append(f"{len(selection.marked)} marked")
        self.border_title = plain(" · ".join(notes))
        self.border_subtitle = f"s sorts: by {self.order}{', reversed' if self.reverse else ''}"
        self.on_table_moved()

    def _columns(self, rows: list[Entry]) -> list[Column[Entry]]:
        def widest(title: str, text: Callable[[Entry], str]) -> int:
            return max(map(cell_len, {title, *map(text, rows)}))

        marked, names = self.selection.marked, widest("Name", lambda e: e.name)
        scores = max(widest("Held out", lambda e: score(e.held_out)), widest("", lambda e: score(e.fitness)))
        return [
            Column("", lambda e: Text("●" if e.name in marked else "", "yellow"), 1, tight=True),
            Column("Name", lambda e: e.name, min(names, 16), most=names),
            Column("Method", lambda e: e.method, min(widest("Method", lambda e: e.method), 10), spare=3),
            Column("Task", lambda e: e.task, min(widest("Task", lambda e: e.task), 16), spare=6),
            Column("Status", lambda e: Text(e.status, STATUS_STYLES.get(e.status, "")), 8),
            Column("Progress", _bar, BAR, spare=4),
            Column("Done", _done, widest("Done", _done), right=True, spare=1),
            Column("Left", lambda e: duration(e.seconds_left), 11, right=True, spare=2),
            Column("Held out", lambda e: score(e.held_out), scores, right=True),
            Column("Fitness", lambda e: score(e.fitness), scores, right=True, spare=5),
            Column("Time", lambda e: duration(e.seconds), 11, right=True, spare=7),
            Column("Updates", lambda e: f"{e.updates:,}", 13, right=True, spare=9),
            Column(" Back end", lambda e: f" {e.place}", 18, spare=8),
        ]

    def on_table_moved(self) -> None:
        if self.table.row:
            self.selection.current = self.table.row.name
        self.post_message(self.Changed())

    def action_mark(self) -> None:
        if self.table.row:
            self.selection.marked ^= {self.table.row.name}
            self.update()
            self.table.action_move(1)

    def action_mark_all(self) -> None:
        listed, marked = {entry.name for entry in self.table.rows}, self.selection.marked
        self.selection.marked = set() if listed <= marked else marked | listed
        self.update()

    def action_sort(self) -> None:
        names = list(ORDERS)
        self.order, self.reverse = names[(names.index(self.order) + 1) % len(names)], False
        self.update()

    def action_reverse(self) -> None:
        self.reverse = not self.reverse
        self.update()

    def action_filter(self) -> None:
        self.filter.value, self.filter.display = self.selection.search, True
        self.screen.set_focus(self.filter)

    def on_input_changed(self, event: Input.Changed) -> None:
        self.selection.search = event.value.strip()
        self.update()

    def on_input_submitted(self) -> None:
        self.action_leave_filter()

    def on_input_blurred(self) -> None:
        self.filter.display = False

    def action_leave_filter(self) -> None:
        self.screen.set_focus(self.table)

    def applies(self, action: str) -> bool:
        return bool(self.selection.entries) and self.check_action(action, ())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """With no filter to keep or clear, Enter and Esc are the screen's."""
        typing = self.screen.focused is self.filter
        return {"leave_filter": typing, "clear": typing or bool(self.selection.search)}.get(action, True)

    def action_clear(self) -> None:
        self.filter.value = self.selection.search = ""
        self.action_leave_filter()
        self.update()
