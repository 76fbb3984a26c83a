"""Whole generations of a compiled task in one kernel: its dynamics, the networks and on-line selection."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from evoq.arrays import Array, Doubles, Mask
from evoq.jit import OnTick
from evoq.jit.compiler import cached, entry_point, inlined, rebind
from evoq.jit.fingerprint import fingerprint
from evoq.jit.simd import aligned
from evoq.jit.threads import share
from evoq.jit.xp import XP
from evoq.learning.discrete.kernels import (
    Net,
    SparseInput,
    clear_traces,
    forward,
    greedy,
    learn,
    member_of,
    sigmoid,
)
from evoq.learning.discrete.learner import (
    CHOSEN,
    Chooser,
    EpisodeSchedule,
    EpisodeStats,
    QConfig,
    QLearner,
    learning_rate,
    record,
)
from evoq.learning.discrete.packing import Pack, Packed, Workspace
from evoq.networks.graph import Graph
from evoq.tasks.base import Environment, TaskInfo
from evoq.tasks.discrete import MODULUS, DiscreteDynamics, DiscreteEnvironment, Numbers, next_key

SOURCES = ("learning/discrete/*.py", "tasks/discrete.py")
EPISODE_COST = 1e5
"""In `share`'s multiply-adds, roughly."""

# The plain functions here are templates: `_template` rebinds these for each task.
INPUTS = NONZERO = N_ACTIONS = HORIZON = 0
reset: Callable[..., Any]
step: Callable[..., Any]
observe: Callable[..., Any]
choose: Chooser


def _run(
    packed: Packed,
    workspace: Workspace,
    state: Array,
    schedule: EpisodeSchedule,
    config: QConfig,
    stats: EpisodeStats,
    notes: Doubles,
    first: int,
    last: int,
    halt: Mask,
) -> None:
    chosen = -1
    for number in range(first, last):
        if halt[0]:
            return
        member = schedule.members[number]
        if member == CHOSEN:
            member = chosen = choose(schedule.rule, stats.means, notes, chosen, schedule.draws[number])  # noqa: F821
        row = stats.episodes[member] if schedule.shared else number
        reset(state, schedule.initial_states[row])  # noqa: F821
        net, rate = member_of(packed, member, INPUTS), learning_rate(config, stats.episodes[member])
        total, steps = _episode(net, workspace, state, config, rate, schedule.keys[number])
        record(stats, member, total, steps, rate > 0)


def _episode(
    net: Net, workspace: Workspace, state: Array, config: QConfig, rate: float, key: int
) -> tuple[float, int]:
    """The return and the number of steps. `stepped.episode` says the same plainly."""
    now = SparseInput(workspace.inputs[0], workspace.values[0], NONZERO)
    before = SparseInput(workspace.inputs[1], workspace.values[1], NONZERO)
    decay, explore_below = config.discount * config.trace_decay, config.exploration * MODULUS
    if rate and decay:
        clear_traces(workspace)
    total, reward, ended, steps, action, best = 0.0, 0.0, False, 0, 0, 0
    while True:
        future = 0.0
        if not ended:
            observe(state, now.inputs, now.values, workspace.action_mask)  # noqa: F821
            if rate or not (steps and _same(now, before)):  # else the best action is as it was
                forward(net, now, workspace)
                best = greedy(workspace.sums, workspace.action_mask, N_ACTIONS, config.scale)
            if rate:
                future = config.discount * sigmoid(workspace.sums[best])
        if rate and steps:
            learn(net, before, workspace, action, reward / config.scale + future, rate, decay)
        if ended or steps == HORIZON:
            return total, steps
        action = best
        if explore_below:
            key = next_key(key)
            if key < explore_below:
                action = _any_allowed(workspace.action_mask, key)
        reward, ended = step(state, action)  # noqa: F821
        total, steps = total + reward, steps + 1
        for n in range(NONZERO):
            before.inputs[n], before.values[n] = now.inputs[n], now.values[n]


def _same(now: SparseInput, before: SparseInput) -> bool:
    same = True
    for n in range(now.nonzero):
        same &= (now.inputs[n] == before.inputs[n]) & (now.values[n] == before.values[n])
    return same


def _any_allowed(action_mask: Mask, key: int) -> int:
    options = 0
    for choice in range(N_ACTIONS):
        options += action_mask[choice]
    skip, action = key % options, 0
    for choice in range(N_ACTIONS):
        skip -= action_mask[choice]
        action += skip >= 0
    return action


