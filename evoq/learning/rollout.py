"""Episodes of one saved policy, in NumPy, with no noise."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.tasks.base import TaskInfo, VectorEnv

Act = Callable[[TaskInfo, Floats, Mask | None], Floats]
"""From a task, raw observations and any action mask, to actions in [-1, 1] or indices."""


class Transitions(NamedTuple):
    """One step of n episodes, of which those `active` had not yet ended. Observations are raw."""

    observations: Floats
    actions: Floats
    rewards: Doubles
    terminated: Mask
    active: Mask


def rollout(task: TaskInfo, env: VectorEnv, act: Act) -> Iterator[Transitions]:
    """Each step is given once it has been taken, so `env` is then in the next state."""
    active = np.ones(len(env.observations), bool)
    while active.any():
        observations, mask = task.unscaled(env.observations), getattr(env, "action_mask", None)
        actions = np.zeros((len(active), task.actions), np.float32)
        actions[active] = act(task, observations[active], None if mask is None else mask[active])
        result = env.step(actions, active)
        yield Transitions(observations, actions, result.rewards, result.terminated, active)
        active = active & ~(result.terminated | result.truncated)
