"""The learner on the CPU: it holds the arrays and hands members to the kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoq.arrays import Array, Doubles, Floats, Mask
from evoq.learning.cpu import kernels
from evoq.learning.cpu.compiler import cached, entry_point
from evoq.learning.cpu.descent import spare_for
from evoq.learning.cpu.kernels import GROUP, Desk, World
from evoq.learning.cpu.network import aligned, make_net
from evoq.learning.cpu.physics import compile_physics
from evoq.learning.cpu.simd import LANES
from evoq.learning.cpu.threads import share, thread_count
from evoq.learning.cpu.update import Bench, Members, Rule
from evoq.learning.learner import FusedLearner, Script
from evoq.learning.plan import Bellman, Plan
from evoq.tasks.base import Task

SOURCES = ("learning/cpu/*.py", "learning/learner.py", "learning/plan.py")


class NumbaLearner(FusedLearner):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        # Kernels see each slot of a network padded to whole vectors, so that none straddles a cache line.
        whole = {name: _padded(self.arrays[name]) for name in ("actor", "critic", "twin")}
        self._members = Members(**(self.arrays | whole), steps=self.steps)
        self.arrays |= {name: array[..., : plan.shapes[name][-1]] for name, array in whole.items()}
        self._rule = _rule(plan)
        self._halt = np.zeros(1, bool)
        self._desks = [_desk(plan, self._halt) for _ in range(thread_count())]
        self._compiled: dict[Callable[..., None], Callable[..., None]] = {}
        self._update_cost = 3 * plan.batch * (plan.actor.size + plan.critic.size)

    def _zeros(self, shape: tuple[int, ...]) -> Floats:
        return aligned(*shape)

    def _to_device(self, array: Array) -> Array:
        return array

    def _to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def prepare(self, task: Task) -> None:
        with cached(SOURCES, self.pulse):
            self._rehearse(task)

    def _rehearse(self, task: Task) -> None:
        """Call each kernel that the task needs, with nothing to do."""
        plan = self.plan
        script = Script(
            np.zeros(plan.members, np.int64),
            np.zeros((1, 0, plan.actions), np.float32),
            np.zeros((1, 0, plan.batch), np.int32),
            np.zeros((1, 0, plan.batch, plan.smoothed), np.float32),
        )
        if task.physics:
            parameters = np.zeros((plan.members, len(task.parameters)))
            self.live(task, np.zeros((plan.members, 0, task.physics.states)), parameters, script)
            self.assess(task, np.zeros((0, task.physics.states)), parameters)
        else:
            self.act(np.zeros((plan.members, 0, plan.observations), np.float32))
            self.learn(
                np.zeros((plan.members, plan.row), np.float32), np.zeros(plan.members, bool), script, 0
            )

    def act(self, observations: Floats) -> Floats:
        members, count, _ = observations.shape
        actions = np.empty((members, count, self.plan.actions), np.float32)
        observations = np.array(observations, np.float32, order="C")
        cost = members * max(count, LANES) * self.plan.actor.size
        self._run(kernels.act, members, cost, self._members.actor, observations, actions)
        return actions

    def learn(self, rows: Floats, active: Mask, script: Script, step: int) -> None:
        arguments = self._rule, self._members, np.array(rows, np.float32, order="C"), active, script, step
        self._run(kernels.store_and_learn, len(rows), int(active.sum()) * self._update_cost, *arguments)

    def live(self, task: Task, starts: Doubles, parameters: Doubles, script: Script) -> Doubles:
        members, episodes, entries = starts.shape
        returns, world = np.empty((members, episodes)), _world(task, parameters, members, entries, columns=1)
        cost = returns.size * world.horizon * self._update_cost
        starts = np.array(starts, order="C")
        self._run(kernels.live, members, cost, self._rule, self._members, world, starts, script, returns)
        return returns

    def assess(self, task: Task, starts: Doubles, parameters: Doubles) -> Doubles:
        returns = np.empty((self.plan.members, len(starts)))
        pieces = self.plan.members * -(-len(starts) // GROUP)
        world = _world(task, parameters, pieces, starts.shape[1], columns=GROUP)
        cost = returns.size * world.horizon * self.plan.actor.size
        self._run(
            kernels.assess, pieces, cost, self._members.actor, world, np.array(starts, order="C"), returns
        )
        return returns

    def _run(self, kernel: Callable[..., None], pieces: int, cost: float, *arguments: Any) -> None:
        if kernel not in self._compiled:
            self._compiled[kernel] = entry_point(kernel, SOURCES, 0, 0, self._desks[0], *arguments)
        compiled = self._compiled[kernel]

        def work(thread: int, first: int, last: int) -> None:
            compiled(first, last, self._desks[thread], *arguments)

        share(work, pieces, cost, self.pulse, self._halt)


def _whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


def _padded(networks: Floats) -> Floats:
    *outer, size = networks.shape
    return aligned(*outer, _whole_vectors(size))


def _rule(plan: Plan) -> Rule:
    bellman = plan.bellman or Bellman(tau=0.0)
    return Rule(
        plan.observations,
        plan.actions,
        plan.batch,
        plan.warmup,
        critics=0 if plan.bellman is None else 1 + bellman.twin,
        delay=bellman.delay,
        discount=float(bellman.discount),
        tau=float(bellman.tau),
        judge_next_state=bellman.judge_next_state,
        time_limit_terminal=bellman.time_limit_terminal,
    )


def _desk(plan: Plan, halt: Mask) -> Desk:
    columns = _whole_vectors(plan.batch)
    bench = Bench(
        make_net(plan.actor, columns),
        make_net(plan.critic, columns),
        aligned(plan.row + LANES, columns),
        aligned(columns).view(np.int32),
        aligned(columns),
        (np.arange(columns) < plan.batch) * np.float32(1 / plan.batch),
        spare_for([plan.actor, plan.critic], columns),
    )
    return Desk(bench, make_net(plan.actor, 1), make_net(plan.actor, GROUP), halt)


def _world(task: Task, parameters: Doubles, pieces: int, entries: int, columns: int) -> World:
    # The margin keeps two threads' states off one cache line.
    states = np.empty((pieces, (entries + 1) * columns + 16))
    return World(
        compile_physics(task), task.info.horizon, np.array(parameters, np.float64, order="C"), states
    )
