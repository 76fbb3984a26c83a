"""A run's log, in full."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Log

from tui.background import Loader
from tui.library import Entry
from tui.screens.dialogs import Dialog
from tui.terminal import spell
from tui.widgets.run_view import log_of


class RunLog(Dialog[None]):
    """The run's log.txt, followed as it grows. The arrows, PgUp, PgDn, Home and End scroll it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("l", "dismiss")]

    def __init__(self, entry: Entry) -> None:
        super().__init__(f"Log of {entry.name}")
        self.entry = entry
        self._lines: list[str] | None = None
        self._reading = Loader(self, lambda problem: self._show([problem]))

    def body(self) -> ComposeResult:
        yield Log()

    def on_mount(self) -> None:
        self._read()
        self.set_interval(1, self._read)

    def _read(self) -> None:
        self._reading.request(lambda: log_of(self.entry.run.path) or ["Nothing is logged yet."], self._show)

    def _show(self, lines: list[str]) -> None:
        log, known = self.query_one(Log), self._lines or []
        if lines[: len(known)] != known:
            log.clear()
            known = []
        self._lines = lines
        if news := lines[len(known) :]:
            log.write_lines(map(spell, news), scroll_end=log.is_vertical_scroll_end)
