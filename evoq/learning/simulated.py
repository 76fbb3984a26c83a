"""The CPU's learner on a Gymnasium task. Worker processes share its arrays and take members through episodes.

They run the kernels of compiled tasks, whose dynamics are here a call back to Python.
"""

import ctypes
import math
import mmap
import os
import sys
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from evoq.arrays import Doubles, Floats, Integers
from evoq.jit.simd import CACHE_LINE
from evoq.jit.threads import thread_count
from evoq.learning.cpu import kernels
from evoq.learning.cpu.kernels import TRUNCATED, VOID, TaskArrays
from evoq.learning.cpu.learner import NumbaLearner
from evoq.learning.cpu.network import Net
from evoq.learning.cpu.update import Population
from evoq.learning.learner import Draws
from evoq.learning.rewards import reward_scaler
from evoq.learning.spec import LearnerSpec
from evoq.networks.layout import Layout
from evoq.tasks.base import Environment
from evoq.tasks.gym import GymEnvironment
from evoq.tasks.pool import ranges
from evoq.tasks.processes import Worker, tell_server
from evoq.tasks.simulator import Simulator

_Advance = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
"""Of the arguments that kernels pass, it takes only the address of the state."""


class SimulatedLearner(NumbaLearner):
    """Its arrays lie in a file in memory. A worker is given that file's `descriptor`."""

    simulates = True

    def __init__(self, spec: LearnerSpec, descriptor: int | None = None) -> None:
        self._descriptor, self._length = _memory_file() if descriptor is None else descriptor, 0
        weakref.finalize(self, os.close, self._descriptor)
        self._key, self._sharing = uuid.uuid4().hex, weakref.WeakSet[Worker]()
        super().__init__(spec)

    def _allocate(self, *shape: int) -> Floats:
        offset, size = self._length, 4 * math.prod(shape) + CACHE_LINE
        self._length += size + -size % mmap.ALLOCATIONGRANULARITY
        if os.fstat(self._descriptor).st_size < self._length:
            os.ftruncate(self._descriptor, self._length)
        return np.ndarray(shape, np.float32, mmap.mmap(self._descriptor, size, offset=offset))

    def prepare(self, task: Environment) -> None:
        tell_server(partial(_load_kernels, bool(self.spec.critic.size)))
        self._workers(task)

    def train(self, task: Environment, initial_states: Doubles, draws: Draws) -> Doubles:
        def job(first: int, last: int) -> tuple[Any, ...]:
            used, tracks = np.unique(draws.tracks[first:last], return_inverse=True)
            own = Draws(tracks, draws.noise[used], draws.replay_indices[used], draws.smoothing[used])
            return first, initial_states[first:last], self.steps[first:last], own

        returns = np.empty(initial_states.shape[:2])
        for members, (part, steps) in self._map(task, _Player.train, self.spec.members, job):
            returns[members], self.steps[members] = part, steps
        return returns

    def evaluate(self, task: Environment, initial_states: Doubles) -> Doubles:
        shape = self.spec.members, initial_states.shape[1]
        seeds, members = np.broadcast_to(initial_states[..., 0], shape).ravel(), np.indices(shape)[0].ravel()
        parts = list(self._map(task, _Player.evaluate, len(seeds), lambda a, b: (members[a:b], seeds[a:b])))
        self.counter.add(sum(steps for _, (_, steps) in parts))
        return np.concatenate([returns for _, (returns, _) in parts]).reshape(shape)

    def _workers(self, task: Environment) -> int:
        assert isinstance(task, GymEnvironment)
        count = task.open(thread_count())
        workers = enumerate(task.pool.workers[:count])
        new = {n: (self._key, self.spec) for n, worker in workers if worker not in self._sharing}
        task.pool.call(_share, new, [self._descriptor])
        self._sharing.update(task.pool.workers[:count])
        return count

    def _map(
        self, task: Environment, method: Callable[..., Any], pieces: int, job: Callable[..., tuple[Any, ...]]
    ) -> Iterator[tuple[slice, Any]]:
        assert isinstance(task, GymEnvironment)
        spans = ranges(pieces, count := self._workers(task))
        results = task.pool.map(_call, ((self._key, method, *job(*span)) for span in spans), count)
        return zip((slice(*span) for span in spans), results, strict=True)


def _memory_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("evoq")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _share(simulator: Simulator, key: str, spec: LearnerSpec, descriptor: int) -> None:
    simulator.memory[key] = _Player(SimulatedLearner(spec, descriptor), simulator)


