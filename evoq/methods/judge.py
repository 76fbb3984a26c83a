"""Measures a population's fitness, and keeps its best member."""

import numpy as np

from evoq.arrays import Arrays, Doubles
from evoq.config.seeds import Purpose, generator
from evoq.errors import Failure
from evoq.evolution.fitness import ranking
from evoq.learning.learner import Learner
from evoq.learning.lifetime import assess
from evoq.learning.workshop import Workshop
from evoq.methods.base import Champion
from evoq.tasks.base import Task, held_out_starts

VISITED = 1000


class Judge:
    """`best` is the latest assessment's winner: its fitness, number, networks and states it visited."""

    def __init__(self, learner: Learner, task: Task, workshop: Workshop, seed: int, episodes: int) -> None:
        self._learner, self._task = learner, task
        self._starts = task.starts(
            generator(seed, Purpose.FITNESS_STARTS).random((episodes, task.start_size))
        )
        self._alone = workshop.learner(learner.plan.alone(), task)
        self.best: Arrays = {}

    def assess(self) -> Doubles:
        """Each actor's mean return over the run's fixed starts; NaN if it or its critic is broken."""
        learner = self._learner
        fitness: Doubles = assess(learner, self._task, self._starts).mean(axis=1)
        fitness[~(np.isfinite(fitness) & np.isfinite(learner.weights("critic")).all(axis=1))] = np.nan
        winner = int(ranking(fitness)[0])
        if np.isnan(fitness[winner]):
            raise Failure("every member's weights or returns became NaN: lower the learning rates")
        self.best = {
            "fitness": np.array(fitness[winner]),
            "member": np.array(winner),
            "critic": learner.weights("critic", winner),
            "actor": learner.weights("actor", winner),
            "visited": learner.visited(winner, VISITED),
        }
        return fitness

    def snapshot(self) -> Arrays:
        return {"critic": self.best["critic"]}

    def champion(self) -> Champion | None:
        if not self.best:
            return None
        self._alone.start(self.best["actor"], self.best["critic"], actor_rate=0.0)
        held_out = assess(self._alone, self._task, held_out_starts(self._task)).mean()
        arrays = {name: self.best[name] for name in ("critic", "actor", "visited")}
        return Champion(arrays, self.best["fitness"].item(), float(held_out))
