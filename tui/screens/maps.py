"""Critics as heatmaps."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Static

from evoq.analysis.maps import KINDS
from tui.atlas import COLUMNS, ROWS, SLICES, Sheet, Subject, View, sheets_of, subjects_of
from tui.background import Errand
from tui.look import MUTED
from tui.screens.page import Study, after
from tui.widgets.heatmap import Grid, Heatmap

LAYOUTS = {1: (1, 1), 2: (2, 1), 3: (3, 1), 4: (2, 2), 6: (3, 2), 9: (3, 3)}
"""Columns and rows, by the number of panels."""
SMALLEST = 26, 9
FILM_SECONDS = 0.2


class Maps(Study):
    """What a critic makes of each angle θ (0 is upright) and action a, at one speed ω.

    The training signal dQ/da is what it teaches: where positive, push harder. Marked runs stand side by side.
    """

    CSS_PATH = "maps.tcss"
    AUTO_FOCUS = "Heatmap"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "kind(1)", "map", tooltip="Q, training signal, advantage, greedy action or its value."),
        Binding("M", "kind(-1)"),
        Binding(
            "right_square_bracket",
            "shift(1)",
            "ω",
            key_display="[ ]",
            tooltip="Step through ω, or whatever is held.",
        ),
        Binding("left_square_bracket", "shift(-1)"),
        Binding("full_stop", "moment(1)", "training", key_display=", .", tooltip="Step through training."),
        Binding("comma", "moment(-1)"),
        Binding("greater_than_sign", "moment(10)", key_display="< >", tooltip="The same, ten at a time."),
        Binding("less_than_sign", "moment(-10)"),
        Binding("n,pagedown", "turn(1)", "next", tooltip="The next critics; N is the previous."),
        Binding("N,pageup", "turn(-1)"),
        Binding("a", "actor", "actor", tooltip="Play back the first panel's actor."),
        Binding(
            "plus,equals_sign", "panels(1)", "panels", key_display="+ -", tooltip="More or fewer critics."
        ),
        Binding("minus", "panels(-1)"),
        Binding("t", "film", "film", tooltip="Play through training, or pause."),
        Binding("x", "across", tooltip="Put the state's next dimension on the x axis."),
        Binding("s", "scale", "scale", tooltip="One colour scale for all panels, or each its own."),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.view, self.first, self.wanted = View(), 0, 1
        self.subjects: list[Subject] = []
        self.moments: list[float] = []
        self.panels = [Heatmap() for _ in range(max(LAYOUTS))]
        self.status = Static(classes="line")
        self._choice: object = None
        self._shown, self._held = (self.view, 1), ""
        self._listing, self._drawing = Errand(self, self._say), Errand(self, self._say)

    def body(self) -> ComposeResult:
        self.panels[0].can_focus = True
        for panel in self.panels:
            panel.cursor, panel.display = (ROWS // 2, COLUMNS // 2), panel.can_focus
        yield self.status
        yield Container(*self.panels, id="panels")

    def on_mount(self) -> None:
        self._film = self.set_interval(FILM_SECONDS, self._next_frame, pause=True)
        self.filming = False

    def on_screen_suspend(self) -> None:
        self._run_film(False)

    def outlook(self) -> tuple[object, ...]:
        return *super().outlook(), self.console.current, *self.console.marked

    def load(self) -> None:
        self._listing.request(partial(subjects_of, self.console.chosen), self._listed)

    def _listed(self, subjects: list[Subject]) -> None:
        self.subjects, marked = subjects, self.console.marked
        choice = frozenset(marked) or self.console.current
        if choice != self._choice:
            names = [subject.entry.name for subject in subjects]
            self.first = names.index(choice) if isinstance(choice, str) and choice in names else 0
            self._choice, self.wanted = choice, len(subjects) if marked else 1
        self._request()

    @property
    def _fitting(self) -> list[int]:
        width, height = self.size.width, self.size.height - 3
        fits = (n for n, (x, y) in LAYOUTS.items() if width >= x * SMALLEST[0] and height >= y * SMALLEST[1])
        return list(fits) or [1]

    @property
    def count(self) -> int:
        """The fewest panels that hold the critics wanted, as far as they fit."""
        return next(
            (n for n in self._fitting if n >= min(self.wanted, len(self.subjects))), self._fitting[-1]
        )

    def on_resize(self) -> None:
        if self.subjects:
            self._request()

    def _request(self) -> None:
        if not self.subjects:
            self._drawing.request(lambda: self.nothing_chosen, self._say)
            return
        self.first = max(min(self.first, len(self.subjects) - self.count), 0)
        shown, view = self.subjects[self.first : self.first + self.count], self.view
        self._drawing.request(partial(sheets_of, shown, view), partial(self._show, view))

    def _say(self, statement: str) -> None:
        self._show(self.view, [Sheet("Maps", statement, [])])

    def _show(self, view: View, sheets: list[Sheet]) -> None:
        self.moments = max((sheet.moments for sheet in sheets), key=len)
        styles = self.query_one("#panels").styles
        styles.grid_size_columns, styles.grid_size_rows = LAYOUTS[min(n for n in LAYOUTS if n >= len(sheets))]
        for n, panel in enumerate(self.panels):
            panel.display = n < len(sheets)
        for panel, (title, content, *_) in zip(self.panels, sheets, strict=False):
            panel.caption(title)
            if isinstance(content, Grid):
                panel.show(content)
            else:
                panel.say(content)
        self._shown = view, len(sheets)
        self._held = next((sheet.held for sheet in sheets if isinstance(sheet.content, Grid)), "")
        self._describe()

    def _describe(self) -> None:
        view, count = self._shown
        panel = next((panel for panel in self.panels[:count] if panel.grid), None)
        kind, facts = KINDS[view.kind], []
        if panel and (grid := panel.grid):
            row, column = panel.cursor
            x, y = grid.x.at(column / (COLUMNS - 1)), grid.y.at(row / (ROWS - 1))
            facts += [self._held] * bool(self._held)
            facts += [f"{grid.x.name} = {x:z.2f}", f"{grid.y.name} = {y:z.2f}"]
        last = f"-{self.first + count}" * (count > 1)
        aside = [f"{self.first + 1}{last} of {len(self.subjects)}", *["one scale"] * view.shared_scale]
        line = Text.assemble(
            (kind.title[0].upper() + kind.title[1:], "bold"), "  ", self.look.spell("  ".join(facts))
        )
        self.status.update(
            line.append("  " + " · ".join(aside), MUTED) if self.subjects else "", layout=False
        )

    def on_heatmap_pointed(self, event: Heatmap.Pointed) -> None:
        for panel in self.panels:
            panel.point_at(event.cursor)
        self._describe()

    def _look_at(self, view: View) -> None:
        if view != self.view:
            self.view = view
            self._request()

    def action_kind(self, by: int) -> None:
        self._look_at(self.view._replace(kind=after(list(KINDS), self.view.kind, by)))

    def action_shift(self, by: int) -> None:
        if self._held:
            self._look_at(self.view._replace(shift=min(max(self.view.shift + by, -SLICES // 2), SLICES // 2)))
        else:
            self.console.tell("This map is not a slice. Press m for one that is.")

    def action_across(self) -> None:
        self._look_at(self.view._replace(across=self.view.across + 1, shift=0))

    def action_moment(self, by: int) -> None:
        """Past the last snapshot comes the champion."""
        if not (moments := self.moments):
            self.console.tell("No critics were kept during training here.")
            return
        now = self.view.moment or 1.0
        place = max(min(range(len(moments)), key=lambda n: abs(moments[n] - now)) + by, 0)
        self._look_at(self.view._replace(moment=moments[place] if place < len(moments) else None))

    def action_film(self) -> None:
        if self.view.moment is None:
            self.action_moment(-len(self.moments))
        self._run_film(bool(self.moments) and not self.filming)

    def _run_film(self, on: bool) -> None:
        self.filming = on
        (self._film.resume if on else self._film.pause)()

    def _next_frame(self) -> None:
        if self.view.moment is None or not self.moments:
            self._run_film(False)
        elif not self._drawing.busy:
            self.action_moment(1)

    def action_turn(self, by: int) -> None:
        self.first += by * self.count
        self._request()

    def action_panels(self, by: int) -> None:
        fitting = self._fitting
        self.wanted = fitting[min(max(fitting.index(self.count) + by, 0), len(fitting) - 1)]
        self._request()

    def action_scale(self) -> None:
        self._look_at(self.view._replace(shared_scale=not self.view.shared_scale))

    def action_actor(self) -> None:
        from tui.screens.playback import Playback

        if self.subjects:
            self.app.push_screen(Playback(self.subjects[self.first].entry))
