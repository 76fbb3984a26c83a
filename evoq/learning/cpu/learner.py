"""The learner on the CPU: it holds the arrays and hands members to the kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoq.arrays import Array, Doubles, Floats, Mask
from evoq.jit.compiler import cached, entry_point
from evoq.jit.simd import LANES, aligned
from evoq.jit.threads import share
from evoq.learning.cpu import kernels
from evoq.learning.cpu.algebra import padded
from evoq.learning.cpu.backward import gradient_workspace
from evoq.learning.cpu.dynamics import compile_dynamics
from evoq.learning.cpu.kernels import GROUP, TaskArrays, Workspace
from evoq.learning.cpu.network import make_net
from evoq.learning.cpu.update import Population, UpdateConfig, UpdateWorkspace
from evoq.learning.learner import Draws, FusedLearner
from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.tasks.base import Environment

SOURCES = ("learning/cpu/*.py", "learning/learner.py", "learning/spec.py")


class NumbaLearner(FusedLearner):
    def __init__(self, spec: LearnerSpec, device: str = "cpu") -> None:
        self._padded: dict[str, Floats] = {}
        super().__init__(spec)
        self.population = Population(**self._padded, steps=self.steps)
        self.config = _config(spec)
        self._halt = np.zeros(1, bool)
        self.workspace = _workspace(spec, self._halt)
        self._workspaces = {0: self.workspace}
        self._compiled: dict[Callable[..., None], Callable[..., None]] = {}
        self._update_cost = 3 * spec.batch * (spec.actor.size + spec.critic.size)

    def _zeros(self, name: str, shape: tuple[int, ...]) -> Floats:
        """Kernels see each slot of a network padded to whole vectors, so that none straddles a cache line."""
        *outer, size = shape
        self._padded[name] = self._allocate(*outer, size if name in ("replay", "rates") else padded(size))
        return self._padded[name][..., :size]

    def _allocate(self, *shape: int) -> Floats:
        return aligned(*shape)

    def _to_device(self, array: Array) -> Array:
        return array

    def _to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def prepare(self, task: Environment) -> None:
        with cached(SOURCES, self.on_tick):
            self._compile(task)

    def _compile(self, task: Environment) -> None:
        """Call each kernel that the task needs, with nothing to do."""
        spec = self.spec
        draws = Draws(
            np.zeros(spec.members, np.int64),
            np.zeros((1, 0, spec.actions), np.float32),
            np.zeros((1, 0, spec.batch), np.int32),
            np.zeros((1, 0, spec.batch, spec.smoothed), np.float32),
        )
        if task.dynamics:
            self.evaluate(task, np.zeros((1, 0, task.dynamics.states)))
        else:
            self.act(np.zeros((spec.members, 0, spec.observations), np.float32))
        if spec.critic.size and task.dynamics:
            self.train(task, np.zeros((spec.members, 0, task.dynamics.states)), draws)
        elif spec.critic.size:
            self.learn(np.zeros((spec.members, spec.row), np.float32), np.zeros(spec.members, bool), draws, 0)

    def act(self, observations: Floats) -> Floats:
        members, count, _ = observations.shape
        actions = np.empty((members, count, self.spec.actions), np.float32)
        observations = np.array(observations, np.float32, order="C")
        cost = members * max(count, LANES) * self.spec.actor.size
        self._run(kernels.act, members, cost, self.population.actor, observations, actions)
        return actions

    def learn(self, rows: Floats, active: Mask, draws: Draws, step: int) -> None:
        arguments = self.config, self.population, np.array(rows, np.float32, order="C"), active, draws, step
        self._run(kernels.store_and_learn, len(rows), int(active.sum()) * self._update_cost, *arguments)

    def train(self, task: Environment, initial_states: Doubles, draws: Draws) -> Doubles:
        members, states = self.spec.members, np.array(initial_states, order="C")
        returns, arrays = np.empty(states.shape[:2]), _task_arrays(task, members, columns=1)
        cost = returns.size * arrays.horizon * self._update_cost
        self._run(kernels.train, members, cost, self.config, self.population, arrays, states, draws, returns)
        return returns

    def evaluate(self, task: Environment, initial_states: Doubles) -> Doubles:
        members, states = self.spec.members, np.array(initial_states, order="C")
        returns, pieces = np.empty((members, states.shape[1])), members * -(-states.shape[1] // GROUP)
        arrays, steps = _task_arrays(task, pieces, columns=GROUP), np.zeros(pieces, np.int64)
        cost = returns.size * arrays.horizon * self.spec.actor.size
        self._run(kernels.evaluate, pieces, cost, self.population.actor, arrays, states, returns, steps)
        self.counter.add(steps.sum())
        return returns

    def call(self, kernel: Callable[..., None], first: int, last: int, *arguments: Any) -> None:
        """Do a range of a kernel's work in this thread."""
        self._entry_point(kernel, arguments)(first, last, self.workspace, *arguments)

    def _entry_point(self, kernel: Callable[..., None], arguments: tuple[Any, ...]) -> Callable[..., None]:
        if kernel not in self._compiled:
            self._compiled[kernel] = entry_point(kernel, SOURCES, 0, 0, self.workspace, *arguments)
        return self._compiled[kernel]

    def _run(self, kernel: Callable[..., None], pieces: int, cost: float, *arguments: Any) -> None:
        compiled = self._entry_point(kernel, arguments)

        def work(thread: int, first: int, last: int) -> None:
            if thread not in self._workspaces:
                self._workspaces[thread] = _workspace(self.spec, self._halt)
            compiled(first, last, self._workspaces[thread], *arguments)

        share(work, pieces, cost, self.on_tick, self._halt)


def _config(spec: LearnerSpec) -> UpdateConfig:
    td = spec.td or TDConfig(tau=0.0)
    return UpdateConfig(
        spec.observations,
        spec.actions,
        spec.batch,
        spec.warmup,
        critics=0 if spec.td is None else 1 + td.twin,
        delay=td.delay,
        discount=float(td.discount),
        tau=float(td.tau),
        judge_next_state=td.judge_next_state,
        time_limit_terminal=td.time_limit_terminal,
    )


def _workspace(spec: LearnerSpec, halt: Mask) -> Workspace:
    columns = padded(spec.batch)
    workspace = UpdateWorkspace(
        make_net(spec.actor, columns),
        make_net(spec.critic, columns),
        aligned(spec.row + LANES, columns),
        aligned(columns).view(np.int32),
        aligned(columns),
        (np.arange(columns) < spec.batch) * np.float32(1 / spec.batch),
        gradient_workspace([spec.actor, spec.critic], columns),
    )
    return Workspace(workspace, make_net(spec.actor, 1), make_net(spec.actor, GROUP), halt)


def _task_arrays(task: Environment, pieces: int, columns: int) -> TaskArrays:
    assert task.dynamics
    # The margin keeps two threads' states off one cache line.
    states = np.empty((pieces, (task.dynamics.states + 2) * columns + 16))
    return TaskArrays(compile_dynamics(task.dynamics, columns), task.info.horizon, states)
