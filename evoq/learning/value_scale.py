"""The settings of graphs that are in the units of a task's rewards."""

from functools import cached_property
from math import copysign

from evoq.learning.discrete.learner import EpisodeSchedule, EpisodeStats, QConfig, QLearner
from evoq.networks.graph import Graph
from evoq.tasks.base import Environment, RewardStats
from evoq.tasks.scaling import rewards_of

AUTO = 0.0
"""In place of a value scale: the one that suits the task."""


class InTaskUnits(QLearner):
    """A learner that gives a value scale of AUTO its size and sign.

    On a task that is scaled, it also counts softmax's temperature in the size of a step's reward.
    """

    def __init__(self, learner: QLearner, task: Environment) -> None:
        self._learner, self._task = learner, task

    @property
    def stats(self) -> EpisodeStats:  # type: ignore[override]
        return self._learner.stats

    @cached_property
    def _rewards(self) -> RewardStats:
        return rewards_of(self._task)

    def scale(self, config: QConfig) -> float:
        """Twice the mean reward's value, or the largest reward, so values lie where the sigmoid is steep."""
        if config.scale != AUTO:
            return config.scale
        steps = 1 / max(1 - config.discount, 1 / self._task.info.horizon)
        mean, peak = self._rewards.mean, self._rewards.peak
        return 2 * copysign(max(abs(mean) * steps, abs(peak)) or 1.0, mean)

    def load(self, graphs: list[Graph]) -> None:
        self._learner.load(graphs)

    def graphs(self) -> list[Graph]:
        return self._learner.graphs()

    def run(self, schedule: EpisodeSchedule, config: QConfig) -> EpisodeStats:
        (epsilon, temperature), rewards = schedule.rule, self._task.info.rewards
        rule = epsilon, temperature * (rewards.scale if rewards else 1.0)
        return self._learner.run(schedule._replace(rule=rule), config._replace(scale=self.scale(config)))
