"""Saved critics as grids for heatmaps."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoq.analysis import neat, space
from evoq.analysis.critics import Critic, critics_of, snapshot_of
from evoq.analysis.dimensions import Dimensions, dimensions_of
from evoq.analysis.maps import KINDS, Cut, Picture, describe_held, on_common_axes, parse_holds, picture
from evoq.analysis.palette import Scale
from evoq.analysis.results import UNREADABLE
from evoq.config.catalogue import DERIVED
from tui.background import reason
from tui.library import Entry
from tui.widgets.figure import Axis, brief
from tui.widgets.heatmap import Grid

ROWS, COLUMNS = 81, 201
"""Odd, so that zero is on the grid."""

SLICES = 16
"""Steps over the range of the dimension that is held. For the pendulum's ω, each is 1."""

_QUANTITIES = {"q": "Q", "signal": "dQ/da", "advantage": "A", "value": "V"}


class CriticRef(NamedTuple):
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
    """What a panel was drawn from, and the words for its axes."""

    critic: Critic
    dimensions: Dimensions
    x: str
    y: str
    title: str
    held: str


class Panel(NamedTuple):
    """A grid, or the message of why there is none. `moments` are those that the run kept a critic at."""

    title: str
    content: Grid | str
    moments: list[float]
    plane: Plane | None = None


def critic_refs(entries: Sequence[Entry]) -> list[CriticRef]:
    refs = []
    for entry in entries:
        count = 1
        with suppress(*UNREADABLE):  # Its panel will say what is wrong.
            count = len(critics_of(entry.run)) if entry.method in DERIVED else 1
        refs += [CriticRef(entry, row) for row in range(count)]
    return refs


def panels_of(refs: Sequence[CriticRef], view: View) -> list[Panel]:
    """Critics of one task are held at one state. A panel that differs from the first says so in its title."""
    loaded = [_load(ref, view.moment) for ref in refs]
    shared = iter(on_common_axes([critic for _, critic in loaded if critic]))
    panels = [_drawn(panel, next(shared), view) if critic else panel for panel, critic in loaded]
    first = next((panel.plane for panel in panels if panel.plane), None)
    for n, (title, grid, _, plane) in enumerate(panels):
        if plane and first and isinstance(grid, Grid) and plane.held not in ("", first.held):
            title = f"{title} · {plane.held}"
            panels[n] = panels[n]._replace(title=title, content=replace(grid, title=title))
    grids = [panel.content for panel in panels if isinstance(panel.content, Grid)]
    if not (view.shared_scale and grids):
        return panels
    scale = Scale.fitting(np.array([grid.values for grid in grids]), grids[0].scale.signed)
    return [
        s._replace(content=replace(s.content, scale=scale)) if isinstance(s.content, Grid) else s
        for s in panels
    ]


def _load(ref: CriticRef, moment: float | None) -> tuple[Panel, Critic | None]:
    """A panel with no grid yet, and its critic if it has one."""
    entry = ref.entry
    if entry.method in neat.METHODS:
        return Panel(
            entry.name, f"{entry.method} has no critic. Press 6 for its network and values.", []
        ), None
    try:
        kept = entry.run.snapshots
        done = entry.snapshot_near(moment * kept[-1] if moment is not None and kept else None, kept)
        critic = critics_of(entry.run)[ref.row] if done is None else snapshot_of(entry.run, done)
    except Exception as error:  # One bad run must not blank those beside it.
        return Panel(entry.name, reason(error), []), None
    title = critic.name if done is None else f"{entry.name} · {entry.unit} {done}"
    return Panel(title, "", [done / max(kept[-1], 1) for done in kept]), critic


def _drawn(panel: Panel, critic: Critic, view: View) -> Panel:
    title, _, moments, _ = panel
    dimensions = dimensions_of(critic.task, critic.visited)
    try:
        drawn = _picture(critic, dimensions, view)
    except Exception as error:
        return Panel(title, reason(error), [])
    held = dict(sorted(drawn.held.items(), key=lambda pair: pair[0].word not in view.cut.holds))
    described = describe_held(held, most=2 if len(held) < 3 else 1)
    plane = Plane(critic, dimensions, drawn.x.word, drawn.y.word, drawn.kind.title, described)
    scale, quantity = (
        Scale.fitting(drawn.values, drawn.kind.signed),
        _QUANTITIES.get(view.kind, drawn.action.symbol),
    )
    note = "" if drawn.exist else "states may not exist"
    grid = Grid(title, drawn.values, _axis(drawn.x), _axis(drawn.y), scale, quantity, note)
    return Panel(title, grid, moments, plane)


def _picture(critic: Critic, dimensions: Dimensions, view: View) -> Picture:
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


def spannable(dimensions: Dimensions, view: View) -> list[space.Axis]:
    """The dimensions that this kind of map can have as axes."""
    actions = dimensions.actions
    swept = next((axis for axis in actions if axis.word == view.cut.action), actions[0])
    return [axis for axis in dimensions.axes if KINDS[view.kind].sliced or axis != swept]


def typed_cut(plane: Plane, kind: str, typed: Mapping[str, str]) -> Cut:
    """From the texts x, y, action and hold. It raises the `Mistake` that `evoq map` would."""

    def word(name: str) -> str:
        return plane.dimensions.axes[plane.dimensions.find(name)].word

    pairs = re.sub(r"\s*=\s*", "=", typed["hold"]).replace(",", " ").split()
    holds = {word(name): value for name, value in parse_holds(pairs).items()}
    x, y, action = (word(typed[key]) if typed.get(key) else None for key in ("x", "y", "action"))
    picture(plane.critic, kind, columns=2, rows=2, cut=(cut := Cut(x, y, action, holds)))
    return cut


def _axis(axis: space.Axis) -> Axis:
    if axis.high == np.pi:
        marks = zip(np.linspace(-np.pi, np.pi, 5).tolist(), ("-π", "-π/2", "0", "π/2", "π"), strict=True)
        return Axis(axis.low, axis.high, axis.symbol, marks=list(marks))
    points = axis.resized(5).points
    labels = map(brief, points * (np.abs(points) > 1e-4 * (axis.high - axis.low)))
    return Axis(axis.low, axis.high, axis.symbol, marks=list(zip(points, labels, strict=True)))
