"""What all screens share: the runs, the user's choice among them, and the terminal's abilities."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import LineFilter, NoColor
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen, Screen
from textual.signal import Signal

from tui import actions
from tui.background import Errand, attempt
from tui.library import Entry, Library
from tui.look import DARK, PALETTE, PLAIN, AsciiOnly, Look
from tui.machine import Gauge, gauges
from tui.screens.catalogue import PAGES
from tui.typeahead import Typeahead

POLL_SECONDS = 1.0
_COLOURS = {"truecolor": 2**24, "256": 256}
_NO_COLOUR = NoColor()


def _open(where: str) -> Screen[Any]:
    return resolve_name(where)()


class Console(App[None]):
    TITLE = "evoq"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    MODES: ClassVar = {title: partial(_open, where) for title, where in PAGES.items()}
    DEFAULT_MODE = next(iter(PAGES))
    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "-narrow"), (130, "-wide")]  # type: ignore[misc]
    VERTICAL_BREAKPOINTS: ClassVar = [(0, "-short"), (36, "-tall")]  # type: ignore[misc]
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(f"{n},f{n}", f"go({title!r})") for n, title in enumerate(PAGES, 1)),
        Binding("question_mark", "help"),
        Binding("q,ctrl+c", "quit"),
    ]

    def __init__(self, root: Path, ascii_only: bool = False) -> None:
        self._more_filters: list[LineFilter] = [AsciiOnly()] if ascii_only else []
        super().__init__()
        colours = 0 if self.no_color else _COLOURS.get(self.console.color_system or "", 16)
        self.look = Look(colours, ascii_only)
        self.animation_level = "none"  # over SSH each frame costs
        self.ansi_theme_dark = PALETTE
        theme = DARK if colours >= 256 else PLAIN
        self.register_theme(theme)
        self.theme = theme.name

        self.library = Library(root)
        self.scanned = False
        self.entries: list[Entry] = []
        self.gauges: list[Gauge] = []
        self.search = ""
        self.marked: set[str] = set()
        self.current: str | None = None
        """The name of the run under the cursor."""
        self.labels: dict[str, str] = {}
        """The user's names for groups, by glob."""
        self.template: Entry | None = None
        """A run whose settings the form is to begin from."""
        self.launching = False
        self._awaited: str | None = None
        self.changed: Signal[None] = Signal(self, "changed")
        self._typeahead = Typeahead(self, super().on_event)
        self._scanning = Errand(self, lru_cache(1)(self.complain))  # once, and not every second
        self._measuring = Errand(self, lambda _: None)

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's filter for NO_COLOR leaves greys unless the theme is the terminal's own, as PLAIN is.
        filters = super().get_line_filters()
        return [*([_NO_COLOUR] if self.no_color else filters), *self._more_filters]

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            self._typeahead.put(event)
        else:
            await super().on_event(event)

    def delay_update(self, delay: float = 0.005) -> None:
        """Textual would wait 50 ms at each change of screen, which is all the time that a key may take."""
        super().delay_update(delay)

    def on_mount(self) -> None:
        self.poll()
        self.set_interval(POLL_SECONDS, self.poll)

    def poll(self) -> None:
        self._scanning.request(self.library.scan, self._scanned)
        self._measuring.request(gauges, self._measured)

    def _scanned(self, entries: list[Entry]) -> None:
        arrived = any(entry.name == self._awaited for entry in entries)
        if arrived:
            self.current, self._awaited = self._awaited, None
        if arrived or entries != self.entries or not self.scanned:
            self.entries, self.scanned = entries, True
            self.marked &= {entry.name for entry in entries}
            self.changed.publish(None)

    def _measured(self, readings: list[Gauge]) -> None:
        self.gauges = readings
        for bar in self.screen_stack[0].query("TopBar"):
            bar.refresh()

    @property
    def listed(self) -> list[Entry]:
        """The runs that pass the filter."""
        return [entry for entry in self.entries if entry.matches(self.search)]

    @property
    def chosen(self) -> list[Entry]:
        """The runs to study: those marked, or else all that are listed. A study stands for its runs."""
        picked = [entry for entry in self.entries if entry.name in self.marked] or self.listed
        names = {name for entry in picked for name in (entry.name, *entry.members)}
        return [entry for entry in self.entries if entry.name in names and not entry.is_study]

    @property
    def focal(self) -> str | None:
        """The name of the run under the cursor; for a study, that of its first run."""
        return next(
            (e.members[0] for e in self.entries if e.name == self.current and e.members), self.current
        )

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        self.notify(self.look.spell(text), severity=severity, markup=False, timeout=4 + len(text) / 20)

    def complain(self, text: str) -> None:
        self.tell(text, "error")

    def carry_out(self, work: Callable[[], str]) -> None:
        """Do something that changes runs or files, and tell the user what it returns or raises."""

        def report(tell: Callable[[str], None], text: str) -> None:
            tell(text)
            self.poll()

        self.run_worker(attempt(work, partial(report, self.tell), partial(report, self.complain)))

    def launch(self, arguments: list[str], failed: Callable[[str], None] | None = None) -> None:
        """Carry out an `evoq run ... --detach`, and show its first run."""
        origin = self.current_mode

        def started(names: list[str]) -> None:
            self.launching, self.search, self._awaited = False, "", names[0]
            self.clear_notifications()
            self.tell(f"Started {actions.listing(names)}. It is safe to quit: runs go on.")
            if self.current_mode == origin:
                self.action_go("Runs")
            self.poll()

        def refused(problem: str) -> None:
            self.launching = False
            self.clear_notifications()
            (failed or self.complain)(problem)

        if not self.launching:
            self.launching = True
            self.tell("Starting…")
            self.run_worker(attempt(partial(actions.launch, arguments), started, refused))

    def action_go(self, title: str) -> None:
        if not isinstance(self.screen, ModalScreen):
            self.switch_mode(title)

    def action_help(self) -> None:
        from tui.screens.help import Help

        self.push_screen(Help(self.screen))
