"""Trains and evaluates a learner on a task: in its own kernels where it can, and else a step at a time."""

from itertools import count
from typing import TypeGuard

import numpy as np

from evoq.arrays import Doubles, Floats, Integers
from evoq.learning.draws import RandomStream, draws_for
from evoq.learning.learner import FusedLearner, Learner
from evoq.learning.rewards import reward_scaler
from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.tasks.base import Environment, StepResult, TaskInfo, in_waves

FUSED_STEPS, PYTHON_STEPS = 2000, 50
"""Steps drawn ahead: enough to keep a member in cache in the kernels, and few where each step is Python's."""

MOST_DRAWN = 2**24
"""Numbers drawn ahead for a member's episode in a simulator. One that needs more is stepped from here."""

EVALUATED_AT_ONCE = 64
"""Episodes, or one a member if that is more, where each step is Python's."""


def train(
    learner: Learner,
    task: Environment | list[Environment],
    streams: list[RandomStream],
    episodes: range,
    follows: Integers | None = None,
) -> Doubles:
    """Every member acts, stores and updates through these episodes; gives returns [members, episodes].

    Member p draws from streams[follows[p]], or by default the first. A list has a family's member for each.
    """
    tasks = task if isinstance(task, list) else [task] * len(streams)
    follows = np.zeros(learner.spec.members, np.int64) if follows is None else follows
    task, returns = tasks[0], []
    length = max(1, FUSED_STEPS // task.info.horizon)
    for part in (episodes[first : first + length] for first in range(0, len(episodes), length)):
        states = np.array(
            [stream.initial_states(each, part) for stream, each in zip(streams, tasks, strict=True)]
        )[follows]
        if _is_fused(learner, task) and (task.compiled or _drawn(learner.spec, task) <= MOST_DRAWN):
            draws = draws_for(streams, follows, learner.steps, len(part) * task.info.horizon)
            stored = learner.steps.sum()
            returns.append(learner.train(task, states, draws))
            unstored = np.isnan(returns[-1]).sum() if task.simulated else 0  # such a step ends its episode
            learner.counter.add(learner.steps.sum() - stored + unstored)
        else:
            returns += [
                _train_stepwise(learner, task, streams, follows, each) for each in states.swapaxes(0, 1)
            ]
    return np.column_stack(returns)


def _is_fused(learner: Learner, task: Environment) -> TypeGuard[FusedLearner]:
    simulates = task.simulated and getattr(learner, "simulates", False)
    return isinstance(learner, FusedLearner) and (task.compiled or simulates)


def _drawn(spec: LearnerSpec, task: Environment) -> int:
    return task.info.horizon * spec.batch * (1 + spec.smoothed)


def _train_stepwise(
    learner: Learner, task: Environment, streams: list[RandomStream], follows: Integers, states: Doubles
) -> Doubles:
    """A simulator's step that is not finite is not stored, since it would spoil every later update."""
    spec, returns = learner.spec, np.zeros(learner.spec.members)
    for env, active in in_waves(task, states):
        for step in count():
            learner.on_tick()
            if step % PYTHON_STEPS == 0:
                draws = draws_for(streams, follows, learner.steps, PYTHON_STEPS)
            observations, noise = env.observations, draws.noise[draws.tracks, step % PYTHON_STEPS]
            chosen = np.where(
                learner.steps[:, None] < spec.warmup, 0, learner.act(observations[:, None])[:, 0]
            )
            actions = np.minimum(np.maximum(chosen + noise, -1), 1)
            result = env.step(actions, active)
            learner.counter.add(active.sum())
            rows = _replay_rows(spec.td, task.info, observations, actions, result)
            stored = active & np.isfinite(result.rewards) if task.simulated else active
            learner.learn(rows, stored, draws, step % PYTHON_STEPS)
            returns += np.where(active, result.rewards, 0)
            active = active & ~(result.terminated | result.truncated)
            if not active.any():
                break
    return returns


def _replay_rows(
    td: TDConfig | None, info: TaskInfo, observations: Floats, actions: Floats, result: StepResult
) -> Floats:
    if td is None:
        return observations
    ended = result.terminated | (result.truncated & td.time_limit_terminal)
    rewards = reward_scaler(info, td)(result.rewards, ended)
    parts = observations, actions, rewards[:, None], ~ended[:, None], result.observations
    return np.concatenate(parts, axis=1, dtype=np.float32)


def evaluate(learner: Learner, task: Environment, states: Doubles) -> Doubles:
    """Returns [members, n], with no noise or learning, from states [n, k] or [members, n, k]."""
    states = states if states.ndim == 3 else states[None]
    if _is_fused(learner, task):
        return learner.evaluate(task, states)
    members, total = learner.spec.members, states.shape[1]
    states = np.broadcast_to(states, (members, *states.shape[1:]))
    width = total if task.compiled else max(1, EVALUATED_AT_ONCE // members)
    groups = (states[:, first : first + width] for first in range(0, total, width))
    return np.concatenate([_evaluate_stepwise(learner, task, group) for group in groups], axis=1)


def _evaluate_stepwise(learner: Learner, task: Environment, states: Doubles) -> Doubles:
    members, count, size = states.shape
    returns = np.zeros(members * count)
    for env, active in in_waves(task, states.reshape(-1, size)):
        while active.any():
            learner.on_tick()
            actions = learner.act(env.observations.reshape(members, count, -1))
            result = env.step(actions.reshape(len(active), -1), active)
            learner.counter.add(active.sum())
            returns += np.where(active, result.rewards, 0)
            active = active & ~(result.terminated | result.truncated)
    return returns.reshape(members, count)
