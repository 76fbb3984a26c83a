"""What every task offers. Networks act in [-1, 1]; a task maps that onto its own bounds."""

import hashlib
import linecache
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from itertools import count, islice
from math import isqrt
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.tasks.family import Family

HELD_OUT, HELD_OUT_DRAWS = 1000, 20
MOST_OBSERVATIONS, MOST_ACTIONS = 4096, 1024
FLOAT32_MAX = float(np.finfo(np.float32).max)
"""It stands for a missing bound, since JSON has no infinity."""


@dataclass(frozen=True)
class RewardStats:
    """A step's reward under random actions. `peak` is the largest in size of those that have the mean's sign.

    Critics that learn see (reward - shift) / scale.
    """

    mean: float = 0.0
    peak: float = 0.0
    shift: float = 0.0
    scale: float = 1.0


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
    action_names: tuple[str, ...] = ()
    input_shift: tuple[float, ...] = ()
    input_scale: tuple[float, ...] = ()
    """Networks in training see (observation - shift) / scale. Where these are empty, they see it raw."""
    rewards: RewardStats | None = None
    """A run on a Gymnasium task records them, if it is scaled."""

    def to_json(self) -> dict[str, Any]:
        """As run.json has it, where `n_actions` is called choices."""
        return {
            "choices" if name == "n_actions" else name: value
            for name, value in asdict(self).items()
            if value not in ((), None)
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "TaskInfo":
        values: dict[str, Any] = {
            name: tuple(each) if isinstance(each, list) else each for name, each in saved.items()
        }
        rewards = RewardStats(**values.pop("rewards")) if "rewards" in values else None
        return cls(n_actions=values.pop("choices", 0), rewards=rewards, **values)

    @property
    def observations(self) -> int:
        return len(self.observation_low)

    @property
    def actions(self) -> int:
        return len(self.action_low)

    def scaled_by_bounds(self) -> "TaskInfo":
        """With each observation that has finite bounds scaled from those to [-1, 1]."""
        low, high = np.array(self.observation_low), np.array(self.observation_high)
        finite = (low > -FLOAT32_MAX) & (low < high) & (high < FLOAT32_MAX)
        shift, scale = np.where(finite, (low + high) / 2, 0.0), np.where(finite, (high - low) / 2, 1.0)
        return replace(self, input_shift=tuple(shift.tolist()), input_scale=tuple(scale.tolist()))

    def scaled(self, observations: Floats) -> Floats:
        """The networks' inputs for raw observations [..., observations]."""
        if not self.input_scale:
            return observations
        return ((observations - np.array(self.input_shift)) / self.input_scale).astype(np.float32)

    def unscaled(self, inputs: Floats) -> Floats:
        if not self.input_scale:
            return inputs
        return (inputs * np.array(self.input_scale) + self.input_shift).astype(np.float32)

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
    """The source of three functions of tuples of float64, which have no branches and call only a global `xp`.

    - `reset(u)` gives a state, from the task's uniforms, two more if it has noise, and the parameters.
    - `observe(state)` gives the networks' inputs.
    - `step(state, action)` gives (state, reward, terminated), for `actions` numbers in [-1, 1] or one index.

    A state is `states` numbers: the task's own, then any keys of its noise, then the parameters.
    """

    source: str
    states: int
    actions: int
    terminates: bool

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()[:16]

    def functions(self, xp: ModuleType) -> dict[str, Callable[..., Any]]:
        """The functions by name, over a back end's own `xp`."""
        return _functions(self, xp)


@cache
def _functions(dynamics: Dynamics, xp: ModuleType) -> dict[str, Callable[..., Any]]:
    filename, lines = f"<dynamics {dynamics.digest}>", dynamics.source.splitlines(keepends=True)
    linecache.cache[filename] = len(dynamics.source), None, lines, filename  # Triton reads the source there
    namespace: dict[str, Any] = {"xp": xp, "__name__": __name__}
    exec(compile(dynamics.source, filename, "exec"), namespace)
    functions = {name: namespace[name] for name in ("reset", "observe", "step")}
    for name, function in functions.items():
        function.__qualname__ = f"{name}_{dynamics.digest}"
    return functions


class Environment(ABC):
    """A task that is open, and ready to be run."""

    info: TaskInfo
    uniforms: int
    """How many uniform numbers choose an initial state, with any parameters that vary."""
    dynamics: Dynamics | None = None
    family = Family({})
    code: str | None = None
    """What a user's `Task` computes, as text that changes whenever that does."""
    simulated = False
    """Whether it is a `GymEnvironment`, whose episodes are played in worker processes."""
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
    def reset(self, states: Doubles) -> VectorEnv:
        """An episode from each initial state [n, k]."""

    def side_by_side(self, episodes: int) -> int:
        """How many of so many episodes `reset` can begin at once."""
        return episodes

    def attach(self, on_tick: Callable[[], None]) -> None:  # noqa: B027
        """Call `on_tick` during any wait for the task."""

    def report_to(self, log: Callable[[str], None], warn: Callable[[str], None]) -> None:  # noqa: B027
        """`log` takes what the task prints, and `warn` what its user should know."""

    def warn(self, line: str) -> None:  # noqa: B027
        """Tell its user, unless this has been said."""

    def adopt(self, recorded: TaskInfo, scaled: bool) -> None:  # noqa: B027
        """Take whatever `measure` found from a run's record."""

    def measure(self) -> None:  # noqa: B027
        """Complete `info` with what only episodes can tell. The result is the same for every run."""

    def close(self) -> None:  # noqa: B027
        """Let go of any simulators. They open again if they are needed."""

    def draws(self, uniform: Doubles) -> list["Environment"]:
        """A member of the family for each row of numbers [n, family.dimensions]. Together they cover it."""
        return [self] * len(uniform)


def in_waves(task: Environment, states: Doubles) -> Iterator[tuple[VectorEnv, Mask]]:
    """An episode from each state, as many at a time as the task allows: each wave, and its active rows."""
    width = task.side_by_side(len(states))
    if width >= len(states):
        yield task.reset(states), np.ones(len(states), bool)
        return
    for first in range(0, len(states), width):
        rows = np.arange(len(states)) // width == first // width
        yield _Wave(task.reset(states[rows]), rows), rows


class _Wave:
    """Some episodes, as `rows` among many."""

    def __init__(self, env: VectorEnv, rows: Mask) -> None:
        self._env, self._rows = env, rows
        self.observations = self._spread(env.observations)

    def step(self, actions: Floats, active: Mask) -> StepResult:
        result = StepResult(*map(self._spread, self._env.step(actions[self._rows], active[self._rows])))
        self.observations = result.observations
        return result

    def _spread(self, values: Any) -> Any:
        whole = np.zeros((len(self._rows), *values.shape[1:]), values.dtype)
        whole[self._rows] = values
        return whole


def random_states(task: Environment, count: int, rng: np.random.Generator) -> Doubles:
    return np.ascontiguousarray(task.initial_states(rng.random((count, task.uniforms))), np.float64)


def random_draws(task: Environment, count: int, rng: np.random.Generator) -> list[Environment]:
    return task.draws(rng.random((count, task.family.dimensions)))


def held_out_states(task: Environment, count: int = 0) -> Doubles:
    """The initial states that score every run's champion. They must never change between versions."""
    uniform = _kronecker(count or HELD_OUT, task.uniforms)
    return np.ascontiguousarray(task.initial_states(uniform), np.float64)


def held_out_draws(task: Environment) -> list[tuple[Environment, Doubles]]:
    """The members of a family on which a critic teaches afresh, each with its share of held-out states."""
    members = task.draws(_kronecker(HELD_OUT_DRAWS, task.family.dimensions))
    shares = np.array_split(_kronecker(HELD_OUT, members[0].uniforms), HELD_OUT_DRAWS)
    return [(member, member.initial_states(share)) for member, share in zip(members, shares, strict=True)]


def _kronecker(length: int, dimensions: int) -> Doubles:
    """frac(i·√prime), which owes nothing to a library's generator and covers [0, 1) more evenly than one."""
    primes = (n for n in count(2) if all(n % divisor for divisor in range(2, isqrt(n) + 1)))
    return np.outer(np.arange(1.0, length + 1), np.sqrt(list(islice(primes, dimensions)))) % 1.0
