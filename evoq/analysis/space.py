"""The states and actions that maps cover. This is all that maps know of a task."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from evoq.arrays import Array, Doubles, Floats
from evoq.errors import Mistake
from evoq.tasks.base import TaskInfo
from evoq.tasks.builtin.pendulum import Pendulum

UNBOUNDED = 1e30


@dataclass(frozen=True)
class Axis:
    """`count` evenly spaced points, ends included. `word` spells `symbol` in ASCII."""

    symbol: str
    word: str
    low: float
    high: float
    count: int

    @property
    def points(self) -> Doubles:
        return np.linspace(self.low, self.high, self.count)

    def resized(self, count: int | None) -> "Axis":
        return replace(self, count=max(2, count)) if count else self


@dataclass(frozen=True)
class Space:
    """A slice runs `across` one dimension of the state and along the `action`, with the other one `held`.

    `observe(across, held)` gives observations [..., n] and `locate` undoes it. Where the dynamics are known,
    `step(across, held, action)` gives (across, held, reward), with `across` periodic and `held` bounded.
    """

    across: Axis
    held: Axis
    action: Axis
    observe: Callable[[Array, Array], Doubles]
    locate: Callable[[Array], tuple[Array, Array]]
    step: Callable[[Array, Array, Array], tuple[Array, Array, Array]] | None = None

    def states(self) -> tuple[Doubles, Doubles]:
        """Every state of the grid, as (across [n], held [n]), with `across` changing fastest."""
        across, held = np.meshgrid(self.across.points, self.held.points)
        return across.ravel(), held.ravel()


def _swing(theta: Array, omega: Array, action: Array) -> tuple[Array, Array, Array]:
    (theta, omega), reward, _ = Pendulum.step(
        (theta, omega), (2.0 * action,), SimpleNamespace(**Pendulum.parameters)
    )
    return theta, omega, reward


PENDULUM = Space(
    across=Axis("θ", "theta", -np.pi, np.pi, 200),
    held=Axis("ω", "omega", -8.0, 8.0, 9),
    action=Axis("a", "action", -1.0, 1.0, 40),
    observe=lambda theta, omega: np.stack(Pendulum.observe((theta, omega), None), axis=-1),
    locate=lambda seen: (np.arctan2(seen[..., 1], seen[..., 0]), seen[..., 2]),
    step=_swing,
)
"""The grid of Leite, Candadai and Izquierdo (2020)."""


def is_pendulum(task: TaskInfo) -> bool:
    return task.name in ("pendulum", "Pendulum-v1")


def space_of(task: TaskInfo) -> Space:
    if not is_pendulum(task):
        raise Mistake(f"the dynamics of {task.name} are not known: choose runs on the pendulum")
    return PENDULUM


@dataclass(frozen=True, eq=False)
class Dimensions:
    """All that a map can run along. `usual` has a value for each state, then each action.

    `observe` turns states [n, len(states)] into observations.
    """

    states: tuple[Axis, ...]
    actions: tuple[Axis, ...]
    usual: Doubles
    observe: Callable[[Doubles], Doubles]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.states + self.actions

    def find(self, name: str) -> int:
        """A dimension's place in `axes`, from its symbol or word."""
        for place, axis in enumerate(self.axes):
            if name.strip().lower() in (axis.symbol, axis.word):
                return place
        raise Mistake(
            f"unknown dimension {name!r}: choose from {_listing(self.states)}, {_listing(self.actions)}"
        )


def dimensions_of(task: TaskInfo, visited: Floats) -> Dimensions:
    """θ and ω for the pendulum. Otherwise each observation, over its bounds or else the states visited.

    The usual state is then the visited one that is nearest to their median.
    """
    if is_pendulum(task):
        states = PENDULUM.across, PENDULUM.held.resized(81)
        return Dimensions(states, (PENDULUM.action,), np.zeros(3), lambda at: PENDULUM.observe(*at.T))
    seen = visited[np.isfinite(visited).all(axis=1)].astype(float)
    seen = seen if len(seen) else np.outer([-1.0, 0.0, 1.0], np.ones(task.observations))
    offsets = (seen - np.median(seen, axis=0)) / np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1)
    usual = seen[np.square(offsets).sum(axis=1).argmin()]
    bounds = np.array([task.observation_low, task.observation_high])
    low, high = np.where(np.abs(bounds) < UNBOUNDED, bounds, [seen.min(axis=0), seen.max(axis=0)])
    low, high = np.minimum(low, usual), np.maximum(high, usual)  # some tasks stray beyond their bounds
    high = np.where(high > low, high, low + 1)
    spans = zip(task.observation_names, low.tolist(), high.tolist(), strict=True)
    names = [("a", "action")] if task.actions == 1 else [(f"a{n}", f"a{n}") for n in range(task.actions)]
    return Dimensions(
        tuple(Axis(name, name, least, most, 81) for name, least, most in spans),
        tuple(replace(PENDULUM.action, symbol=symbol, word=word) for symbol, word in names),
        np.concatenate([usual, np.zeros(task.actions)]),
        lambda at: at,
    )


def _listing(axes: tuple[Axis, ...]) -> str:
    return ", ".join(axis.word for axis in axes) if len(axes) < 4 else f"{axes[0].word} to {axes[-1].word}"
