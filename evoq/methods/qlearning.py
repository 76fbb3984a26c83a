"""Q-learning in a network of fixed shape: the baseline of Whiteson and Stone (2006)."""

from typing import Any

import numpy as np

from evoq.arrays import Arrays
from evoq.config.neat import QLearningSettings
from evoq.config.seeds import Purpose
from evoq.devices.placement import Footprint
from evoq.evolution.selection import choose
from evoq.methods.base import Method, Report
from evoq.methods.graphs import Graphs, draw_schedule, graph_evaluator, graph_footprint, q_config
from evoq.networks.graph import Graph, to_arrays
from evoq.tasks.base import Environment


class QLearning(Method[QLearningSettings]):
    """Members learn apart from one another, each from its own initial weights and states."""

    def setup(self) -> None:
        settings, info, rng = self.settings, self.task.info, self.rng(Purpose.NETWORKS)
        self.learner, self.config = self.backend.q_learner(self.task, choose), q_config(settings)
        self.evaluator = graph_evaluator(Graphs(settings, self.task, self.backend), settings)
        shape = info.observations, settings.hidden, info.n_actions
        self.learner.load(
            [Graph.layered(*shape, settings.initial_weights, rng) for _ in range(settings.population)]
        )
        self.saved = {"networks": self.learner, "best": self.evaluator}

    def step(self, episode: int) -> Report:
        """One episode for every member, and now and then an evaluation."""
        schedule = draw_schedule(
            self.task, np.arange(self.settings.population), self.rng(Purpose.SCHEDULE, episode)
        )
        stats = self.learner.run(schedule, self.config._replace(age=episode))
        self.backend.counter.add(stats.steps.sum())
        updates, returns = int(stats.updates.sum()), stats.totals.tolist()
        row = {"return_best": max(returns), "return_mean": sum(returns) / len(returns)}
        return (
            Report(updates, row)
            if (episode + 1) % self.settings.assess_every
            else self._evaluate(updates, row)
        )

    def conclude(self, done: int) -> Report | None:
        return self._evaluate(0, {}) if done % self.settings.assess_every else None

    def _evaluate(self, updates: int, row: dict[str, Any]) -> Report:
        graphs = self.learner.graphs()
        result = self.evaluator(graphs)
        row |= result.summary | {"champion": self.evaluator.best["fitness"].item()}
        return Report(updates, row, snapshot=to_arrays([graphs[result.winner]]))

    @classmethod
    def footprint(cls, settings: QLearningSettings, task: Environment, inputs: Arrays) -> Footprint:
        size, hidden, outputs = task.info.observations + 1, settings.hidden, task.info.n_actions
        weights = size * (hidden + outputs) + hidden * outputs
        return graph_footprint(settings, task, weights, settings.population * settings.fitness_episodes)
