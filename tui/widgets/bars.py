"""The first and last lines of the screen."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from tui.library import Entry
from tui.machine import Gauge
from tui.terminal import MUTED, STATUS_STYLES, spell

_KEY_NAMES = {"question_mark": "?", "slash": "/", "escape": "esc"}


def bindings_of(node: object) -> list[Binding]:
    """The node's own keys, then those that it inherits, leaving out those with nothing to say."""
    kinds = [kind for kind in type(node).__mro__ if kind.__module__.startswith("tui.")]
    declared = [binding for kind in kinds for binding in vars(kind).get("BINDINGS", [])]
    return [binding for binding in declared if binding.description or binding.tooltip]


def key_name(binding: Binding) -> str:
    key = binding.key.split(",")[0]
    return binding.key_display or _KEY_NAMES.get(key, key)


def _fitting(pieces: Iterable[Text], room: int) -> Text:
    """As many of the pieces as fit whole."""
    line = Text()
    for piece in pieces:
        if line.cell_len + piece.cell_len > room:
            break
        line.append(piece)
    return line


def _spread(left: Text, right: Text, width: int) -> Text:
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right, no_wrap=True)


class Bar(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False


class TopBar(Bar):
    """The screens, and how busy the machine is."""

    def __init__(self, titles: Iterable[str]) -> None:
        super().__init__()
        self._titles = titles
        self.show([], [])

    def show(self, entries: Sequence[Entry], gauges: Sequence[Gauge]) -> None:
        self._entries, self._gauges = entries, gauges
        self.refresh()

    def render(self) -> Text:
        tabs = Text.assemble((" evoq " if self.size.width >= 100 else "", "bold cyan"))
        for n, title in enumerate(self._titles, 1):
            here = title == self.app.current_mode
            tab = Text.assemble((f" {n} ", "" if here else "cyan"), f"{title} ")
            tab.stylize("bold reverse cyan" if here else "")
            tab.stylize(Style.from_meta({"@click": f"app.go({title!r})"}))
            tabs.append(tab)
        return _spread(tabs, _fitting(self._readings(), self.size.width - tabs.cell_len), self.size.width)

    def _readings(self) -> Iterable[Text]:
        counts = Counter(e.status for e in self._entries if e.active and not e.is_study)
        for status, count in sorted(counts.items(), reverse=True):
            yield Text(f" {count} {status} ", STATUS_STYLES[status])
        wide = self.size.width >= 130
        for gauge in self._gauges:
            style = "yellow" if gauge.share > 0.9 else ""
            yield Text.assemble(
                (f" {gauge.label} ", MUTED), (gauge.long if wide else gauge.short, style), " "
            )


class KeyBar(Bar):
    """The screen's main keys, as far as they fit. The way to the rest always does."""

    def __init__(self, *others: Widget) -> None:
        """The keys of `others` come first. A widget or screen may say whether an action `applies` now."""
        super().__init__()
        self._others = others

    def on_mount(self) -> None:
        self.watch(self.screen, "focused", self._focus_moved, init=False)

    def _focus_moved(self) -> None:
        self.refresh()

    def render(self) -> Text:
        typing = isinstance(self.screen.focused, Input)  # Then letters are text.
        hints: dict[str, Text] = {}
        for node in (*self._others, self.screen):
            applies = getattr(node, "applies", lambda action: True)
            for binding in bindings_of(node):
                name, key = key_name(binding), binding.key.split(",")[0]
                is_text = typing and (len(name) == 1 or name == "space")
                if binding.description and applies(binding.action) and not is_text:
                    hints.setdefault(name, self._hint(name, binding.description, key))
        always = Text() if typing else self._hint("?", "help", "question_mark")
        if not isinstance(self.screen, ModalScreen):
            always.append(self._hint("ctrl+q" if typing else "q", "quit", "ctrl+q"))
        return _spread(_fitting(hints.values(), self.size.width - always.cell_len), always, self.size.width)

    def _hint(self, name: str, words: str, key: str) -> Text:
        hint = Text.assemble((f" {spell(name)}", "bold cyan"), f" {spell(words)} ")
        hint.stylize(Style.from_meta({"@click": f"app.simulate_key({key!r})"}))
        return hint
