"""Q-learning in a network of fixed shape: the baseline of Whiteson and Stone (2006)."""

import numpy as np

from evoq.arrays import Arrays, group_of, within
from evoq.config.neat import QLearningSettings
from evoq.config.seeds import generator
from evoq.evolution.fitness import ranking, summary
from evoq.learning.workshop import Workshop
from evoq.methods.base import Report
from evoq.methods.discrete import DiscreteMethod, Purpose, draw_turns
from evoq.networks.graph import Graph, from_arrays, to_arrays
from evoq.tasks.base import Task


class QLearning(DiscreteMethod):
    """Members learn apart from one another, each from its own first weights and starts."""

    def __init__(self, settings: QLearningSettings, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        super().__init__(settings, task, workshop)
        self.settings, rng = settings, generator(settings.seed, Purpose.NETWORKS)
        shape = task.info.observations, settings.hidden, task.info.choices
        self.player.load(
            [Graph.layered(*shape, settings.initial_weights, rng) for _ in range(settings.population)]
        )

    def advance(self, number: int) -> Report:
        """One episode for every member, and now and then an assessment."""
        settings = self.settings
        turns = draw_turns(
            self.task, np.arange(settings.population), generator(settings.seed, Purpose.TURNS, number)
        )
        tally = self.train(turns, self.lesson._replace(age=number))
        returns = tally.totals.tolist()
        row, updates = (
            {"return_best": max(returns), "return_mean": sum(returns) / len(returns)},
            int(tally.updates.sum()),
        )
        if (number + 1) % settings.assess_every:
            return Report(updates, row)
        return self._assess(updates, row)

    def conclude(self, done: int) -> Report | None:
        return self._assess(0, {}) if done % self.settings.assess_every else None

    def _assess(self, updates: int, row: dict[str, float]) -> Report:
        graphs = self.player.graphs()
        fitness = self.judge(graphs)
        row |= summary(fitness) | {"champion": self.best["fitness"].item()}
        return Report(updates, row, snapshot=to_arrays([graphs[ranking(fitness)[0]]]))

    @classmethod
    def size(cls, settings: QLearningSettings, task: Task) -> tuple[int, int]:
        inputs, hidden, outputs = task.info.observations + 1, settings.hidden, task.info.choices
        return inputs * (hidden + outputs) + hidden * outputs, settings.population * settings.fitness_episodes

    def state(self) -> Arrays:
        return within("networks", to_arrays(self.player.graphs())) | within("best", self.best)

    def restore(self, state: Arrays) -> None:
        self.player.load(from_arrays(group_of("networks", state)))
        self.best = group_of("best", state)
