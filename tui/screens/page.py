"""What the numbered screens have in common."""

import shlex
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from tui.screens.dialogs import Ask, Confirm, Picker
from tui.widgets.bars import KeyBar, TopBar
from tui.widgets.fields import TextField
from tui.widgets.part import Part


class Page(Part, Screen[None]):
    """A subclass gives its `body`, and is told to `update`. Its docstring and bindings are its help."""

    ALLOW_SELECT = False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def update(self) -> None:
        """The page has come into view, or the runs have changed while it is."""

    def key_bar(self) -> KeyBar:
        return KeyBar()

    def compose(self) -> ComposeResult:
        yield TopBar()
        yield from self.body()
        yield self.key_bar()

    def on_mount(self) -> None:
        self.console.changed.subscribe(self, self._runs_changed)

    def confirm(self, heading: str, question: str, then: Callable[[], object]) -> None:
        def answered(yes: bool | None) -> None:
            if yes:
                then()

        self.app.push_screen(Confirm(heading, question), answered)

    def on_screen_resume(self) -> None:
        self._runs_changed()

    def _runs_changed(self, _: None = None) -> None:
        if self.console.scanned and self.app.screen is self:
            self.update()


class Study(Page):
    """A page about the chosen runs: those marked, or else all that are listed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "pick", "pick", tooltip="Pick the runs. With none marked, all those listed count."),
        Binding("g", "label", tooltip="Label groups of runs yourself, for Compare and Analysis."),
        Binding("escape", "app.go('Runs')", tooltip="Back to the runs."),
    ]

    _seen: object = None

    def load(self) -> None:
        """The `outlook` has changed."""

    def outlook(self) -> tuple[object, ...]:
        """All that the page depends on."""
        return *(entry.version for entry in self.console.chosen), self.console.labels

    def update(self) -> None:
        if (outlook := self.outlook()) != self._seen:
            self._seen = outlook
            self.load()

    @property
    def scope(self) -> str:
        """Which runs are chosen, in words."""
        count = len(self.console.chosen)
        kind = "marked " if self.console.marked else "listed " if self.console.search else ""
        return f"{'All ' * (count > 1 and not kind)}{count} {kind}run{'s' * (count != 1)}"

    @property
    def nothing_chosen(self) -> str:
        if self.console.marked or self.console.listed:
            return "The study has no runs yet. Press p to pick runs."
        if self.console.entries:
            return "No run matches the filter. Press p to pick runs."
        return "There are no runs yet. Press 2 to start one."

    def action_pick(self) -> None:
        self.app.push_screen(Picker())

    def action_label(self) -> None:
        from evoq.analysis.groups import parse_labels

        def accept(typed: dict[str, str]) -> None:
            self.console.labels = parse_labels(shlex.split(typed["groups"]))

        text = shlex.join(f"{label}={glob}" for glob, label in self.console.labels.items())
        field = TextField("groups", "Such as small=a-* large=b-*", text)
        self.app.push_screen(Ask("Label groups: LABEL=GLOB ...", [field], accept))


def after(options: Sequence[str], present: str, by: int = 1) -> str:
    """The next option, round and round. One that is not among them counts as the first."""
    return options[((options.index(present) if present in options else 0) + by) % len(options)]
