"""Learning curves laid over one another."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from evoq.analysis.groups import listing
from evoq.config.words import score
from tui.background import Loader
from tui.models.compare import CompareModel, CompareOptions, Comparer, Group
from tui.screens.page import SelectionPage, after
from tui.session import Session
from tui.terminal import plain
from tui.widgets.chart import Chart, Plot, Series, swatch
from tui.widgets.figure import brief
from tui.widgets.table import Column, Table, text_columns

MOST_DRAWN = 21
MOST_COLUMNS = 12
CURSOR_STOPS = 100


def _spread(mean: float | None, deviation: float | None, count: int) -> str:
    return f"{score(mean)} ± {score(deviation)}" if count > 1 else score(mean)


def _held_out(group: Group) -> str:
    found = group.held_out
    return _spread(found.mean, found.std, found.n)


def _omissions(comparison: CompareModel) -> str:
    scored = {entry.name for group in comparison.groups for entry in group.scored}
    unscored = [e.name for group in comparison.groups for e in group.entries if e.name not in scored]
    kinds = {"unreadable": comparison.left_out, "repeats": comparison.repeats, "not scored": unscored}
    return " · ".join(f"{kind}: {listing(names, 2)}" for kind, names in kinds.items() if names)


class Compare(SelectionPage):
    """Runs that differ only in their seed form a group, drawn as its mean in a band, its 95% interval.

    The table has means ± SD. Where some runs are shorter, n says how many reach the cursor. A repeat of a run
    is left out, and only finished runs of one length are scored. The group under the cursor is on top.
    """

    CSS_PATH = "compare.tcss"
    AUTO_FOCUS = "#groups"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "point(1)", "read", key_display="← →", priority=True, tooltip="Read the values."),
        Binding("left", "point(-1)", priority=True),
        Binding("shift+right", "point(10)"),
        Binding("shift+left", "point(-10)"),
        Binding("m", "metric(1)", "metric", tooltip="The next metric; M is the previous."),
        Binding("M", "metric(-1)"),
        Binding("o", "overlay", "each run", tooltip="Overlay each run, or go back to groups."),
        Binding("x", "axis", "x axis", tooltip="Plot by generation or episode, % of the run, or updates."),
        Binding("d", "differences", "settings", tooltip="Give the settings that differ the chart's place."),
        Binding("b", "bands", tooltip="Hide or show the bands."),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.chart = Chart(legend=False)
        self.groups: Table[tuple[int, Group]] = Table(id="groups", classes="panel")
        self.differing: Table[list[str]] = Table("None but the seed.", False, id="differing", classes="panel")
        self.options, self.bands = CompareOptions(), True
        self.comparison: CompareModel | None = None
        self.cursor: float | None = None
        self._comparer, self._loading = Comparer(), Loader(self, self._say)

    def body(self) -> ComposeResult:
        self.differing.border_title = "Settings that differ"
        self.chart.say("Reading the runs…")
        yield self.chart
        yield Horizontal(self.groups, self.differing, id="tables")

    def load(self) -> None:
        if entries := self.selection.chosen:
            work = partial(self._comparer.compare, entries, self.options, self.selection.labels)
            self._loading.request(work, self._show)
        else:
            self._loading.refuse(self.nothing_chosen)

    def _say(self, message: str) -> None:
        self.comparison = None
        self.add_class("-empty")
        self.chart.say(message, "Compare")

    def _show(self, comparison: CompareModel) -> None:
        if self.comparison and self.comparison.shown != comparison.shown:
            self.cursor = None
        self.comparison = comparison
        self.remove_class("-empty")
        self.groups.border_title = Text(self.scope)
        self.groups.border_subtitle = plain(_omissions(comparison))
        self._tabulate(comparison)
        self.on_table_moved()

    def _tabulate(self, comparison: CompareModel) -> None:
        def reading(row: tuple[int, Group]) -> tuple[str, str]:
            steps = row[1].band.steps
            found = row[1].at(steps[-1] if self.cursor is None else self.cursor) if len(steps) else None
            return (_spread(*found), str(found[2])) if found else ("-", "0")

        labels = max(len("Group"), *(cell_len(group.label) for group in comparison.groups))
        where = "At its end" if self.cursor is None else f"At {brief(self.cursor)}"
        rows = list(enumerate(comparison.groups))
        scores = max(15, *(len(_held_out(group)) for group in comparison.groups))
        readings = max(16, *(len(reading(row)[0]) for row in rows))
        columns: list[Column[tuple[int, Group]]] = [
            Column("", lambda row: swatch(row[0]), 1, tight=True),
            Column(
                "Group" if comparison.shown.grouped else "Run", lambda r: r[1].label, min(labels, 14), labels
            ),
            Column("Runs", lambda row: str(len(row[1].entries)), 4, right=True, spare=2),
            Column("Held out ± SD", lambda row: _held_out(row[1]), scores, right=True, spare=1),
            Column(where, lambda row: reading(row)[0], readings, right=True),
            Column("n", lambda row: reading(row)[1], 3, right=True),
        ]
        self.groups.show(columns, rows)
        self.chart.point_at(self.cursor)

    def on_table_moved(self) -> None:
        if not (found := self.comparison):
            return
        top, count = self.groups.cursor, len(found.groups)
        numbers = sorted(range(count), key=lambda n: abs(n - top))[:MOST_DRAWN]
        notes = {
            "mean": any(group.band.counts.max(initial=0) > 1 for group in found.groups),
            "95% interval": self.bands and any(np.isfinite(group.band.low).any() for group in found.groups),
            f"{len(numbers)} of {count} drawn": count > MOST_DRAWN,
            "the tasks differ": len({entry.task for group in found.groups for entry in group.entries}) > 1,
        }
        title = "Best fitness" if found.shown.metric == "best" else found.shown.metric
        self.chart.show(Plot(title, found.shown.axis, [self._series(found, n) for n in numbers]))
        self.chart.caption(below=" · ".join(note for note, applies in notes.items() if applies))

        first = max(top - 1, 0)  # Few columns fit, so they follow the cursor.
        shown = slice(first, first + MOST_COLUMNS)
        rows = [[name, *values[shown]] for name, *values in found.differences]
        titles = ["Setting", *(group.label for group in found.groups[shown])]
        self.differing.show(text_columns(titles, rows), rows)

    def _series(self, comparison: CompareModel, n: int) -> Series:
        group = comparison.groups[n]
        steps, mean, _, low, high, _ = group.band
        band = np.where(np.isfinite(low), low, mean), np.where(np.isfinite(high), high, mean)
        return Series(group.label, steps, mean, n, band if self.bands and np.isfinite(low).any() else None)

    def action_point(self, steps: int) -> None:
        if found := self.comparison:
            stops = np.unique(np.concatenate([group.band.steps for group in found.groups]))
            stride = -(-len(stops) // CURSOR_STOPS)
            at = len(stops) if self.cursor is None else np.searchsorted(stops, self.cursor) + steps * stride
            self.cursor = float(stops[min(max(at, 0), len(stops) - 1)])
            self._tabulate(found)

    def _ask(self, **changes: Any) -> None:
        self.options = self.options._replace(**changes)
        self.load()

    def action_metric(self, by: int) -> None:
        if found := self.comparison:
            self._ask(metric=after(found.metrics, self.options.metric, by))

    def action_axis(self) -> None:
        if found := self.comparison:
            self._ask(axis=after(found.axes, self.options.axis))

    def action_overlay(self) -> None:
        self._ask(grouped=not self.options.grouped)

    def action_bands(self) -> None:
        self.bands = not self.bands
        self.on_table_moved()

    def action_differences(self) -> None:
        self.toggle_class("-settings")
        self.set_focus(self.differing if self.has_class("-settings") else self.groups)
