"""Built-in tasks with discrete actions. Python runs their rules as they are, and Numba compiles them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoq.arrays import Doubles, Floats, Integers, Mask
from evoq.errors import Mistake
from evoq.tasks.base import Outcome, TaskInfo

Numbers = Any
"""A list in Python and an array in a kernel, so rules only ever index it."""

MODULUS = 2**31 - 1


def next_key(key: int) -> int:
    """Lehmer's generator, for draws within an episode. Its keys run from 1 to MODULUS - 1."""
    return key * 48271 % MODULUS


def keys_from(uniform: Doubles) -> Integers:
    return 1 + (uniform * (MODULUS - 1)).astype(np.int64)


@dataclass(frozen=True)
class Rules:
    """A state is `size` numbers of type `number`, and the functions change their arguments in place.

    - `reset(state, start)`.
    - `step(state, action)` gives the reward, and whether the episode has truly ended.
    - `observe(state, inputs, values, allowed)` names `shown` inputs and their values; the rest are 0.
      It may also change `allowed`, which is at first all true, in a way that follows from the inputs.
    """

    size: int
    number: type
    shown: int
    reset: Callable[[Numbers, Numbers], None]
    step: Callable[[Numbers, int], tuple[float, bool]]
    observe: Callable[[Numbers, Numbers, Numbers, Numbers], None]


class Plays:
    """Episodes under some rules, in Python. `allowed` [n, choices] marks the actions that may come next."""

    def __init__(self, info: TaskInfo, rules: Rules, starts: Doubles) -> None:
        self._info, self._rules, self._steps = info, rules, 0
        self.states = [[rules.number()] * rules.size for _ in starts]
        for state, start in zip(self.states, starts.tolist(), strict=True):
            rules.reset(state, start)
        self._observe()

    def _observe(self) -> None:
        self.observations: Floats = np.zeros((len(self.states), self._info.observations), np.float32)
        self.allowed: Mask = np.ones((len(self.states), self._info.choices), bool)
        inputs, values = [0] * self._rules.shown, [0.0] * self._rules.shown
        for n, state in enumerate(self.states):
            self._rules.observe(state, inputs, values, self.allowed[n])
            self.observations[n, inputs] = values

    def step(self, actions: Floats, active: Mask) -> Outcome:
        rewards, ended = np.zeros(len(active)), np.zeros_like(active)
        for n in active.nonzero()[0]:
            action = int(actions[n, 0])
            if not (0 <= action < self._info.choices and self.allowed[n, action]):
                raise Mistake(f"{self._info.name} does not allow action {action} now: see `allowed`")
            rewards[n], ended[n] = self._rules.step(self.states[n], action)
        self._steps += 1
        self._observe()
        return Outcome(self.observations, rewards, ended, ~ended & (self._steps >= self._info.horizon))


class RuledTask:
    """A task that kernels can play without Python."""

    info: TaskInfo
    rules: Rules
    physics = None
    parameters: tuple[float, ...] = ()

    def begin(self, starts: Doubles, parameters: Doubles) -> Plays:
        return Plays(self.info, self.rules, starts)
