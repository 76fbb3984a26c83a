"""A policy's returns on a Gymnasium task. Each worker plays whole episodes."""

import numpy as np

from evoq.arrays import Doubles
from evoq.devices.hardware import core_count
from evoq.policies.policy import Policy
from evoq.tasks.gym import GymEnvironment
from evoq.tasks.pool import ranges
from evoq.tasks.simulator import Simulator

EPISODES_PER_WORKER = 16
"""Fewer would not repay the time that a worker takes to start."""


def simulated_returns(policy: Policy, task: GymEnvironment, states: Doubles) -> Doubles:
    workers = task.open(min(core_count(), -(-len(states) // EPISODES_PER_WORKER)))
    jobs = (
        (policy, states[first:last, 0].astype(int).tolist()) for first, last in ranges(len(states), workers)
    )
    return np.concatenate(list(task.pool.map(_returns, jobs, workers)))


def _returns(simulator: Simulator, policy: Policy, seeds: list[int]) -> list[float]:
    totals = []
    for seed in seeds:
        simulator.reset(seed)
        total, terminated, truncated = 0.0, False, False
        while not (terminated or truncated):
            action = policy.act_in(simulator.info, simulator.seen[None], None)
            reward, terminated, truncated = simulator.step(action[0].tolist())
            total += reward
        totals.append(total)
    return totals
