"""The pendulum on the grid of Leite, Candadai and Izquierdo (2020). Only here is the true Q known."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from evoq.analysis.tasks import base_name, equivalent_name
from evoq.arrays import Array, Doubles
from evoq.config.task_names import arguments_of
from evoq.errors import Mistake
from evoq.tasks.base import TaskInfo, VectorEnv, held_out_states
from evoq.tasks.builtin.pendulum import Pendulum
from evoq.tasks.catalogue import open_task
from evoq.tasks.family import Family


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

    @property
    def reach(self) -> float:
        return (self.high - self.low) / 2

    def resized(self, count: int | None) -> "Axis":
        return replace(self, count=max(2, count)) if count else self


@dataclass(frozen=True)
class Space:
    """One pendulum, which `task` names. A slice runs `across` θ and along the `action`, with ω `held`."""

    task: str = "pendulum"
    across: Axis = Axis("θ", "theta", -np.pi, np.pi, 200)
    held: Axis = Axis("ω", "omega", -8.0, 8.0, 9)
    action: Axis = Axis("a", "action", -1.0, 1.0, 40)

    @cached_property
    def parameters(self) -> dict[str, float]:
        return Pendulum.parameters | arguments_of(self.task)

    def states(self) -> tuple[Doubles, Doubles]:
        """Every state of the grid, as (θ [n], ω [n]), with θ changing fastest."""
        theta, omega = np.meshgrid(self.across.points, self.held.points)
        return theta.ravel(), omega.ravel()

    def observe(self, theta: Array, omega: Array) -> Doubles:
        return np.stack(Pendulum.observe((theta, omega), None), axis=-1)

    def locate(self, observations: Array) -> tuple[Array, Array]:
        return np.arctan2(observations[..., 1], observations[..., 0]), observations[..., 2]

    def step(self, theta: Array, omega: Array, action: Array) -> tuple[Array, Array, Array]:
        """The next θ and ω, and the reward, for an action from -1 to 1."""
        state, reward, _ = Pendulum.step((theta, omega), (2.0 * action,), SimpleNamespace(**self.parameters))
        return state[0], state[1], reward

    def reset(self, states: Doubles) -> VectorEnv:
        """An episode from each of `states` [n, (θ, ω)]."""
        parameters = np.tile(list(self.parameters.values()), (len(states), 1))
        return open_task(self.task).reset(np.hstack([states, parameters]))


PENDULUM = Space()


def is_pendulum(task: TaskInfo) -> bool:
    """Whether it is a pendulum of any parameters, ours or Gymnasium's."""
    return base_name(task.name) == "pendulum"


def held_out_angles_and_speeds() -> Doubles:
    """The held-out initial states [n, (θ, ω)], which are the same whatever the parameters."""
    return held_out_states(open_task("pendulum"))[:, :2]


def space_of(task: TaskInfo) -> Space:
    """A family is shown by one member, which has the middle of each range and the first of each choice."""
    if not is_pendulum(task):
        raise Mistake(f"the true Q is known only for the pendulum, and not for {task.name}", "task")
    given = {key: value for key, value in arguments_of(task.name).items() if key in Pendulum.parameters}
    member = (
        f"{key}={sum(each.values) / 2 if each.is_range else each.values[0]:.12g}"
        for key, each in Family.of("pendulum", Pendulum.parameters, given).parameters.items()
    )
    return Space(equivalent_name(f"pendulum({', '.join(member)})"))
