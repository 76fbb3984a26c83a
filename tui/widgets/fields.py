"""Lines of a form: a name, a value, and beside it help or what is wrong."""

from collections.abc import Sequence
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Static

from tui.terminal import MUTED, plain, spell


class Field(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous", key_display="↑ ↓", tooltip="Move between fields; so does Tab."),
        Binding("down", "app.focus_next"),
    ]

    class Changed(Message):
        def __init__(self, field: "Field") -> None:
            super().__init__()
            self.field = field

    def __init__(self, key: str, about: str, editor: Widget) -> None:
        super().__init__()
        self.key, self.about, self.editor, self.problem = key, about, editor, ""
        self._noted = ""
        self._label, self._note = Static(key, classes="name"), Static(classes="note")

    @property
    def text(self) -> str:
        raise NotImplementedError

    def put(self, text: str) -> None:
        """Change the value without a message. Empty text is the usual value."""
        raise NotImplementedError

    def usual(self, text: str) -> None:
        """Show the value that holds."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self.flag(self.problem)
        yield from (self._label, self.editor, self._note)

    def on_descendant_focus(self) -> None:
        self._label.update(plain(self.key, "bold cyan"), layout=False)

    def on_descendant_blur(self) -> None:
        self._label.update(self.key, layout=False)

    def flag(self, problem: str) -> None:
        self.problem = problem
        words = f"! {problem.removeprefix(f'{self.key} ')}" if problem else self.about
        if words != self._noted:
            self._noted = words
            self._note.update(plain(words, "bold red" if problem else MUTED), layout=False)


class TextField(Field):
    """Left empty, it shows its `usual` value."""

    def __init__(self, key: str, about: str, text: str = "", suggestions: Sequence[str] = ()) -> None:
        self.input = Input(text, compact=True, suggester=SuggestFromList(suggestions))
        self.input.cursor_blink = False  # Blinking would keep a slow link busy.
        super().__init__(key, about, self.input)

    @property
    def text(self) -> str:
        return self.input.value.strip()

    def put(self, text: str) -> None:
        with self.input.prevent(Input.Changed):
            self.input.value = text

    def usual(self, text: str) -> None:
        self.input.placeholder = spell(text)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.post_message(self.Changed(self))


class Choice(Widget, can_focus=True):
    """A few words in a row, of which one is chosen."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", key_display="← →", tooltip="Choose among the values."),
        Binding("right,space", "step(1)"),
    ]

    def __init__(self, options: Sequence[str], chosen: str) -> None:
        super().__init__()
        self.options, self.chosen = list(options), chosen

    def render(self) -> Text:
        line = Text(no_wrap=True)
        for option in self.options:
            lit = "bold reverse cyan" if self.has_focus else "bold underline"
            style = Style.parse(lit if option == self.chosen else MUTED) + Style.from_meta({"option": option})
            line.append(option, style).append("  ")
        return line

    def action_step(self, by: int) -> None:
        self.choose(self.options[(self.options.index(self.chosen) + by) % len(self.options)])

    def on_click(self, event: events.Click) -> None:
        self.choose(event.style.meta.get("option", self.chosen))

    def choose(self, option: str) -> None:
        if option != self.chosen and isinstance(self.parent, Field):
            self.chosen = option
            self.refresh()
            self.post_message(Field.Changed(self.parent))


class ChoiceField(Field):
    def __init__(self, key: str, about: str, options: Sequence[str], chosen: str = "") -> None:
        self.choice = Choice(options, chosen or options[0])
        super().__init__(key, about, self.choice)

    @property
    def text(self) -> str:
        return self.choice.chosen

    def put(self, text: str) -> None:
        self.choice.chosen = text or self.choice.options[0]
        self.choice.refresh()

    def usual(self, text: str) -> None:
        """A choice is never empty, so it is the value."""
        if text != self.text:
            self.put(text)

    def offer(self, options: Sequence[str], chosen: str) -> None:
        self.choice.options, self.choice.chosen = list(options), chosen
        self.choice.refresh(layout=True)
