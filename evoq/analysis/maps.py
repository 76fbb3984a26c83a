"""Pictures of a critic, at any resolution."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from evoq.analysis.critics import Critic
from evoq.analysis.dimensions import Dimensions, dimensions_of, in_ascii, to_network
from evoq.analysis.groups import listing, members_of
from evoq.analysis.space import Axis
from evoq.analysis.tasks import spaces_of
from evoq.arrays import Doubles
from evoq.errors import Mistake, unknown

ROUNDING = 1e-11
"""Differences below this share of a map's largest value are rounding errors."""


class Kind(NamedTuple):
    """A `signed` kind needs a diverging scale. One not `sliced` takes the best action in each state."""

    title: str
    signed: bool
    sliced: bool


KINDS = {
    "q": Kind("Q", signed=False, sliced=True),
    "signal": Kind("training signal dQ/da", signed=True, sliced=True),
    "advantage": Kind("advantage", signed=True, sliced=True),
    "greedy": Kind("greedy action", signed=True, sliced=False),
    "value": Kind("value of the greedy action", signed=False, sliced=False),
}


@dataclass(frozen=True)
class Cut:
    """Which plane to draw, by the names of dimensions. Whatever is left out takes its usual choice.

    `action` is the one that the signal, advantage, greedy action and value are taken along.
    """

    x: str | None = None
    y: str | None = None
    action: str | None = None
    holds: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Picture:
    """`values[row, column]` lies at `y.points[row]` and `x.points[column]`, so row 0 is the lowest.

    `held` has the other dimensions that matter, with their values. `action` is the one that the map is
    taken along, and `exist` is false if some of its states may not exist.
    """

    kind: Kind
    values: Doubles
    x: Axis
    y: Axis
    held: dict[Axis, float]
    action: Axis
    exist: bool


def parse_holds(assignments: Iterable[str]) -> dict[str, float]:
    """The `holds` of a `Cut`, from DIM=VALUE pairs."""
    holds = {}
    for assignment in assignments:
        name, _, value = assignment.rpartition("=")
        try:
            holds[name] = float(value)
        except ValueError:
            raise Mistake(f"--hold takes DIM=VALUE, such as omega=2, not {assignment!r}") from None
    return holds


def on_common_axes(critics: Sequence[Critic]) -> list[Critic]:
    """Those that take the same inputs pool their visited states, so that their maps have the same axes."""
    shared: dict[int, Critic] = {}
    for numbers in members_of([repr(spaces_of(critic.task)) for critic in critics]).values():
        samples = {critics[n].visited.tobytes(): critics[n].visited for n in numbers}
        visited, task = np.concatenate([samples[key] for key in sorted(samples)]), critics[numbers[0]].task
        for n in numbers:
            shared[n] = replace(critics[n], task=replace(task, name=critics[n].task.name), visited=visited)
    return [shared[n] for n in range(len(critics))]


def picture(
    critic: Critic,
    kind: str = "q",
    omega: float | None = None,
    columns: int | None = None,
    rows: int | None = None,
    cut: Cut | None = None,
) -> Picture:
    """A map over two dimensions. `omega` holds ω, or if the task has none, the first other state."""
    if kind not in KINDS:
        raise unknown("kind of map", kind, KINDS)
    cut = cut or Cut()
    torque = any(in_ascii(name or "") == "torque" for name in (cut.x, cut.y, cut.action, *cut.holds))
    dimensions = dimensions_of(critic.task, critic.visited, torque)
    across, up, swept = _plane(dimensions, kind, cut)
    x, y = dimensions.axes[across].resized(columns), dimensions.axes[up].resized(rows)
    action = dimensions.axes[swept]
    free = {across, up} if KINDS[kind].sliced else {across, up, swept}
    point = _point(dimensions, free, cut.holds, omega)
    grid = np.tile(point, (y.count, x.count, 1))
    grid[..., across], grid[..., up] = x.points, y.points[:, None]

    def sweep(points: Doubles, actions: Doubles) -> tuple[Doubles, Doubles]:
        states, others = np.split(points.reshape(-1, len(point)), [len(dimensions.states)], axis=1)
        actions, others = to_network(actions, (action,)), to_network(others, dimensions.actions)
        q, signal = critic.evaluate(dimensions.observe(states), actions, swept - states.shape[1], others)
        return q, signal / action.reach

    actions = action.points
    if swept in (across, up):
        q, signal = sweep(grid[0], y.points) if swept == up else sweep(grid[:, 0], x.points)
        values = {"q": q, "signal": signal, "advantage": advantage(q)}[kind]
        values = values.T if swept == up else values
    elif KINDS[kind].sliced:
        q, signal = sweep(grid, point[[swept]])
        values = signal if kind == "signal" else q
        if kind == "advantage":
            values = q - sweep(grid, actions)[0].mean(axis=1, keepdims=True)
    else:
        q, _ = sweep(grid, actions)
        values = greedy(q, actions) if kind == "greedy" else q.max(axis=1)
    held = {axis: float(point[n]) for n, axis in enumerate(dimensions.axes) if n not in free}
    described = KINDS[kind]
    if len(dimensions.actions) > 1 and kind != "q":
        described = described._replace(title=f"{described.title} along {action.word}")
    if kind == "greedy" and action.low != -action.high:
        described = described._replace(signed=False)
    return Picture(described, values.reshape(y.count, x.count), x, y, held, action, dimensions.exist)


