"""Whole generations of a built-in task in one kernel: its rules, the networks and the choice of who plays."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from evoq.arrays import Array, Doubles, Mask
from evoq.learning.cpu.compiler import cached, entry_point, inlined
from evoq.learning.cpu.threads import share
from evoq.learning.discrete.kernels import Net, Seen, forget, forward, greedy, learn, member_of, sigmoid
from evoq.learning.discrete.packing import Pack, Packed, Scratch, aligned
from evoq.learning.discrete.player import CHOSEN, Chooser, Lesson, Player, Tally, Turns, learning_rate, record
from evoq.learning.fingerprint import fingerprint
from evoq.learning.learner import Pulse
from evoq.networks.graph import Graph
from evoq.tasks.base import TaskInfo, rebind
from evoq.tasks.discrete import MODULUS, RuledTask, Rules, next_key

SOURCES = ("learning/discrete/*.py", "tasks/discrete.py")
EPISODE_COST = 1e5
"""In `share`'s multiply-adds, roughly."""

# The plain functions here are templates: `_template` rebinds these for each task.
INPUTS = SHOWN = CHOICES = HORIZON = 0
reset: Callable[..., Any]
step: Callable[..., Any]
observe: Callable[..., Any]
choose: Chooser


def _play(
    packed: Packed,
    scratch: Scratch,
    state: Array,
    turns: Turns,
    lesson: Lesson,
    tally: Tally,
    notes: Doubles,
    first: int,
    last: int,
    halt: Mask,
) -> None:
    chosen = -1
    for turn in range(first, last):
        if halt[0]:
            return
        member = turns.members[turn]
        if member == CHOSEN:
            member = chosen = choose(turns.rule, tally.means, notes, chosen, turns.draws[turn])  # noqa: F821
        reset(state, turns.starts[turn])  # noqa: F821
        net, rate = member_of(packed, member, INPUTS), learning_rate(lesson, tally.episodes[member])
        total, steps = _episode(net, scratch, state, lesson, rate, turns.keys[turn])
        record(tally, member, total, steps, rate > 0)


def _episode(
    net: Net, scratch: Scratch, state: Array, lesson: Lesson, rate: float, key: int
) -> tuple[float, int]:
    """The return and the number of steps. `stepped.episode` says the same plainly."""
    now = Seen(scratch.inputs[0], scratch.values[0], SHOWN)
    before = Seen(scratch.inputs[1], scratch.values[1], SHOWN)
    decay, restless = lesson.discount * lesson.trace_decay, lesson.exploration * MODULUS
    if rate and decay:
        forget(scratch)
    total, reward, ended, steps, action, best = 0.0, 0.0, False, 0, 0, 0
    while True:
        future = 0.0
        if not ended:
            observe(state, now.inputs, now.values, scratch.allowed)  # noqa: F821
            if rate or not (steps and _same(now, before)):  # else the best action is as it was
                forward(net, now, scratch)
                best = greedy(scratch.sums, scratch.allowed, CHOICES, lesson.scale)
            if rate:
                future = lesson.discount * sigmoid(scratch.sums[best])
        if rate and steps:
            learn(net, before, scratch, action, reward / lesson.scale + future, rate, decay)
        if ended or steps == HORIZON:
            return total, steps
        action = best
        if restless:
            key = next_key(key)
            if key < restless:
                action = _any_allowed(scratch.allowed, key)
        reward, ended = step(state, action)  # noqa: F821
        total, steps = total + reward, steps + 1
        for n in range(SHOWN):
            before.inputs[n], before.values[n] = now.inputs[n], now.values[n]


def _same(now: Seen, before: Seen) -> bool:
    same = True
    for n in range(now.shown):
        same &= (now.inputs[n] == before.inputs[n]) & (now.values[n] == before.values[n])
    return same


def _any_allowed(allowed: Mask, key: int) -> int:
    options = 0
    for choice in range(CHOICES):
        options += allowed[choice]
    skip, action = key % options, 0
    for choice in range(CHOICES):
        skip -= allowed[choice]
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


def _template(info: TaskInfo, rules: Rules, chooser: Chooser) -> Callable[..., Any]:
    functions = {"reset": rules.reset, "step": rules.step, "observe": rules.observe, "choose": chooser}
    sizes = {"INPUTS": info.observations, "SHOWN": rules.shown, "CHOICES": info.choices}
    names = {**functions, **sizes, "HORIZON": info.horizon}
    return _bound(_play, f"task_{fingerprint(*names.items())}", names)


class FusedPlayer(Player):
    """Members play side by side on all the cores, unless each turn's choice waits on the one before."""

    def __init__(self, task: RuledTask, chooser: Chooser, pulse: Pulse) -> None:
        self._rules, self._pulse, self._halt = task.rules, pulse, np.zeros(1, bool)
        info, turns = task.info, Turns.equal(1, np.zeros((1, 1)))
        self.load([Graph.layered(info.observations, 0, info.choices, 0.0, np.random.default_rng(0))])
        example = self._pack.arrays, *self._memory(0), turns, Lesson(), self.tally, np.zeros(1), 0, 0
        with cached(SOURCES, pulse):
            self._kernel = entry_point(_template(info, task.rules, chooser), SOURCES, *example, self._halt)

    def load(self, graphs: list[Graph]) -> None:
        self._pack = Pack(graphs)
        self._memories: dict[int, tuple[Scratch, Array]] = {}

    def _memory(self, thread: int) -> tuple[Scratch, Array]:
        """A thread's scratch, and its task's state."""
        if thread not in self._memories:
            state = aligned(self._rules.size, kind=self._rules.number)
            self._memories[thread] = self._pack.scratch(), state
        return self._memories[thread]

    def graphs(self) -> list[Graph]:
        return self._pack.graphs()

    def play(self, turns: Turns, lesson: Lesson) -> Tally:
        members, count = len(self._pack.arrays.weights), len(turns.members)
        self.tally = tally = Tally.blank(members)
        notes = np.zeros(members + 1)
        in_order = turns.members[-1] == CHOSEN
        edges = [0, count] if in_order else np.searchsorted(turns.members, np.arange(members + 1)).tolist()

        def work(thread: int, first: int, last: int) -> None:
            memory, span = self._memory(thread), (edges[first], edges[last])
            self._kernel(self._pack.arrays, *memory, turns, lesson, tally, notes, *span, self._halt)

        share(work, len(edges) - 1, count * EPISODE_COST, self._pulse, self._halt)
        return tally
