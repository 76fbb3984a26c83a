"""Small windows over a page."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from tui.background import reason
from tui.session import Session
from tui.terminal import plain
from tui.widgets.bars import KeyBar
from tui.widgets.fields import Field
from tui.widgets.run_list import RunList

T = TypeVar("T")
Typed = dict[str, str]


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", "close", tooltip="Close this window."),
        Binding("question_mark", "app.help"),
    ]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="window") as window:
            window.border_title = plain(self.heading)
            yield from self.body()
        yield KeyBar()


class Confirm(Dialog[bool]):
    """Only y says yes."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "yes"),
        Binding("n", "dismiss(False)", "no"),
    ]

    def __init__(self, heading: str, question: str) -> None:
        super().__init__(heading)
        self.question = question

    def body(self) -> ComposeResult:
        yield Static(plain(self.question))
        yield Static("\n[b]y[/] yes   [b]n[/] no")


class Ask(Dialog[Any]):
    """Enter accepts what is typed. If it will not do, the window stays and says why."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept", "accept", priority=True)]

    def __init__(self, heading: str, fields: Sequence[Widget], accept: Callable[[Typed], Any]) -> None:
        """`accept` takes the text of each field by name, and gives the window's result or raises."""
        super().__init__(heading)
        self.fields, self.accept = fields, accept

    def body(self) -> ComposeResult:
        yield from self.fields
        yield Static(id="problem")

    def action_accept(self) -> None:
        try:
            result = self.accept({field.key: field.text for field in self.query(Field)})
        except (ValueError, RuntimeError, OSError) as error:
            self.query_one("#problem", Static).update(plain(reason(error)))
        else:
            self.dismiss(result)


class Picker(Dialog[None]):
    """Mark the runs to look at. With none marked, all those that pass the filter count."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,p", "dismiss", "done")]

    def __init__(self, session: Session) -> None:
        super().__init__("Pick runs")
        self.session, self.runs = session, RunList(session.selection)

    def compose(self) -> ComposeResult:
        yield self.runs
        yield KeyBar(self.runs)

    def on_mount(self) -> None:
        self.runs.update()
        self.set_focus(self.runs.table)
        self.session.changed.subscribe(self, lambda _: self.runs.update())
