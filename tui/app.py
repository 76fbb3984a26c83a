"""The Textual app. It sets up the terminal and opens the screens."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import LineFilter, NoColor
from textual.screen import Screen

from evoq.analysis.heatmap import TerminalCaps
from tui.screens.catalogue import PAGES
from tui.session import Session
from tui.terminal import CAPS, DARK, PALETTE, PLAIN, AsciiOnly
from tui.typeahead import Typeahead

POLL_SECONDS = 1.0
_NO_COLOUR = NoColor()


class Console(App[None]):
    TITLE = "evoq"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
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
        CAPS.set(caps := TerminalCaps.of(self.console.color_system or "standard", self.no_color, ascii_only))
        self.animation_level = "none"  # Each frame takes time over SSH.
        self.ansi_theme_dark = PALETTE
        theme = DARK if caps.colours >= 256 else PLAIN
        self.register_theme(theme)
        self.theme = theme.name
        self.session = Session(self, root)
        self._typeahead = Typeahead(self, super().on_event)
        for title in PAGES:
            self.add_mode(title, partial(self._open, title))

    def _open(self, title: str) -> Screen[Any]:
        return resolve_name(PAGES[title])(self.session)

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
        self.session.poll()
        self.set_interval(POLL_SECONDS, self.session.poll)

    def action_go(self, title: str) -> None:
        self.session.go(title)

    def action_help(self) -> None:
        from tui.screens.help import Help

        self.push_screen(Help(self.screen))
