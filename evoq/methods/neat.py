"""NEAT and NEAT+Q, off-line or on-line (Whiteson and Stone 2006)."""

from typing import Any

import numpy as np

from evoq.arrays import Arrays, Doubles
from evoq.config.neat import NeatQSettings, NeatSettings
from evoq.config.seeds import Purpose
from evoq.devices.placement import Footprint
from evoq.evolution.fitness import ranking, summary
from evoq.evolution.neat.population import Population
from evoq.evolution.selection import choose
from evoq.learning.discrete.learner import CHOSEN, EpisodeSchedule, EpisodeStats
from evoq.methods.base import Method, Report
from evoq.methods.evaluator import require_finite
from evoq.methods.graphs import (
    Graphs,
    draw_schedule,
    graph_evaluator,
    graph_footprint,
    q_config,
    unless_broken,
)
from evoq.networks.graph import Graph, to_arrays
from evoq.tasks.base import Environment, random_states


class Neat(Method[NeatSettings]):
    def setup(self) -> None:
        settings, info = self.settings, self.task.info
        self.learner, self.config = self.backend.q_learner(self.task, choose), q_config(settings)
        self.policies = Graphs(settings, self.task, self.backend)
        self.evaluator = graph_evaluator(self.policies, settings)
        rng = self.rng(Purpose.NETWORKS)
        self.population = Population(settings, info.observations, info.n_actions, rng, self.backend.on_tick)
        self.saved = {"population": self.population, "best": self.evaluator}

    def step(self, generation: int) -> Report:
        """Networks share a generation's episodes, learn if this is NEAT+Q, and breed by their mean return."""
        settings, genomes = self.settings, self.population.ask()
        self.learner.load(genomes)
        stats = self.learner.run(self._schedule(generation), self.config)
        self.backend.counter.add(stats.steps.sum())
        trained = self.learner.graphs() if self.config.rate else genomes
        fitness = require_finite(unless_broken(stats.means, trained))

        finalists = [trained[member] for member in ranking(fitness)[: settings.finalists]]
        self.evaluator(finalists)
        row = summary(fitness) | self._metrics(stats, genomes) | self._baldwin(genomes, trained)
        streams = {"species": self._species(fitness, stats)}

        lamarckian = isinstance(settings, NeatQSettings) and settings.inheritance == "lamarckian"
        self.population.tell(
            trained if lamarckian else genomes, fitness, self.rng(Purpose.BREEDING, generation)
        )
        return Report(int(stats.updates.sum()), row, streams, to_arrays(finalists[:1]))

    def _schedule(self, generation: int) -> EpisodeSchedule:
        """Every network has one episode, so that it has a fitness. Selection decides the rest."""
        settings, rng = self.settings, self.rng(Purpose.SCHEDULE, generation)
        everyone = np.arange(settings.population)
        rest = settings.episodes_per_generation - settings.population
        if settings.selection == "offline":
            members = np.append(everyone, rng.integers(settings.population, size=rest))
            return draw_schedule(self.task, np.sort(members), rng)
        rule = settings.selection_epsilon, settings.temperature if settings.selection == "softmax" else 0.0
        return draw_schedule(self.task, np.append(everyone, np.full(rest, CHOSEN)), rng)._replace(rule=rule)

    def _metrics(self, stats: EpisodeStats, graphs: list[Graph]) -> dict[str, Any]:
        return {
            "return_mean": float(stats.totals.sum() / stats.episodes.sum()),
            "champion": self.evaluator.best["fitness"].item(),
            "steps": int(stats.steps.sum()),
            "species": len(self.population.species),
            "threshold": round(self.population.threshold, 9),
            "hidden": sum(len(graph.hidden) for graph in graphs) / len(graphs),
            "links": sum(int(graph.enabled.sum()) for graph in graphs) / len(graphs),
        }

    def _baldwin(self, genomes: list[Graph], trained: list[Graph]) -> dict[str, float]:
        """The population's mean return before and after learning, from states that nothing trains on."""
        if not (isinstance(self.settings, NeatQSettings) and self.settings.baldwin_episodes):
            return {}
        count = len(genomes) * self.settings.baldwin_episodes
        states = random_states(self.task, count, self.rng(Purpose.BALDWIN_STATES))
        stages = {"before_learning": genomes, "after_learning": trained}
        return {
            name: float(self.policies.returns_in_parts(graphs, states).mean())
            for name, graphs in stages.items()
        }

    def _species(self, fitness: Doubles, stats: EpisodeStats) -> list[dict[str, Any]]:
        rows = []
        for species in self.population.species:
            scores, episodes = summary(fitness[species.members]), int(stats.episodes[species.members].sum())
            counts = {
                "species": species.id,
                "size": len(species.members),
                "age": species.age,
                "episodes": episodes,
            }
            rows.append(counts | {name: scores.get(name) for name in ("best", "mean")})
        return rows

    def fraction(self) -> float:
        return int(self.learner.stats.episodes.sum()) / self.settings.episodes_per_generation

    @classmethod
    def footprint(cls, settings: NeatSettings, task: Environment, inputs: Arrays) -> Footprint:
        baldwin = settings.baldwin_episodes if isinstance(settings, NeatQSettings) else 0
        finals = min(settings.finalists, settings.population) * settings.fitness_episodes
        episodes = max(settings.episodes_per_generation, settings.population * baldwin, finals)
        return graph_footprint(settings, task, (task.info.observations + 1) * task.info.n_actions, episodes)
