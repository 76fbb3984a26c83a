"""A learner set to work on a task: in its own kernels where it can, else a step at a time."""

from itertools import count

import numpy as np

from evoq.arrays import Doubles, Floats, Integers
from evoq.learning.draws import Stream, write_script
from evoq.learning.learner import FusedLearner, Learner, Script
from evoq.tasks.base import Outcome, Task

WINDOW = 50
"""Steps scripted ahead when episodes may end at any time."""

SIDE_BY_SIDE = 64
"""Episodes assessed at once, or one a member if that is more, where each needs a simulator of its own."""


class Lifetime:
    """Member p draws from streams[follows[p]] and meets the task with parameters[p]. By default all share."""

    def __init__(
        self,
        learner: Learner,
        task: Task,
        streams: list[Stream],
        follows: Integers | None = None,
        parameters: Doubles | None = None,
    ) -> None:
        self.learner, self.task, self._streams = learner, task, streams
        self._follows = np.zeros(learner.plan.members, np.int64) if follows is None else follows
        self._parameters = _usual(learner, task) if parameters is None else parameters

    def train(self, episodes: range) -> Doubles:
        """Every member acts, stores and updates through these episodes; gives returns [members, episodes]."""
        starts = np.array([[stream.start(self.task, n) for n in episodes] for stream in self._streams])
        starts = starts[self._follows]
        if isinstance(self.learner, FusedLearner) and self.task.physics:
            script = self._script(len(episodes) * self.task.info.horizon)
            return self.learner.live(self.task, starts, self._parameters, script)
        return np.stack([self._train_stepwise(starts[:, n]) for n in range(len(episodes))], axis=1)

    def _script(self, steps: int) -> Script:
        return write_script(self._streams, self._follows, self.learner.steps, steps)

    def _train_stepwise(self, starts: Doubles) -> Doubles:
        learner, plan = self.learner, self.learner.plan
        episodes = self.task.begin(starts, self._parameters)
        returns, active = np.zeros(plan.members), np.ones(plan.members, bool)
        for step in count():
            learner.pulse()
            if step % WINDOW == 0:
                script = self._script(WINDOW)
            observations = episodes.observations
            chosen = np.where(
                learner.steps[:, None] < plan.warmup, 0, learner.act(observations[:, None])[:, 0]
            )
            actions = np.minimum(np.maximum(chosen + script.noise[script.tracks, step % WINDOW], -1), 1)
            outcome = episodes.step(actions, active)
            learner.learn(self._rows(observations, actions, outcome), active, script, step % WINDOW)
            returns += np.where(active, outcome.rewards, 0)
            active = active & ~(outcome.terminated | outcome.truncated)
            if not active.any():
                break
        return returns

    def _rows(self, observations: Floats, actions: Floats, outcome: Outcome) -> Floats:
        rule = self.learner.plan.bellman
        if rule is None:
            return observations
        ended = outcome.terminated | (outcome.truncated & rule.time_limit_terminal)
        parts = observations, actions, outcome.rewards[:, None], ~ended[:, None], outcome.observations
        return np.concatenate(parts, axis=1, dtype=np.float32)


def assess(learner: Learner, task: Task, starts: Doubles, parameters: Doubles | None = None) -> Doubles:
    """Every actor's returns [members, n] from the same starts [n, k], with no noise and no learning."""
    members = learner.plan.members
    parameters = _usual(learner, task) if parameters is None else parameters
    if isinstance(learner, FusedLearner) and task.physics:
        return learner.assess(task, starts, parameters)
    width = len(starts) if task.physics else max(1, SIDE_BY_SIDE // members)
    groups = [starts[first : first + width] for first in range(0, len(starts), width)]
    return np.concatenate([_assess_stepwise(learner, task, group, parameters) for group in groups], axis=1)


def _assess_stepwise(learner: Learner, task: Task, starts: Doubles, parameters: Doubles) -> Doubles:
    members = learner.plan.members
    episodes = task.begin(np.tile(starts, (members, 1)), np.repeat(parameters, len(starts), axis=0))
    returns, active = np.zeros(members * len(starts)), np.ones(members * len(starts), bool)
    while active.any():
        learner.pulse()
        actions = learner.act(episodes.observations.reshape(members, len(starts), -1))
        outcome = episodes.step(actions.reshape(len(active), -1), active)
        returns += np.where(active, outcome.rewards, 0)
        active = active & ~(outcome.terminated | outcome.truncated)
    return returns.reshape(members, -1)


def _usual(learner: Learner, task: Task) -> Doubles:
    return np.tile(np.array(task.parameters, np.float64), (learner.plan.members, 1))
