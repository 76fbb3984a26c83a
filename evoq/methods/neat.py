"""NEAT and NEAT+Q, off-line or on-line (Whiteson and Stone 2006)."""

from typing import Any

import numpy as np

from evoq.arrays import Arrays, Doubles, group_of, within
from evoq.config.neat import NeatQSettings, NeatSettings
from evoq.config.seeds import generator
from evoq.evolution.fitness import ranking, summary
from evoq.evolution.neat.population import Population
from evoq.learning.discrete.player import CHOSEN, Tally, Turns
from evoq.learning.workshop import Workshop
from evoq.methods.base import Report
from evoq.methods.discrete import DiscreteMethod, Purpose, draw_starts, draw_turns, soundly
from evoq.networks.graph import Graph, to_arrays
from evoq.tasks.base import Task


class Neat(DiscreteMethod):
    def __init__(self, settings: NeatSettings, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        super().__init__(settings, task, workshop)
        self.settings, rng = settings, generator(settings.seed, Purpose.NETWORKS)
        self.population = Population(settings, task.info.observations, task.info.choices, rng, workshop.pulse)

    def advance(self, number: int) -> Report:
        """One generation: networks share its episodes, learn if this is NEAT+Q, and breed by mean return."""
        settings, born = self.settings, self.population.ask()
        self.player.load(born)
        tally = self.train(self._rota(number), self.lesson)
        grown = self.player.graphs() if self.lesson.rate else born
        fitness = soundly(tally.means, grown)

        finalists = [grown[member] for member in ranking(fitness)[: settings.finalists]]
        self.judge(finalists)
        row = summary(fitness) | self._figures(tally, born) | self._baldwin(born, grown)
        streams = {"species": self._species(fitness, tally)}

        lamarckian = isinstance(settings, NeatQSettings) and settings.inheritance == "lamarckian"
        rng = generator(settings.seed, Purpose.BREEDING, number)
        self.population.tell(grown if lamarckian else born, fitness, rng)
        return Report(int(tally.updates.sum()), row, streams, to_arrays(finalists[:1]))

    def _rota(self, generation: int) -> Turns:
        """Everyone plays once, so that everyone has a fitness. Selection decides the rest."""
        settings, rng = self.settings, generator(self.settings.seed, Purpose.TURNS, generation)
        everyone = np.arange(settings.population)
        rest = settings.episodes_per_generation - settings.population
        if settings.selection == "offline":
            members = np.append(everyone, rng.integers(settings.population, size=rest))
            return draw_turns(self.task, np.sort(members), rng)
        rule = settings.selection_epsilon, settings.temperature if settings.selection == "softmax" else 0.0
        return draw_turns(self.task, np.append(everyone, np.full(rest, CHOSEN)), rng)._replace(rule=rule)

    def _figures(self, tally: Tally, graphs: list[Graph]) -> dict[str, Any]:
        return {
            "return_mean": float(tally.totals.sum() / tally.episodes.sum()),
            "champion": self.best["fitness"].item(),
            "steps": int(tally.steps.sum()),
            "species": len(self.population.species),
            "threshold": round(self.population.threshold, 9),
            "hidden": sum(len(graph.hidden) for graph in graphs) / len(graphs),
            "links": sum(int(graph.enabled.sum()) for graph in graphs) / len(graphs),
        }

    def _baldwin(self, born: list[Graph], grown: list[Graph]) -> dict[str, float]:
        """The population's mean return before and after learning, on starts that no generation trains on."""
        if not (isinstance(self.settings, NeatQSettings) and self.settings.baldwin_episodes):
            return {}
        rng = generator(self.settings.seed, Purpose.BALDWIN_STARTS)
        starts = draw_starts(self.task, len(born) * self.settings.baldwin_episodes, rng)
        stages = {"before_learning": born, "after_learning": grown}
        return {name: float(self.examine(graphs, starts).mean()) for name, graphs in stages.items()}

    def _species(self, fitness: Doubles, tally: Tally) -> list[dict[str, Any]]:
        rows = []
        for species in self.population.species:
            figures, played = summary(fitness[species.members]), int(tally.episodes[species.members].sum())
            counts = {"species": species.id, "size": len(species.members), "age": species.age}
            rows.append(
                counts | {"episodes": played} | {name: figures.get(name) for name in ("best", "mean")}
            )
        return rows

    @classmethod
    def size(cls, settings: NeatSettings, task: Task) -> tuple[int, int]:
        baldwin = settings.baldwin_episodes if isinstance(settings, NeatQSettings) else 0
        finals = min(settings.finalists, settings.population) * settings.fitness_episodes
        episodes = max(settings.episodes_per_generation, settings.population * baldwin, finals)
        return (task.info.observations + 1) * task.info.choices, episodes

    def state(self) -> Arrays:
        return within("population", self.population.state()) | within("best", self.best)

    def restore(self, state: Arrays) -> None:
        self.population.restore(group_of("population", state))
        self.best = group_of("best", state)
