"""Critics as heatmaps."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Static

from evoq.analysis.maps import KINDS, Cut
from tui.background import Loader
from tui.models import maps
from tui.models.maps import COLUMNS, ROWS, SLICES, CriticRef, Panel, Plane, View
from tui.screens.dialogs import Ask
from tui.screens.page import after
from tui.screens.timeline import STEPPING, Timeline
from tui.session import Session
from tui.terminal import MUTED, plain
from tui.widgets.fields import TextField
from tui.widgets.figure import Axis
from tui.widgets.heatmap import Grid, Heatmap

LAYOUTS = {1: (1, 1), 2: (2, 1), 3: (3, 1), 4: (2, 2), 6: (3, 2), 9: (3, 3)}
"""Columns and rows, by the number of panels."""
SMALLEST = 26, 9


def _coordinate(axis: Axis, value: float) -> str:
    """With enough decimals to tell a hundredth of the axis."""
    places = max(2, 2 - math.floor(math.log10(axis.high - axis.low)))
    return f"{axis.name} = {value:z.{places}f}"


class Maps(Timeline):
    """A critic's Q over two dimensions of its task, such as the pendulum's angle θ (0 is upright) and action.

    The training signal dQ/da is what it teaches: where positive, push harder. Marked runs stand side by side.
    """

    CSS_PATH = "maps.tcss"
    AUTO_FOCUS = "Heatmap"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("m", "kind(1)", "map", tooltip="Q, training signal, advantage, greedy action or its value."),
        Binding("M", "kind(-1)"),
        Binding("right_square_bracket", "shift(1)", "slice", key_display="[ ]", tooltip="Move what is held."),
        Binding("left_square_bracket", "shift(-1)"),
        *STEPPING,
        Binding("d", "dimensions", "axes", tooltip="Name the two dimensions, the action, and what is held."),
        Binding("n,pagedown", "turn(1)", "next", tooltip="The next critics; N is the previous."),
        Binding("N,pageup", "turn(-1)"),
        Binding("a", "actor", "actor", tooltip="Play back the first panel's actor."),
        Binding("plus,equals_sign", "panels(1)", "panels", key_display="+ -", tooltip="More or fewer maps."),
        Binding("minus", "panels(-1)"),
        Binding("x", "axis('x')", key_display="x y", tooltip="Put the next dimension across, or up."),
        Binding("y", "axis('y')"),
        Binding("A", "along", tooltip="With several actions, take the signal along the next."),
        Binding("s", "scale", "scale", tooltip="One colour scale for all panels, or each its own."),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view, self.first, self.wanted = View(), 0, 1
        self.critics: list[CriticRef] = []
        self.panels = [Heatmap() for _ in range(max(LAYOUTS))]
        self.status = Static(classes="line")
        self._choice: object = None
        self._shown = self.view, 1
        self._plane: Plane | None = None
        self._listing = Loader(self, self.say)

    def body(self) -> ComposeResult:
        self.panels[0].can_focus = True
        for panel in self.panels:
            panel.cursor, panel.display = (ROWS // 2, COLUMNS // 2), panel.can_focus
        yield self.status
        yield Container(*self.panels, id="panels")

    def load(self) -> None:
        self._listing.request(partial(maps.critic_refs, self.selection.chosen), self._listed)

    def _listed(self, critics: list[CriticRef]) -> None:
        self.critics, marked = critics, self.selection.marked
        choice = frozenset(marked) or self.selection.focal
        if choice != self._choice:
            names = [critic.entry.name for critic in critics]
            self.first = names.index(choice) if isinstance(choice, str) and choice in names else 0
            self._choice, self.wanted = choice, len(critics) if marked else 1
        self.request()

    @property
    def _fitting(self) -> list[int]:
        width, height = self.size.width, self.size.height - 3
        fits = (n for n, (x, y) in LAYOUTS.items() if width >= x * SMALLEST[0] and height >= y * SMALLEST[1])
        return list(fits) or [1]

    @property
    def count(self) -> int:
        """The fewest panels that hold the critics wanted, as far as they fit."""
        wanted = min(self.wanted, len(self.critics))
        return next((n for n in self._fitting if n >= wanted), self._fitting[-1])

    def on_resize(self) -> None:
        if self.critics:
            self.request()

    def request(self) -> None:
        if not self.critics:
            self.drawing.refuse(self.nothing_chosen)
            return
        self.first = max(min(self.first, len(self.critics) - self.count), 0)
        shown, view = self.critics[self.first :][: self.count], self.view._replace(moment=self.moment)
        self.drawing.request(partial(maps.panels_of, shown, view), partial(self._show, view))

    def say(self, message: str) -> None:
        self._show(self.view, [Panel("Maps", message, [])])

    def _show(self, view: View, contents: list[Panel]) -> None:
        self.moments = max((each.moments for each in contents), key=len)
        styles = self.query_one("#panels").styles
        styles.grid_size_columns, styles.grid_size_rows = LAYOUTS[
            min(n for n in LAYOUTS if n >= len(contents))
        ]
        for n, panel in enumerate(self.panels):
            panel.display = n < len(contents)
        for panel, (title, content, *_) in zip(self.panels, contents, strict=False):
            if isinstance(content, Grid):
                panel.show(content)
            else:
                panel.say(content, title)
        self._shown = view, len(contents)
        self._plane = next((each.plane for each in contents if each.plane), None)
        self._describe()

    def _describe(self) -> None:
        view, count = self._shown
        panel = next((panel for panel in self.panels[:count] if panel.grid), None)
        title, facts = KINDS[view.kind].title, []
        if panel and (grid := panel.grid) and (plane := self._plane):
            row, column = panel.cursor
            x, y = grid.x.at(column / (COLUMNS - 1)), grid.y.at(row / (ROWS - 1))
            title, facts = plane.title, [plane.held, _coordinate(grid.x, x), _coordinate(grid.y, y)]
        last = f"-{self.first + count}" if count > 1 else ""
        aside = (
            f"  {self.first + 1}{last} of {len(self.critics)}{' · one scale' if view.shared_scale else ''}"
        )
        line = plain(title[0].upper() + title[1:], "bold") + plain("  " + "  ".join(filter(None, facts)))
        self.status.update(line.append(aside, MUTED) if self.critics else "", layout=False)

    def on_heatmap_pointed(self, event: Heatmap.Pointed) -> None:
        for panel in self.panels:
            panel.point_at(event.cursor)
        self._describe()

    def _look_at(self, view: View) -> None:
        if view != self.view:
            self.view = view
            self.request()

    def action_kind(self, by: int) -> None:
        self._look_at(self.view._replace(kind=after(list(KINDS), self.view.kind, by)))

    def action_shift(self, by: int) -> None:
        if self._plane and self._plane.held:
            self._look_at(self.view._replace(shift=min(max(self.view.shift + by, -SLICES // 2), SLICES // 2)))
        else:
            self.session.tell("This map is not a slice. Press m for one that is.")

    def _cut(self, cut: Cut | None) -> None:
        if cut:
            self._look_at(self.view._replace(cut=cut, shift=0))

    def action_axis(self, which: str) -> None:
        if plane := self._plane:
            cut, other = self.view.cut, "y" if which == "x" else "x"
            words = [axis.word for axis in maps.spannable(plane.dimensions, self.view)]
            # The cut may be ahead of the picture.
            now, taken = (
                getattr(cut if getattr(cut, name) in words else plane, name) for name in (which, other)
            )
            if len(words) > 2:
                changes: dict[str, Any] = {which: after([word for word in words if word != taken], now)}
            else:
                changes = {which: taken, other: None}
            self._cut(replace(cut, **changes))

    def action_along(self) -> None:
        if self._plane and len(words := [axis.word for axis in self._plane.dimensions.actions]) > 1:
            cut = self.view.cut
            self._cut(replace(cut, action=after(words, cut.action or cut.y or cut.x or "")))
        else:
            self.session.tell("There is no other action here.")

    def action_dimensions(self) -> None:
        if not (plane := self._plane):
            self.session.tell("There is no map here.")
            return
        cut, dimensions = self.view.cut, plane.dimensions
        words, actions = ([axis.word for axis in some] for some in (dimensions.axes, dimensions.actions))
        holds = " ".join(f"{word}={value:g}" for word, value in cut.holds.items() if word in words)
        fields = [
            TextField(key, about, now if now in among else "", among)
            for key, about, now, among in (
                ("x", "Across.", cut.x or "", words),
                ("y", "Up. Empty is the usual choice.", cut.y or "", words),
                ("action", "The one that dQ/da is along.", cut.action or "", actions),
            )
            if key != "action" or len(actions) > 1
        ]
        fields.append(TextField("hold", "DIM=VALUE ...: what is held.", holds))
        choices = Static(plain(f" Choose from {dimensions.choices}.", MUTED))
        accept = partial(maps.typed_cut, plane, self.view.kind)
        self.app.push_screen(Ask("Dimensions", [*fields, choices], accept), self._cut)

    def action_turn(self, by: int) -> None:
        self.first += by * self.count
        self.request()

    def action_panels(self, by: int) -> None:
        fitting = self._fitting
        self.wanted = fitting[min(max(fitting.index(self.count) + by, 0), len(fitting) - 1)]
        self.request()

    def action_scale(self) -> None:
        self._look_at(self.view._replace(shared_scale=not self.view.shared_scale))

    def action_actor(self) -> None:
        from tui.screens.playback import Playback

        if self.critics:
            self.app.push_screen(Playback(self.critics[self.first].entry))
