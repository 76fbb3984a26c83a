"""Scales for observations and rewards that follow a task's units, so that it learns the same in any."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoq.arrays import Doubles, Floats
from evoq.tasks.base import FLOAT32_MAX, Environment, RewardStats, TaskInfo, in_waves, random_states

LOOSE = 30
"""Bounds that lie more than so many standard deviations from their middle say nothing of an observation."""

EPISODES = 16


class Sample(NamedTuple):
    """Raw observations [n, observations] and rewards under random actions, and whether one was terminal."""

    observations: Doubles
    rewards: Doubles
    terminates: bool


def random_actions(info: TaskInfo, rng: np.random.Generator, count: int) -> Floats:
    uniform = rng.random((count, info.actions))
    return (np.floor(uniform * info.n_actions) if info.n_actions else 2 * uniform - 1).astype(np.float32)


def scaled_to(info: TaskInfo, sample: Sample) -> TaskInfo:
    """An observation's bounds go to ±1, or else two standard deviations about its mean. Flags stay 0 or 1."""
    seen = sample.observations[np.isfinite(sample.observations).all(axis=1)]
    seen = seen if len(seen) else np.zeros((1, info.observations))
    low, high = np.array(info.observation_low), np.array(info.observation_high)
    mean, deviation = seen.mean(axis=0), seen.std(axis=0)
    varies = deviation > 1e-12 * np.abs(mean)
    bounded = (low > -FLOAT32_MAX) & (low < high) & (high < FLOAT32_MAX)
    bounded &= ~varies | (high - low < 2 * LOOSE * deviation)
    flags = (low == 0) & (high == 1) & np.isin(seen, (0, 1)).all(axis=0)
    shift = np.select([flags, bounded], [0.0, (low + high) / 2], mean)
    scale = np.select([bounded & ~flags, varies & ~flags], [(high - low) / 2, 2 * deviation], 0.0)
    scale = np.where(scale > 0, scale, np.where(shift == 0, 1.0, np.abs(shift)))
    rewards = reward_stats(sample.rewards, sample.terminates)
    return replace(
        info, input_shift=tuple(shift.tolist()), input_scale=tuple(scale.tolist()), rewards=rewards
    )


def reward_stats(rewards: Doubles, terminates: bool) -> RewardStats:
    """Where episodes terminate, the rewards' mean is what makes it worth ending or going on, so it stays."""
    rewards = rewards[np.isfinite(rewards)]
    if not rewards.any():
        return RewardStats()
    mean = float(rewards.mean())
    shift = 0.0 if terminates or rewards.std() <= 1e-12 * abs(mean) else mean
    peak = float(rewards.min() if mean < 0 else rewards.max())
    return RewardStats(mean, peak, shift, float(np.sqrt(np.mean((rewards - shift) ** 2))))


def rewards_of(task: Environment) -> RewardStats:
    """Those of a discrete task, as a run recorded them, or else from some episodes of random actions."""
    if task.info.rewards:
        return task.info.rewards
    rng, rewards = np.random.default_rng(0), []
    states = random_states(task, EPISODES, rng)
    for env, active in in_waves(task, states):
        rng = np.random.default_rng(1)  # so that the waves' width makes no difference
        while active.any():
            choices = rng.random((EPISODES, task.info.n_actions)) * getattr(env, "action_mask", True)
            result = env.step(choices.argmax(axis=1)[:, None].astype(np.float32), active)
            rewards.append(result.rewards[active])
            active = active & ~(result.terminated | result.truncated)
    return reward_stats(np.sort(np.concatenate(rewards)), terminates=True)