def _plane(dimensions: Dimensions, kind: str, cut: Cut) -> tuple[int, int, int]:
    """The places of x, y and the action swept. Usually the first state, against the action or the second."""
    first_action, axes = len(dimensions.states), dimensions.axes
    across, up = (None if name is None else dimensions.find(name) for name in (cut.x, cut.y))
    shown = [place for place in (up, across) if KINDS[kind].sliced and (place or 0) >= first_action]
    swept = dimensions.find(cut.action) if cut.action else next(iter(shown), None) or first_action
    if swept < first_action:
        raise Mistake(f"{axes[swept].word} is not an action: choose one such as {axes[first_action].word}")
    others = [place for place in range(len(axes)) if place != swept]
    across = next(place for place in [*others, swept] if place != up) if across is None else across
    preferred = [swept, *others] if KINDS[kind].sliced else [*others, swept]
    up = next(place for place in preferred if place != across) if up is None else up
    if across == up:
        raise Mistake(f"a map needs two dimensions, and both are {axes[up].word}")
    if swept in (across, up) and not KINDS[kind].sliced:
        raise Mistake(f"a {kind} map takes the best {axes[swept].word}, so needs two other dimensions")
    return across, up, swept


def _point(
    dimensions: Dimensions, free: set[int], holds: Mapping[str, float], omega: float | None
) -> Doubles:
    """A value for every dimension."""
    point, given = dimensions.usual.copy(), {dimensions.find(name): value for name, value in holds.items()}
    if spanned := free & given.keys():
        raise Mistake(f"this map spans {dimensions.axes[spanned.pop()].word}, so it cannot be held")
    speeds = [place for place, axis in enumerate(dimensions.states) if axis.word == "omega"]
    held_states = [place for place in speeds or range(len(dimensions.states)) if place not in free]
    if omega is not None and held_states:
        given.setdefault(held_states[0], omega)
    for place, value in given.items():
        axis = dimensions.axes[place]
        if not axis.low <= value <= axis.high:
            raise Mistake(f"{axis.word} cannot be {value:g}: choose from {axis.low:g} to {axis.high:g}")
        point[place] = value
    return point


def describe_held(held: Mapping[Axis, float], plain: bool = False, most: int = 3) -> str:
    """Such as "ω = 0". If `plain`, in ASCII."""
    shown = {axis: value * (abs(value) > 1e-4 * (axis.high - axis.low)) for axis, value in held.items()}
    parts = [f"{axis.word if plain else axis.symbol} = {value:z.3g}" for axis, value in shown.items()]
    return listing(parts, most)


def advantage(q: Doubles) -> Doubles:
    """Q [states, actions] minus each state's mean over actions."""
    centred = q - q.mean(axis=1, keepdims=True)
    centred[np.abs(centred) <= ROUNDING * np.abs(q).max()] = 0
    return centred


def greedy(q: Doubles, actions: Doubles) -> Doubles:
    """Each state's best action, from Q [states, actions]. Where several tie, their mean."""
    best = q >= q.max(axis=1, keepdims=True) - ROUNDING * np.abs(q).max()
    return np.round(best @ actions / best.sum(axis=1), 12) + 0.0
