"""The interface of a back end: a whole population that learns, and knows nothing of tasks."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoq.arrays import Array, Arrays, Doubles, Floats, Integers, Mask
from evoq.jit import OnTick
from evoq.learning.counter import StepCounter
from evoq.learning.spec import TARGET, WEIGHTS, LearnerSpec
from evoq.tasks.base import Environment


class Draws(NamedTuple):
    """The random draws for some steps. Member p follows track `tracks[p]`, from its own next step on."""

    tracks: Integers  # [members]
    noise: Floats  # [tracks, steps, actions]; during warm-up it is the whole action
    replay_indices: NDArray[np.int32]  # [tracks, steps, batch]: slots of the replay
    smoothing: Floats  # [tracks, steps, batch, plan.smoothed], already clipped


class Learner(ABC):
    """Holds `spec.shapes` on some device, and on the host `steps`: how many rows each member has stored.

    A member's Adam clock is its own `steps` less the warm-up. `on_tick` is to be called during long work.
    """

    def __init__(self, spec: LearnerSpec) -> None:
        self.spec = spec
        self.on_tick: OnTick = lambda: None
        self.counter = StepCounter()
        self.steps = np.zeros(spec.members, np.int64)
        self.arrays = {name: self._zeros(name, shape) for name, shape in spec.shapes.items()}

    @abstractmethod
    def _zeros(self, name: str, shape: tuple[int, ...]) -> Any:
        """A float32 array on the device."""

    @abstractmethod
    def _to_device(self, array: Array) -> Any: ...

    @abstractmethod
    def _to_host(self, array: Any) -> Array:
        """The array in NumPy. It may share memory with the learner."""

    @abstractmethod
    def act(self, observations: Floats) -> Floats:
        """Each actor's actions [members, n, actions], without noise, for [members, n, observations]."""

    @abstractmethod
    def learn(self, rows: Floats, active: Mask, draws: Draws, step: int) -> None:
        """Each active member stores its row of [members, plan.row], then updates once on `step`'s draws."""

    def prepare(self, task: Environment) -> None:  # noqa: B027
        """Compile whatever `task` will need, so that training is timed apart. The state may be lost."""

    def reset(
        self,
        actors: Floats,
        critics: Floats | None = None,
        actor_rate: ArrayLike = 0.0,
        critic_rate: ArrayLike = 0.0,
        twins: Floats | None = None,
    ) -> None:
        """Begin new lifetimes. Each argument is one value for all members, or one for each."""
        for name, weights in [("actor", actors), ("critic", critics), ("twin", twins)]:
            if weights is not None:
                network = self.arrays[name]
                network[:] = 0
                network[:, WEIGHTS] = self._to_device(np.asarray(weights, np.float32))
                if self.spec.td:
                    network[:, TARGET] = network[:, WEIGHTS]
        rates = np.stack(np.broadcast_arrays(actor_rate, critic_rate), axis=-1)
        self.arrays["rates"][:] = self._to_device(rates.astype(np.float32))
        self.steps[:] = 0

    @property
    def updates(self) -> int:
        """Learning steps since `reset`, over all members."""
        return int(np.maximum(self.steps - self.spec.warmup, 0).sum())

    def weights(self, network: str, member: int | slice = slice(None)) -> Floats:
        """A copy of the flat weights of "actor" or "critic", for one member or several."""
        return self._to_host(self.arrays[network][member, WEIGHTS]).copy()

    def visited(self, member: int, count: int) -> Floats:
        """Up to `count` observations, spread evenly over a member's replay."""
        stored = min(int(self.steps[member]), self.spec.capacity)
        seen = self._to_host(self.arrays["replay"][member, :stored, : self.spec.observations])
        return seen[np.linspace(0, stored - 1, min(count, stored)).astype(int)]

    def state(self) -> Arrays:
        """Everything that `restore` needs, on any back end. Valid until the learner next learns."""
        stored = min(int(self.steps.max()), self.spec.capacity)
        arrays = {**self.arrays, "replay": self.arrays["replay"][:, :stored]}
        return {"steps": self.steps, **{name: self._to_host(array) for name, array in arrays.items()}}

    def restore(self, state: Arrays) -> None:
        self.steps[:] = state["steps"]
        for name, array in self.arrays.items():
            array[:, : state[name].shape[1]] = self._to_device(state[name])


class FusedLearner(Learner):
    """A learner that can also run a task's dynamics, with the same results as a step at a time in Python."""

    @abstractmethod
    def train(self, task: Environment, initial_states: Doubles, draws: Draws) -> Doubles:
        """Act, store and update through episodes from initial states [members, episodes, k]; gives returns.

        A member's steps take its draws in turn, so one whose episode terminates early leaves the last unused.
        """

    @abstractmethod
    def evaluate(self, task: Environment, initial_states: Doubles) -> Doubles:
        """Returns [members, n] from initial states [members or 1, n, k], with no noise or learning.

        It adds the episodes' lengths to `counter`.
        """
