"""What the numbered screens have in common."""

import shlex
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from evoq.analysis.groups import parse_labels
from tui.screens.catalogue import PAGES
from tui.screens.dialogs import Ask, Confirm, Picker
from tui.session import Session
from tui.widgets.bars import KeyBar, TopBar
from tui.widgets.fields import TextField


class Page(Screen[None]):
    """A subclass gives its `body`, and is told to `update`. Its docstring and bindings are its help."""

    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.selection, self._top_bar = session, session.selection, TopBar(PAGES)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def update(self) -> None:
        """The page has come into view, or the runs have changed while it is."""

    def key_bar(self) -> KeyBar:
        return KeyBar()

    def compose(self) -> ComposeResult:
        yield self._top_bar
        yield from self.body()
        yield self.key_bar()

    def on_mount(self) -> None:
        self.session.changed.subscribe(self, self._runs_changed)
        self.session.measured.subscribe(self, self._show_load)

    def confirm(self, heading: str, question: str, then: Callable[[], None]) -> None:
        self.app.push_screen(Confirm(heading, question), lambda yes: then() if yes else None)

    def on_screen_resume(self) -> None:
        self._runs_changed()

    def _show_load(self, _: None = None) -> None:
        self._top_bar.show(self.selection.entries, self.session.gauges)

    def _runs_changed(self, _: None = None) -> None:
        self._show_load()
        if self.session.scanned and self.app.screen is self:
            self.update()


class SelectionPage(Page):
    """A page about the chosen runs: those marked, or else all that are listed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "pick", "pick", tooltip="Pick the runs. With none marked, all those listed count."),
        Binding("g", "label", tooltip="Label groups of runs yourself, for Compare and Analysis."),
        Binding("escape", "app.go('Runs')", tooltip="Back to the runs."),
    ]

    _seen: object = None

    def load(self) -> None:
        """The `inputs` has changed."""

    def inputs(self) -> tuple[object, ...]:
        """All that the page depends on."""
        return *(entry.version for entry in self.selection.chosen), self.selection.labels

    def update(self) -> None:
        if (inputs := self.inputs()) != self._seen:
            self._seen = inputs
            self.load()

    @property
    def scope(self) -> str:
        """Which runs are chosen, in words."""
        count = len(self.selection.chosen)
        kind = "marked " if self.selection.marked else "listed " if self.selection.search else ""
        return f"{'All ' if count > 1 and not kind else ''}{count} {kind}{'run' if count == 1 else 'runs'}"

    @property
    def nothing_chosen(self) -> str:
        if self.selection.marked or self.selection.listed:
            return "The study has no runs yet. Press p to pick runs."
        if self.selection.entries:
            return "No run matches the filter. Press p to pick runs."
        return "There are no runs yet. Press 2 to start one."

    def action_pick(self) -> None:
        self.app.push_screen(Picker(self.session))

    def action_label(self) -> None:
        def accept(typed: dict[str, str]) -> None:
            self.selection.labels = parse_labels(shlex.split(typed["groups"]))

        text = shlex.join(f"{label}={glob}" for glob, label in self.selection.labels.items())
        field = TextField("groups", "Such as small=a-* large=b-*", text)
        self.app.push_screen(Ask("Label groups: LABEL=GLOB ...", [field], accept))


def after(options: Sequence[str], present: str, by: int = 1) -> str:
    """The next option, wrapping round at the end. One that is not among them counts as the first."""
    return options[((options.index(present) if present in options else 0) + by) % len(options)]
