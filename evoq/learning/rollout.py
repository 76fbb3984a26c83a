"""Episodes of one saved actor, in NumPy, with no noise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.networks.forward import policy
from evoq.networks.layout import Layout
from evoq.tasks.base import Environment


class Transitions(NamedTuple):
    """One step of n episodes, of which those `active` had not yet ended. Actions are in [-1, 1]."""

    observations: Floats
    actions: Floats
    rewards: Doubles
    active: Mask


def rollout(task: Environment, layout: Layout, actor: Floats, states: Doubles) -> Iterator[Transitions]:
    """The actor takes raw observations, as saved actors do, and the transitions hold raw ones."""
    env, active = task.reset(states), np.ones(len(states), bool)
    while active.any():
        observations = task.info.unscaled(env.observations)
        actions = policy(layout, actor, observations)
        result = env.step(actions, active)
        yield Transitions(observations, actions, result.rewards, active)
        active = active & ~(result.terminated | result.truncated)
