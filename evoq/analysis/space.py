"""The plane of states that maps cover. This is all that maps know of a task."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evoq.arrays import Array, Doubles
from evoq.errors import Mistake
from evoq.tasks import pendulum
from evoq.tasks.base import TaskInfo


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
    (theta, omega), reward = pendulum.step((theta, omega), (action,), pendulum.Pendulum.parameters)
    return theta, omega, reward


PENDULUM = Space(
    across=Axis("θ", "theta", -np.pi, np.pi, 200),
    held=Axis("ω", "omega", -8.0, 8.0, 9),
    action=Axis("a", "action", -1.0, 1.0, 40),
    observe=lambda theta, omega: np.stack(pendulum.observe((theta, omega)), axis=-1),
    locate=lambda seen: (np.arctan2(seen[..., 1], seen[..., 0]), seen[..., 2]),
    step=_swing,
)
"""The grid of Leite, Candadai and Izquierdo (2020)."""


def space_of(task: TaskInfo) -> Space:
    if task.name != pendulum.Pendulum.info.name:
        raise Mistake(f"critics of {task.name} cannot be mapped: choose runs on the pendulum")
    return PENDULUM
