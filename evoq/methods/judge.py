"""Measures a population's fitness, and keeps its best member."""

import numpy as np

from evoq.arrays import Arrays, Doubles
from evoq.config.seeds import Purpose, generator
from evoq.errors import Failure
from evoq.evolution.fitness import ranking
from evoq.learning.learner import Learner
from evoq.learning.lifetime import assess
from evoq.learning.workshop import Workshop
from evoq.methods.base import Champion, Method
from evoq.tasks.base import Task, held_out_starts

VISITED = 1000


class Judge:
    """`best` is the latest assessment's winner: its fitness, number, networks and states it visited."""

    def __init__(self, learner: Learner, task: Task, workshop: Workshop, seed: int, episodes: int) -> None:
        self._learner, self._task, self._episodes = learner, task, episodes
        self.draw_starts(seed)
        self._alone = workshop.learner(learner.plan.alone(), task)
        self.best: Arrays = {}
        self._scored: tuple[Arrays, float | None] = {}, None

    def draw_starts(self, seed: int) -> None:
        uniform = generator(seed, Purpose.FITNESS_STARTS).random((self._episodes, self._task.start_size))
        self._starts = self._task.starts(uniform)

    def assess(self) -> Doubles:
        """Each actor's mean return over the same starts; NaN if it or its critic is broken."""
        learner = self._learner
        fitness: Doubles = assess(learner, self._task, self._starts).mean(axis=1)
        fitness[~(np.isfinite(fitness) & np.isfinite(learner.weights("critic")).all(axis=1))] = np.nan
        winner = int(ranking(fitness)[0])
        if np.isnan(fitness[winner]):
            raise Failure("every member's weights or returns became NaN: lower the rates, or check the task")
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

    def summon(self) -> Learner:
        """A learner whose one member is the best, and learns nothing."""
        self._alone.start(self.best["actor"], self.best["critic"], actor_rate=0.0)
        return self._alone

    def champion(self, hurried: bool = False) -> Champion | None:
        """In a hurry, a task stepped in Python gets no held-out score, as that takes a thousand episodes."""
        if not self.best:
            return None
        held_out = self._scored[1] if self._scored[0] is self.best else None
        if held_out is None and (self._task.physics or not hurried):
            held_out = float(assess(self.summon(), self._task, held_out_starts(self._task)).mean())
            self._scored = self.best, held_out
        arrays = {name: self.best[name] for name in ("critic", "actor", "visited")}
        return Champion(arrays, self.best["fitness"].item(), held_out)


class Judged(Method):
    """A method whose champion is its judge's best."""

    judge: Judge

    def champion(self, hurried: bool = False) -> Champion | None:
        return self.judge.champion(hurried)

    def interim_champion(self) -> Champion | None:
        return self.champion(hurried=True)