def _call(simulator: Simulator, key: str, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(simulator.memory[key], *arguments)


def _load_kernels(learns: bool) -> None:
    """Call the kernels with nothing to do. Their code does not depend on the sizes."""
    learner = NumbaLearner(LearnerSpec(1, Layout.actor(1, [1], 1), Layout.critic(1, [1, 1], 1), capacity=1))
    task, states = TaskArrays(0, 0, np.zeros((1, 3))), np.zeros((1, 0, 1))
    outputs = np.zeros((1, 0)), np.zeros(0, np.int64)
    learner.call(kernels.evaluate, 0, 0, learner.population.actor, task, states, *outputs)
    if learns:
        shapes = [((1, 0, 1), np.float32), ((1, 0, 1), np.int32), ((1, 0, 1, 0), np.float32)]
        draws = Draws(np.zeros(1, np.int64), *(np.zeros(*each) for each in shapes))
        learner.call(
            kernels.train, 0, 0, learner.config, learner.population, task, states, draws, np.zeros((1, 0))
        )


class _Player:
    """A worker's side of a learner."""

    def __init__(self, learner: SimulatedLearner, simulator: Simulator) -> None:
        self._learner, self._simulator = learner, simulator

    def train(self, first: int, seeds: Doubles, steps: Integers, draws: Draws) -> tuple[Doubles, Integers]:
        """The returns and step counts of the members from number `first` on."""
        learner, (count, episodes, _) = self._learner, seeds.shape
        members = Population._make(array[first : first + count] for array in learner.population)
        with self._dynamics(learner.workspace.one, count) as (task, returns):
            arguments = (
                members._replace(steps=steps),
                task,
                np.array(seeds),
                draws,
                np.empty((count, episodes)),
            )
            learner.call(kernels.train, 0, count, learner.config, *arguments)
        return np.reshape(returns, (count, episodes)), steps

    def evaluate(self, members: Integers, seeds: Doubles) -> tuple[Doubles, int]:
        """The return of each of these members from its seed, and the steps of all those episodes."""
        learner, unused, length, steps = self._learner, np.empty((1, 1)), np.zeros(1, np.int64), 0
        with self._dynamics(learner.workspace.group, 1) as (task, returns):
            for member, seed in zip(members.tolist(), seeds.tolist(), strict=True):
                actor = learner.population.actor[member : member + 1]
                learner.call(kernels.evaluate, 0, 1, actor, task, np.full((1, 1, 1), seed), unused, length)
                steps += length.item()
                if learner.workspace.halt[0]:
                    break
        return np.array(returns), steps

    @contextmanager
    def _dynamics(self, net: Net, pieces: int) -> Iterator[tuple[TaskArrays, list[float]]]:
        """The simulator, for a kernel that acts with `net`, and its episodes' returns in its own units."""
        simulator, spec, halt = self._simulator, self._learner.spec, self._learner.workspace.halt
        stride = net.values.shape[1]
        states = np.zeros((pieces, 3 * stride))  # rows of a seed, the reward, and 1 while the episode goes on
        numbers: Any = states.ravel().data
        origin, reward_at, going_at, under_way = states.ctypes.data, 0, 0, False
        simulator.write_to(net.values[: spec.observations, 0])
        outputs = net.values[net.layers[-1, 4] :][: spec.actions, 0].tolist
        scaled, step = reward_scaler(simulator.info, spec.td), simulator.step
        training = stride == 1
        learns_values = training and spec.td is not None
        cut = TRUNCATED if training and not (spec.td and spec.td.time_limit_terminal) else 0.0
        void = VOID if training else 0.0
        returns, errors = list[float](), list[BaseException]()

        def advance(state: int) -> None:
            """A step, or a reset if no episode is under way."""
            nonlocal reward_at, going_at, under_way
            if under_way:
                reward, terminated, truncated = step(outputs())
                returns[-1] += reward
                if terminated or truncated:
                    under_way = False
                    numbers[going_at] = void if math.isnan(reward) else 0.0 if terminated else cut
                if learns_values:
                    numbers[reward_at] = scaled(reward, not numbers[going_at])
            elif not errors:
                seed_at = (state - origin) // states.itemsize
                reward_at, going_at = seed_at + stride, seed_at + 2 * stride
                simulator.reset(int(numbers[seed_at]))
                returns.append(0.0)
                under_way = True

        def on_error(raised: Any) -> None:
            """ctypes sends a callback's exceptions here, even an interruption on its way in."""
            if raised.exc_traceback and raised.exc_traceback.tb_frame.f_code is advance.__code__:
                errors.append(raised.exc_value or KeyboardInterrupt())
                halt[0], numbers[going_at] = True, void
            else:
                usual(raised)

        callback, usual, sys.unraisablehook = _Advance(advance), sys.unraisablehook, on_error
        try:
            address = ctypes.cast(callback, ctypes.c_void_p).value or 0
            yield TaskArrays(address, simulator.info.horizon, states), returns
        finally:
            sys.unraisablehook = usual
        if errors:
            raise errors[0]