def _bound(function: Any, task: str, names: dict[str, Any]) -> Callable[..., Any]:
    """A copy of a plain function that sees `names`, and compiled copies of the plain functions it calls."""
    seen = function.__globals__ | (names if function.__module__ == __name__ else {})
    used = {name: seen[name] for name in function.__code__.co_names if name in seen}
    for name, value in used.items():
        if isinstance(value, FunctionType):
            used[name] = inlined(_bound(value, task, names))
    copy = rebind(function, **used)
    copy.__qualname__ = f"{task}.{function.__name__}"  # it names the cache entry and the linker's symbol
    return copy


def _in_place(task: Environment) -> DiscreteDynamics:
    """A task's dynamics in the form that the kernel takes."""
    if isinstance(task, DiscreteEnvironment):
        return task.transitions
    assert task.dynamics
    size, inputs, functions = task.dynamics.states, task.info.observations, task.dynamics.functions(XP)
    traced_step, traced_observe = inlined(functions["step"]), inlined(functions["observe"])

    def reset(state: Numbers, initial_state: Numbers) -> None:
        for n in range(size):
            state[n] = initial_state[n]

    def step(state: Numbers, action: int) -> tuple[float, bool]:
        after, reward, terminated = traced_step(state, (float(action),))
        for n in range(size):
            state[n] = after[n]
        return reward, terminated

    def observe(state: Numbers, indices: Numbers, values: Numbers, action_mask: Numbers) -> None:
        observation = traced_observe(state)
        for n in range(inputs):
            indices[n], values[n] = n, np.float32(observation[n])

    return DiscreteDynamics(size, float, inputs, reset, step, observe)


def _template(info: TaskInfo, transitions: DiscreteDynamics, chooser: Chooser) -> Callable[..., Any]:
    functions = {
        "reset": transitions.reset,
        "step": transitions.step,
        "observe": transitions.observe,
        "choose": chooser,
    }
    sizes = {"INPUTS": info.observations, "NONZERO": transitions.nonzero, "N_ACTIONS": info.n_actions}
    names = {**functions, **sizes, "HORIZON": info.horizon}
    return _bound(_run, f"task_{fingerprint(*names.items())}", names)


class FusedQLearner(QLearner):
    """Members run side by side on all the cores, unless each episode's choice waits on the one before."""

    def __init__(self, task: Environment, chooser: Chooser, on_tick: OnTick) -> None:
        self._transitions, self._on_tick, self._halt = _in_place(task), on_tick, np.zeros(1, bool)
        info, schedule = task.info, EpisodeSchedule.equal(1, np.zeros((1, 1)))
        self.load([Graph.layered(info.observations, 0, info.n_actions, 0.0, np.random.default_rng(0))])
        example = self._pack.arrays, *self._memory(0), schedule, QConfig(), self.stats, np.zeros(1), 0, 0
        with cached(SOURCES, on_tick):
            self._kernel = entry_point(
                _template(info, self._transitions, chooser), SOURCES, *example, self._halt
            )

    def load(self, graphs: list[Graph]) -> None:
        self._pack = Pack(graphs)
        self._memories: dict[int, tuple[Workspace, Array]] = {}

    def _memory(self, thread: int) -> tuple[Workspace, Array]:
        """A thread's workspace, and its task's state."""
        if thread not in self._memories:
            state = aligned(self._transitions.size, dtype=self._transitions.number)
            self._memories[thread] = self._pack.workspace(), state
        return self._memories[thread]

    def graphs(self) -> list[Graph]:
        return self._pack.graphs()

    def run(self, schedule: EpisodeSchedule, config: QConfig) -> EpisodeStats:
        members, count = len(self._pack.arrays.weights), len(schedule.members)
        self.stats = stats = EpisodeStats.blank(members)
        notes = np.zeros(members + 1)
        in_order = schedule.members[-1] == CHOSEN
        edges = [0, count] if in_order else np.searchsorted(schedule.members, np.arange(members + 1)).tolist()

        def work(thread: int, first: int, last: int) -> None:
            memory, span = self._memory(thread), (edges[first], edges[last])
            self._kernel(self._pack.arrays, *memory, schedule, config, stats, notes, *span, self._halt)

        share(work, len(edges) - 1, count * EPISODE_COST, self._on_tick, self._halt)
        return stats
