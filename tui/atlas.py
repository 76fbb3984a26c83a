"""Saved critics as grids for heatmaps."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoq.analysis import space
from evoq.analysis.critics import Critic, critics_of, snapshot_of
from evoq.analysis.maps import KINDS, Cut, Picture, describe_held, picture
from evoq.analysis.palette import Scale
from evoq.config.catalogue import DERIVED
from evoq.errors import Failure, Mistake
from evoq.store.format import CHAMPION
from tui.background import reason
from tui.library import Entry
from tui.widgets.figure import Axis, brief
from tui.widgets.heatmap import Grid

ROWS, COLUMNS = 81, 201
"""Odd, so that zero is on the grid."""

SLICES = 16
"""Steps over the range of the dimension that is held. For the pendulum's ω, each is 1."""

_QUANTITIES = {"q": "Q", "signal": "dQ/da", "advantage": "A", "greedy": "a", "value": "V"}


class Subject(NamedTuple):
    """A run's critic. An import or a teaching run has one for each `row`."""

    entry: Entry
    row: int = 0


class View(NamedTuple):
    """`across` numbers the state's dimension on the x axis, and `shift` moves the next one by `SLICES`.

    `moment` is a share of each run's training so far; None is the champion.
    """

    kind: str = "q"
    across: int = 0
    shift: int = 0
    moment: float | None = None
    shared_scale: bool = False


class Sheet(NamedTuple):
    """A grid, or the statement of why there is none. `moments` are those that the run kept a critic at."""

    title: str
    content: Grid | str
    moments: list[float]
    held: str = ""


def subjects_of(entries: Sequence[Entry]) -> list[Subject]:
    subjects = []
    for entry in entries:
        count = 1
        with suppress(Mistake, Failure):  # its sheet will say what is wrong
            count = len(critics_of(entry.run)) if entry.method in DERIVED else 1
        subjects += [Subject(entry, row) for row in range(count)]
    return subjects


def sheets_of(subjects: Sequence[Subject], view: View) -> list[Sheet]:
    sheets = [_sheet(subject, view) for subject in subjects]
    grids = [sheet.content for sheet in sheets if isinstance(sheet.content, Grid)]
    if not (view.shared_scale and grids):
        return sheets
    scale = Scale.fitting(np.array([grid.values for grid in grids]), grids[0].scale.signed)
    return [
        s._replace(content=replace(s.content, scale=scale)) if isinstance(s.content, Grid) else s
        for s in sheets
    ]


def _sheet(subject: Subject, view: View) -> Sheet:
    try:
        kept = subject.entry.run.snapshots
        critic, title = _critic(subject, kept, view.moment)
        drawn = _picture(critic, view)
    except Exception as error:  # one bad run must not blank those beside it
        return Sheet(subject.entry.name, reason(error), [])
    moments = [done / max(kept[-1], 1) for done in kept]
    return Sheet(title, grid_of(drawn, view.kind, title), moments, describe_held(drawn.held, most=2))


def _picture(critic: Critic, view: View) -> Picture:
    dimensions = space.dimensions_of(critic.task, critic.visited)
    others = list(zip(dimensions.states, dimensions.usual.tolist(), strict=False))
    across, _ = others.pop(view.across % len(others))
    holds = {
        axis.word: min(max(usual + view.shift / SLICES * (axis.high - axis.low), axis.low), axis.high)
        for axis, usual in (others[:1] if KINDS[view.kind].sliced else others[1:2])
    }
    return picture(critic, view.kind, columns=COLUMNS, rows=ROWS, cut=Cut(x=across.word, holds=holds))


def _critic(subject: Subject, kept: list[int], moment: float | None) -> tuple[Critic, str]:
    entry, run = subject.entry, subject.entry.run
    if moment is None and (entry.active or not (run.path / CHAMPION).exists()):
        moment = 1.0  # the latest snapshot is newer than the champion
    if moment is None or not kept:
        critic = critics_of(run)[subject.row]
        return critic, critic.name
    done = min(kept, key=lambda done: abs(done - moment * kept[-1]))
    return snapshot_of(run, done), f"{entry.name} · {entry.unit} {done}"


def grid_of(drawn: Picture, kind: str, title: str) -> Grid:
    scale = Scale.fitting(drawn.values, drawn.kind.signed)
    return Grid(title, drawn.values, _axis(drawn.x), _axis(drawn.y), scale, _QUANTITIES.get(kind, kind))


def _axis(axis: space.Axis) -> Axis:
    if axis.high == np.pi:
        marks = zip(np.linspace(-np.pi, np.pi, 5).tolist(), ("-π", "-π/2", "0", "π/2", "π"), strict=True)
        return Axis(axis.low, axis.high, axis.symbol, marks=list(marks))
    return Axis(axis.low, axis.high, axis.symbol, marks=[(at, brief(at)) for at in axis.resized(5).points])
