"""Built-in tasks with discrete actions. Python runs their rules as they are, and Numba compiles them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoq.arrays import Doubles, Floats, Integers, Mask
from evoq.errors import Mistake
from evoq.tasks.base import Environment, StepResult, TaskInfo

Numbers = Any
"""A list in Python and an array in a kernel, so rules only ever index it."""

MODULUS = 2**31 - 1


def next_key(key: int) -> int:
    """Lehmer's generator, for draws within an episode. Its keys run from 1 to MODULUS - 1."""
    return key * 48271 % MODULUS


def keys_from(uniform: Doubles) -> Integers:
    return 1 + (uniform * (MODULUS - 1)).astype(np.int64)


@dataclass(frozen=True)
class DiscreteDynamics:
    """A state is `size` numbers of type `number`, and the functions change their arguments in place.

    - `reset(state, start)`.
    - `step(state, action)` gives the reward, and whether the episode has truly ended.
    - `observe(state, inputs, values, action_mask)` names `nonzero` inputs and their values; the rest are 0.
      It may also change `action_mask`, which is at first all true, in a way that follows from the inputs.
    """

    size: int
    number: type
    nonzero: int
    reset: Callable[[Numbers, Numbers], None]
    step: Callable[[Numbers, int], tuple[float, bool]]
    observe: Callable[[Numbers, Numbers, Numbers, Numbers], None]


class DiscreteVectorEnv:
    """Episodes in Python. `action_mask` [n, n_actions] marks the actions that may come next."""

    def __init__(self, info: TaskInfo, transitions: DiscreteDynamics, states: Doubles) -> None:
        self._info, self._transitions, self._steps = info, transitions, 0
        self.states = [[transitions.number()] * transitions.size for _ in states]
        for state, start in zip(self.states, states.tolist(), strict=True):
            transitions.reset(state, start)
        self._observe()

    def _observe(self) -> None:
        self.observations: Floats = np.zeros((len(self.states), self._info.observations), np.float32)
        self.action_mask: Mask = np.ones((len(self.states), self._info.n_actions), bool)
        inputs, values = [0] * self._transitions.nonzero, [0.0] * self._transitions.nonzero
        for n, state in enumerate(self.states):
            self._transitions.observe(state, inputs, values, self.action_mask[n])
            self.observations[n, inputs] = values

    def step(self, actions: Floats, active: Mask) -> StepResult:
        rewards, ended = np.zeros(len(active)), np.zeros_like(active)
        for n in active.nonzero()[0]:
            action = int(actions[n, 0])
            if not (0 <= action < self._info.n_actions and self.action_mask[n, action]):
                raise Mistake(f"{self._info.name} does not allow action {action} now: see `action_mask`")
            rewards[n], ended[n] = self._transitions.step(self.states[n], action)
        self._steps += 1
        self._observe()
        return StepResult(self.observations, rewards, ended, ~ended & (self._steps >= self._info.horizon))


class DiscreteEnvironment(Environment):
    """A task that kernels can play without Python."""

    transitions: DiscreteDynamics

    @property
    def compiled(self) -> bool:
        return True

    def reset(self, states: Doubles) -> DiscreteVectorEnv:
        return DiscreteVectorEnv(self.info, self.transitions, states)
