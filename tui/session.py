"""What all screens share: the runs, the user's selection among them, and the ways to act on them."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from textual.app import App
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen
from textual.signal import Signal

from evoq.analysis.groups import listing
from tui import actions
from tui.background import Loader, attempt, reason
from tui.library import Entry, Library, Selection
from tui.machine import Gauge, gauges
from tui.terminal import spell


class Session:
    """`changed` is published when the runs have changed, and `measured` when the machine's load has."""

    def __init__(self, app: App[Any], root: Path) -> None:
        self.app, self.root, self.selection = app, root, Selection()
        self.scanned = self.launching = False
        self.gauges: list[Gauge] = []
        self.template: Entry | None = None
        """A run whose settings the form is to begin from."""
        self.changed: Signal[None] = Signal(app, "changed")
        self.measured: Signal[None] = Signal(app, "measured")
        self._library = Library(root)
        self._awaited: str | None = None
        self._scanning = Loader(app, lru_cache(1)(self.complain))  # It complains once, not every second.
        self._measuring = Loader(app, lambda _: None)

    def poll(self) -> None:
        self._scanning.request(self._library.scan, self._scanned)
        self._measuring.request(gauges, self._measured)

    def _scanned(self, entries: list[Entry]) -> None:
        selection, names = self.selection, {entry.name for entry in entries}
        if arrived := self._awaited in names:
            selection.current, self._awaited = self._awaited, None
        if arrived or entries != selection.entries or not self.scanned:
            selection.entries, self.scanned = entries, True
            selection.marked &= names
            self.changed.publish(None)

    def _measured(self, readings: list[Gauge]) -> None:
        self.gauges = readings
        self.measured.publish(None)

    def go(self, title: str) -> None:
        if not isinstance(self.app.screen, ModalScreen):
            self.app.switch_mode(title)

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.app.notify(spell(text), severity=severity, markup=False, timeout=4 + len(text) / 20)

    def complain(self, problem: Exception | str) -> None:
        self.tell(problem if isinstance(problem, str) else reason(problem), "error")

    def carry_out(self, work: Callable[..., str], *arguments: object) -> None:
        """Do something that changes runs or files, and tell the user what it returns or raises."""

        async def task() -> None:
            await attempt(partial(work, *arguments), self.tell, self.complain)
            self.poll()

        self.app.run_worker(task())

    def launch(self, arguments: list[str], failed: Callable[[Exception], None] | None = None) -> None:
        """Carry out an `evoq run ... --detach`, and show its first run."""
        origin = self.app.current_mode

        def started(names: list[str]) -> None:
            self.launching, self.selection.search, self._awaited = False, "", names[0]
            self.app.clear_notifications()
            self.tell(f"Started {listing(names)}. It is safe to quit: runs go on.")
            if self.app.current_mode == origin:
                self.go("Runs")
            self.poll()

        def refused(error: Exception) -> None:
            self.launching = False
            self.app.clear_notifications()
            (failed or self.complain)(error)

        if not self.launching:
            self.launching = True
            self.tell("Starting…")
            self.app.run_worker(attempt(partial(actions.launch, arguments), started, refused))
