"""What every task offers. Networks act in [-1, 1]; a task maps that onto its own bounds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import count, islice
from math import isqrt
from types import FunctionType
from typing import Any, NamedTuple, Protocol

import numpy as np

from evoq.arrays import Doubles, Floats, Mask

HELD_OUT = 1000


@dataclass(frozen=True)
class TaskInfo:
    """A task's sizes and bounds. A run keeps a copy, so that it opens without the task's code."""

    name: str
    observation_names: tuple[str, ...]
    observation_low: tuple[float, ...]
    observation_high: tuple[float, ...]
    action_low: tuple[float, ...]
    action_high: tuple[float, ...]
    horizon: int
    n_actions: int = 0
    """How many discrete actions there are. 0 means that actions are continuous."""

    def to_json(self) -> dict[str, Any]:
        """As run.json has it, where `n_actions` is called choices."""
        return {"choices" if name == "n_actions" else name: value for name, value in asdict(self).items()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "TaskInfo":
        values: dict[str, Any] = {
            name: tuple(each) if isinstance(each, list) else each for name, each in saved.items()
        }
        return cls(n_actions=values.pop("choices", 0), **values)

    @property
    def observations(self) -> int:
        return len(self.observation_low)

    @property
    def actions(self) -> int:
        return len(self.action_low)

    def scale(self, actions: Floats) -> Doubles:
        """Networks' actions [..., actions] in the task's own units."""
        middle, reach = self._middle_and_reach
        return middle + reach * actions

    @cached_property
    def _middle_and_reach(self) -> tuple[Doubles, Doubles]:
        low, high = np.array(self.action_low), np.array(self.action_high)
        return (low + high) / 2, (high - low) / 2


class StepResult(NamedTuple):
    """One step of n episodes. Rows of episodes that were not active mean nothing."""

    observations: Floats
    rewards: Doubles
    terminated: Mask
    truncated: Mask


class VectorEnv(Protocol):
    """n episodes played side by side. One that has ended is never reset."""

    observations: Floats

    def step(self, actions: Floats, active: Mask) -> StepResult: ...


@dataclass(frozen=True)
class Dynamics:
    """Dynamics that a kernel can run itself. Episodes end at the horizon and never sooner.

    `observe(state)` gives an observation; `step(state, action, parameters)` gives (state, reward).
    All but the reward are tuples of float64 numbers or arrays. Both functions are free of branches,
    and reach sin, cos, floor, minimum and maximum through their module's global `xp`.
    """

    states: int
    observe: Callable[..., Any]
    step: Callable[..., Any]


def rebind(function: Callable[..., Any], **names: Any) -> Callable[..., Any]:
    """A copy of `function` that sees other values for some of its module's globals."""
    seen = function.__globals__ | names
    copy = FunctionType(function.__code__, seen, None, function.__defaults__, function.__closure__)
    copy.__qualname__ = function.__qualname__
    return copy


class Environment(ABC):
    """A task that is open, and ready to be run."""

    info: TaskInfo
    uniforms: int
    """How many uniform numbers choose an initial state."""
    dynamics: Dynamics | None = None
    parameters: tuple[float, ...] = ()
    """The usual values of whatever may differ between members."""
    notice: str | None = None
    """Anything that its user should know before it trains."""

    @property
    def compiled(self) -> bool:
        """Whether kernels can run it with no return to Python."""
        return self.dynamics is not None

    @abstractmethod
    def initial_states(self, uniform: Doubles) -> Doubles:
        """Initial states [n, k] from numbers [n, uniforms] in [0, 1). A simulator's state is its seed."""

    @abstractmethod
    def reset(self, states: Doubles, parameters: Doubles) -> VectorEnv:
        """An episode from each initial state [n, k], under its own parameters [n, len(self.parameters)]."""


def random_states(task: Environment, count: int, rng: np.random.Generator) -> Doubles:
    return np.ascontiguousarray(task.initial_states(rng.random((count, task.uniforms))), np.float64)


def held_out_states(task: Environment) -> Doubles:
    """The starts that score every run's champion. They must never change between versions.

    They come from a Kronecker sequence, frac(i·√prime), which owes nothing to a library's generator
    and covers the starts more evenly than random draws would.
    """
    primes = (n for n in count(2) if all(n % divisor for divisor in range(2, isqrt(n) + 1)))
    steps = np.sqrt(list(islice(primes, task.uniforms)))
    return np.ascontiguousarray(
        task.initial_states(np.outer(np.arange(1.0, HELD_OUT + 1), steps) % 1.0), np.float64
    )
