"""A run of NEAT, NEAT+Q or Q-learning as pictures."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from evoq.analysis import neat
from evoq.analysis.palette import Scale
from evoq.config.words import score
from evoq.errors import Mistake
from tui.background import reason
from tui.library import Entry, number
from tui.widgets.chart import INKS, Plot, Series
from tui.widgets.figure import Axis
from tui.widgets.heatmap import Grid
from tui.widgets.patches import Patches

T = TypeVar("T")

MOST_MEMBERS = 200
"""Rows in the picture of species. A larger population is sampled evenly."""


class Charts(NamedTuple):
    """The two grids of a `neat.ValueMap`, whose first row is the top one."""

    values: Grid
    policy: Grid
    source: neat.ValueMap

    def place(self, row: int, column: int) -> str:
        """A cell of the grids, in words."""
        source = self.source
        if not source.row_label:
            return source.columns[column]
        return f"{source.column_label} {source.columns[column]}, {source.row_label} {source.rows[-1 - row]}"


class NeatModel(NamedTuple):
    """Each picture, or the message of why there is none. `done` is the snapshot; None is the champion."""

    entry: Entry
    variant: str
    kept: list[int]
    done: int | None
    species: Patches | str
    baldwin: Plot | str
    network: neat.Drawing | str
    charts: Charts | str


def neat_model(entry: Entry, moment: float | None) -> NeatModel:
    """At the snapshot nearest to generation or episode `moment`."""
    run = entry.run
    variant, kept = neat.variant(run.config), run.snapshots
    done = entry.snapshot_near(moment, kept)
    return NeatModel(
        entry,
        variant,
        kept,
        done,
        _or_why(lambda: _species(entry)),
        _or_why(lambda: _baldwin(entry)),
        _or_why(lambda: neat.drawing(neat.network(run, done), run.task)),
        _or_why(lambda: _charts(neat.value_map(run, done))),
    )


def _or_why(picture: Callable[[], T]) -> T | str:
    try:
        return picture()
    except Exception as error:  # One bad file must not blank the pictures beside it.
        return reason(error)


def _species(entry: Entry) -> Patches:
    """Species are stacked, the oldest lowest."""
    if entry.method == "qlearning":
        raise Mistake("Q-learning has no species")
    generations, ids, sizes, best = history = neat.species_history(entry.run)
    if not len(ids):
        raise Mistake("No generation has ended yet")
    tops = sizes.cumsum(axis=0)
    members = int(tops[-1].max())
    rows = min(members, MOST_MEMBERS)
    shares = (np.arange(rows) + 0.5) / rows
    owners = np.array([np.searchsorted(top, shares * top[-1]) for top in tops.T]).T

    def read(row: int, column: int) -> str:
        at = owners[row, column], column
        facts = f"size {sizes[at]}, best {score(number(best[at]))}"
        return f"#{ids[at[0]]} at {generations[column]}: {facts}"

    x, y = Axis(generations[0] - 0.5, generations[-1] + 0.5, whole=True), Axis(0, members, whole=True)
    title = f"{len(ids)} species by generation"
    return Patches(title, _inks(history)[owners], x, y, Scale(0, 0, False), read=read)


def _inks(history: neat.SpeciesHistory) -> np.ndarray:
    """Each species takes the ink least used by the older ones that are alive at its birth."""
    alive, inks = history.sizes > 0, np.zeros(len(history.ids), int)
    for n, birth in enumerate(alive.argmax(axis=1)):
        elders = inks[:n][alive[:n, birth] | alive[:n, max(birth - 1, 0)]]
        uses = np.bincount(elders, minlength=len(INKS))
        uses[elders[-1:]] += len(elders)  # Its neighbour's ink is the last choice.
        inks[n] = uses.argmin()
    return inks


def _baldwin(entry: Entry) -> Plot:
    if entry.method != "neatq":
        raise Mistake("Only NEAT+Q has a Baldwin curve: it both evolves and learns")
    if not entry.config.get("baldwin_episodes"):
        raise Mistake("It was not measured: baldwin_episodes is 0")
    generations, before, after = neat.baldwin(entry.run)
    series = [
        Series(label, generations[known].astype(float), returns[known], ink)
        for ink, (label, returns) in enumerate({"before": before, "after learning": after}.items())
        for known in [np.isfinite(returns)]
    ]
    return Plot("Baldwin: return", "generation", series)


def _charts(source: neat.ValueMap) -> Charts:
    x, y = _axis(source.columns), _axis(source.rows[::-1])
    values, policy = source.values[::-1], source.policy[::-1]
    value_title, policy_title = source.value_label.capitalize(), source.policy_label.capitalize()
    choices = (
        Patches(policy_title, policy, x, y, Scale(0, 0, False), names=source.actions)
        if source.actions
        else Grid(policy_title, policy, x, y, Scale(0.0, float(policy.max()), False))
    )
    return Charts(Grid(value_title, values, x, y, Scale.fitting(values, False)), choices, source)


def _axis(labels: Sequence[str]) -> Axis:
    return Axis(0, len(labels), marks=[(n + 0.5, label) for n, label in enumerate(labels)])
