"""Saved critics as grids for heatmaps."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoq.analysis import neat, space
from evoq.analysis.critics import Critic, critics_of, snapshot_of
from evoq.analysis.maps import KINDS, Cut, Picture, describe_held, on_common_axes, picture
from evoq.analysis.palette import Scale
from evoq.analysis.results import UNREADABLE
from evoq.config.catalogue import DERIVED
from evoq.errors import Mistake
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
    """`shift` moves a held dimension by `SLICES`: the first that `cut` holds, or else the first of all.

    `moment` is a share of each run's training so far; None is the champion.
    """

    kind: str = "q"
    cut: Cut = Cut()
    shift: int = 0
    moment: float | None = None
    shared_scale: bool = False


class Plane(NamedTuple):
    """What a sheet was drawn from, and the words for its axes."""

    critic: Critic
    dimensions: space.Dimensions
    x: str
    y: str
    title: str
    held: str


class Sheet(NamedTuple):
    """A grid, or the statement of why there is none. `moments` are those that the run kept a critic at."""

    title: str
    content: Grid | str
    moments: list[float]
    plane: Plane | None = None


class _Loaded(NamedTuple):
    critic: Critic
    title: str
    moments: list[float]


def subjects_of(entries: Sequence[Entry]) -> list[Subject]:
    subjects = []
    for entry in entries:
        count = 1
        with suppress(*UNREADABLE):  # its sheet will say what is wrong
            count = len(critics_of(entry.run)) if entry.method in DERIVED else 1
        subjects += [Subject(entry, row) for row in range(count)]
    return subjects


def sheets_of(subjects: Sequence[Subject], view: View) -> list[Sheet]:
    """Critics of one task are held at one state. A panel that differs from the first says so in its title."""
    loaded = [_load(subject, view.moment) for subject in subjects]
    critics = iter(on_common_axes([each.critic for each in loaded if isinstance(each, _Loaded)]))
    sheets = [_sheet(each, next(critics), view) if isinstance(each, _Loaded) else each for each in loaded]
    first = next((sheet.plane for sheet in sheets if sheet.plane), None)
    for n, (title, grid, _, plane) in enumerate(sheets):
        if plane and first and isinstance(grid, Grid) and plane.held not in ("", first.held):
            title = f"{title} · {plane.held}"
            sheets[n] = sheets[n]._replace(title=title, content=replace(grid, title=title))
    grids = [sheet.content for sheet in sheets if isinstance(sheet.content, Grid)]
    if not (view.shared_scale and grids):
        return sheets
    scale = Scale.fitting(np.array([grid.values for grid in grids]), grids[0].scale.signed)
    return [
        s._replace(content=replace(s.content, scale=scale)) if isinstance(s.content, Grid) else s
        for s in sheets
    ]


def _load(subject: Subject, moment: float | None) -> _Loaded | Sheet:
    entry = subject.entry
    if entry.method in neat.METHODS:
        return Sheet(entry.name, f"{entry.method} has no critic. Press 6 for its network and value map.", [])
    try:
        kept = entry.run.snapshots
        critic, title = _critic(subject, kept, moment)
    except Exception as error:  # one bad run must not blank those beside it
        return Sheet(entry.name, reason(error), [])
    return _Loaded(critic, title, [done / max(kept[-1], 1) for done in kept])


def _sheet(loaded: _Loaded, critic: Critic, view: View) -> Sheet:
    _, title, moments = loaded
    dimensions = space.dimensions_of(critic.task, critic.visited)
    try:
        drawn = _picture(critic, dimensions, view)
    except Exception as error:
        return Sheet(title, reason(error), [])
    held = dict(sorted(drawn.held.items(), key=lambda pair: pair[0].word not in view.cut.holds))
    plane = Plane(
        critic,
        dimensions,
        drawn.x.word,
        drawn.y.word,
        drawn.kind.title,
        describe_held(held, most=2 if len(held) < 3 else 1),
    )
    return Sheet(title, grid_of(drawn, view.kind, title), moments, plane)


def _picture(critic: Critic, dimensions: space.Dimensions, view: View) -> Picture:
    """Whatever of the cut does not suit this task or this kind of map takes its usual choice."""
    cut, spanned = view.cut, [axis.word for axis in spannable(dimensions, view)]
    action = cut.action if cut.action in [axis.word for axis in dimensions.actions] else None
    cut = Cut(cut.x if cut.x in spanned else None, cut.y if cut.y in spanned else None, action)
    usual = picture(critic, view.kind, columns=2, rows=2, cut=cut).held
    holds = {}
    for n, axis in enumerate(sorted(usual, key=lambda axis: axis.word not in view.cut.holds)):
        shift = view.shift / SLICES * (axis.high - axis.low) * (n == 0)
        holds[axis.word] = min(max(view.cut.holds.get(axis.word, usual[axis]) + shift, axis.low), axis.high)
    return picture(critic, view.kind, columns=COLUMNS, rows=ROWS, cut=replace(cut, holds=holds))


def spannable(dimensions: space.Dimensions, view: View) -> list[space.Axis]:
    """The dimensions that this kind of map can have as axes."""
    actions = dimensions.actions
    swept = next((axis for axis in actions if axis.word == view.cut.action), actions[0])
    return [axis for axis in dimensions.axes if KINDS[view.kind].sliced or axis != swept]


def typed_cut(plane: Plane, kind: str, typed: Mapping[str, str]) -> Cut:
    """From the texts x, y, action and hold. It raises the `Mistake` that `evoq map` would."""

    def word(name: str) -> str:
        return plane.dimensions.axes[plane.dimensions.find(name)].word

    holds = {}
    for pair in re.sub(r"\s*=\s*", "=", typed["hold"]).replace(",", " ").split():
        name, _, value = pair.partition("=")
        try:
            number = float(value)
        except ValueError:
            raise Mistake(f"hold takes DIM=VALUE, such as {plane.x}=0.5, not {pair!r}") from None
        holds[word(name)] = number
    x, y, action = (word(typed[key]) if typed.get(key) else None for key in ("x", "y", "action"))
    picture(plane.critic, kind, columns=2, rows=2, cut=(cut := Cut(x, y, action, holds)))
    return cut


def _critic(subject: Subject, kept: list[int], moment: float | None) -> tuple[Critic, str]:
    entry = subject.entry
    done = entry.snapshot_near(moment * kept[-1] if moment is not None and kept else None, kept)
    if done is None:
        critic = critics_of(entry.run)[subject.row]
        return critic, critic.name
    return snapshot_of(entry.run, done), f"{entry.name} · {entry.unit} {done}"


def grid_of(drawn: Picture, kind: str, title: str) -> Grid:
    scale = Scale.fitting(drawn.values, drawn.kind.signed)
    return Grid(title, drawn.values, _axis(drawn.x), _axis(drawn.y), scale, _QUANTITIES.get(kind, kind))


def _axis(axis: space.Axis) -> Axis:
    if axis.high == np.pi:
        marks = zip(np.linspace(-np.pi, np.pi, 5).tolist(), ("-π", "-π/2", "0", "π/2", "π"), strict=True)
        return Axis(axis.low, axis.high, axis.symbol, marks=list(marks))
    points = axis.resized(5).points
    labels = map(brief, points * (np.abs(points) > 1e-4 * (axis.high - axis.low)))
    return Axis(axis.low, axis.high, axis.symbol, marks=list(zip(points, labels, strict=True)))
