"""The keys of whichever screen is in view, from its docstring and bindings."""

from typing import Any, ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from tui.screens.catalogue import PAGES
from tui.screens.dialogs import Dialog
from tui.terminal import plain, spell
from tui.widgets.bars import bindings_of, key_name


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark", "dismiss")]

    def __init__(self, subject: Screen[Any]) -> None:
        super().__init__("Help")
        self.subject = subject

    def body(self) -> ComposeResult:
        focused = self.subject.focused
        nodes = [self.subject, *(focused.ancestors_with_self if focused else [])]
        keys: dict[str, str] = {}
        for binding in (binding for node in nodes for binding in bindings_of(node)):
            keys.setdefault(key_name(binding), binding.tooltip or f"{binding.description.capitalize()}.")
        if not isinstance(self.subject, Dialog):
            keys[f"1-{len(PAGES)}"] = f"{', '.join(PAGES)}. While typing, use F1-F{len(PAGES)}."
            keys["q"] = "Quit; so does Ctrl-Q. Runs go on."
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold cyan", justify="right", no_wrap=True)
        for key, words in keys.items():
            table.add_row(plain(key), plain(words))
        with VerticalScroll():
            yield Static(Text(spell(" ".join((self.subject.__doc__ or "").split())) + "\n"))
            yield Static(table)
