"""Runs of NEAT, NEAT+Q and Q-learning."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from evoq.analysis.neat import METHODS
from evoq.config.words import score
from tui.library import Entry
from tui.models.neat import Charts, NeatModel, neat_model
from tui.screens.page import after
from tui.screens.timeline import STEPPING, Timeline
from tui.session import Session
from tui.terminal import MUTED, spell
from tui.widgets.chart import Chart
from tui.widgets.figure import Figure
from tui.widgets.heatmap import Heatmap
from tui.widgets.network import Network
from tui.widgets.patches import PatchMap

VIEWS = ("all", "network", "maps", "history")


class Neat(Timeline):
    """A run of neat, neatq or qlearning: its champion's network, values and choices, and its species.

    The Baldwin curve is the population's mean return with the weights it was born with, and after learning.
    """

    CSS_PATH = "neat.tcss"
    AUTO_FOCUS = "#values"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "view(1)", "enlarge", tooltip="Enlarge the network, the maps, or species and Baldwin."),
        Binding("M", "view(-1)"),
        *STEPPING,
        Binding("tab", "app.focus_next", "panel", tooltip="Give the arrow keys to the next panel."),
        Binding("n,pagedown", "turn(1)", "next", tooltip="The next run; N is the previous."),
        Binding("N,pageup", "turn(-1)"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view, self.status, self.notice = VIEWS[0], Static(classes="line"), Figure(id="notice")
        self.network, self.values, self.policy = Network(), Heatmap(True, id="values"), PatchMap(True)
        self.species, self.baldwin = PatchMap(), Chart()
        self.entries: list[Entry] = []
        self.model: NeatModel | None = None
        self._wanted: str | None = None
        self._choice: object = None

    def body(self) -> ComposeResult:
        self.network.can_focus = self.values.can_focus = self.species.can_focus = True
        yield self.status
        yield self.notice
        yield Horizontal(self.network, self.values, self.policy, id="champion")
        yield Horizontal(self.species, self.baldwin, id="history")

    def load(self) -> None:
        self.entries = [entry for entry in self.selection.chosen if entry.method in METHODS]
        if (choice := (self.selection.current, *self.selection.marked)) != self._choice:
            self._choice, self._wanted, self.moment = choice, self.selection.focal, None
        self.request()

    @property
    def place(self) -> int:
        return next((n for n, entry in enumerate(self.entries) if entry.name == self._wanted), 0)

    def request(self) -> None:
        if self.entries:
            self._wanted = (entry := self.entries[self.place]).name
            self.drawing.request(partial(neat_model, entry, self.moment), self._show)
        else:
            others = (
                f"This screen is for runs of {', '.join(METHODS)}, and none is chosen. "
                "Press p to pick one, 2 to start one, or 4 for maps of critics."
            )
            self.drawing.refuse(others if self.selection.chosen else self.nothing_chosen)

    def say(self, message: str) -> None:
        self.model, self.moments = None, []
        self.notice.say(message)
        self._arrange()

    def _show(self, model: NeatModel) -> None:
        before, self.model, self.moments = self.model, model, list(model.kept)
        if before and before.entry.name != model.entry.name:
            self.network.unit = None
        charts = model.charts
        values, policy = charts[:2] if isinstance(charts, Charts) else (charts, charts)
        for panel, title, content in (
            (self.network, "Network", model.network),
            (self.values, "Values", values),
            (self.policy, "Choices", policy),
            (self.species, "Species", model.species),
            (self.baldwin, "Baldwin", model.baldwin),
        ):
            if isinstance(content, str):
                panel.say(content, title)
            else:
                panel.show(content)  # type: ignore[arg-type]
        self.policy.point_at(self.values.cursor)
        moved = not before or (before.entry.name, before.done) != (model.entry.name, model.done)
        browsing = self.species.has_focus and model.entry.active and self.moment is None
        if moved and not browsing:
            self._mark(model.done)
        self._arrange()

    def _mark(self, done: int | None) -> None:
        """Put the cursors of the history at a generation, or at the end."""
        self.baldwin.point_at(done)
        if grid := self.species.grid:
            columns = grid.values.shape[1]
            self.species.point_at((self.species.cursor[0], grid.x.cell(done or grid.x.high, columns)))

    def _arrange(self) -> None:
        model, view = self.model, self.view if self.model else None
        evolves = model is not None and model.entry.method != "qlearning"
        self.notice.display = not model
        self.network.display = view in ("all", "network")
        self.values.display = self.policy.display = view in ("all", "maps")
        self.query_one("#champion").display = view in ("all", "network", "maps")
        self.species.display = view == "history" or (view == "all" and evolves)
        self.query_one("#history").display = self.species.display
        shown = [panel for panel in (self.values, self.network, self.species) if panel.display]
        if self.focused not in shown:
            self.set_focus(next(iter(shown), None))
        self._describe()

    def _describe(self) -> None:
        line = Text()
        if model := self.model:
            entry, facts = model.entry, []
            if model.done is not None:
                facts.append(f"{entry.unit} {model.done}")
            elif not isinstance(model.network, str):
                facts.append(f"champion {score(entry.fitness)}")
            if isinstance(model.charts, Charts) and self.values.display:
                facts.append(model.charts.place(*self.values.cursor))
            aside = f"{self.place + 1} of {len(self.entries)} · {entry.status} · {model.variant}"
            line.append(spell(entry.name), "bold").append(spell(f"  {'  '.join(facts)}"))
            line.append(spell(f"  {aside} on {entry.task}"), MUTED)
        self.status.update(line, layout=False)

    def on_heatmap_pointed(self, event: Heatmap.Pointed) -> None:
        if event.heatmap is not self.species:
            self.values.point_at(event.cursor)
            self.policy.point_at(event.cursor)
            self._describe()

    def action_view(self, by: int) -> None:
        self.view = after(VIEWS, self.view, by)
        self._arrange()

    def action_turn(self, by: int) -> None:
        if self.entries:
            self._wanted = self.entries[(self.place + by) % len(self.entries)].name
            self.moment = None
            self.request()
