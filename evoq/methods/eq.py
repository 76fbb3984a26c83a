"""eQ: critics evolve for how well they teach an actor (Leite, Candadai and Izquierdo 2020)."""

from dataclasses import replace

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.actor_critic import EqSettings
from evoq.config.seeds import Purpose, generator
from evoq.evolution.fitness import summary
from evoq.learning.lifetime import Lifetime
from evoq.learning.placement import Footprint
from evoq.learning.plan import Plan
from evoq.learning.workshop import Workshop, footprint
from evoq.methods.base import Report
from evoq.methods.evolving import Evolving
from evoq.methods.fitting import plan_for, stream_for, stretches
from evoq.methods.judge import Judge
from evoq.tasks.base import Task


class Eq(Evolving):
    def __init__(self, settings: EqSettings, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        self.settings, self.task, self.plan = settings, task, _plan(settings, task)
        self.learner = workshop.learner(self.plan, task)
        self.judge = Judge(self.learner, task, workshop, settings.seed, settings.fitness_episodes)
        self.newborn = self.plan.actor.draw(generator(settings.seed, Purpose.ACTORS), 1)
        critics = self.plan.critic.draw(generator(settings.seed, Purpose.CRITICS), settings.population)
        self._found(critics, settings)

    def advance(self, number: int) -> Report:
        """One generation: each critic teaches the same newborn actor, and is as fit as that actor becomes."""
        critics = self._ask(generation=number)
        returns = self._teach(critics, generation=number)
        fitness = self.judge.assess()
        self._tell(fitness)

        taught = returns[self.judge.best["member"].item()].tolist()
        lifetime = [{"episode": n + 1, "return": value} for n, value in enumerate(taught)]
        return Report(self.learner.updates, summary(fitness), {"lifetime": lifetime}, self.judge.snapshot())

    def _teach(self, critics: Floats, generation: int) -> Doubles:
        """A lifetime on each fixed critic's training signal; gives returns [population, episodes]."""
        settings, returns = self.settings, []
        self.learner.start(self.newborn, critics, settings.actor_rate)
        lifetime = Lifetime(self.learner, self.task, [stream_for(settings, self.plan, generation)])
        for episodes in stretches(settings.episodes, self.plan, self.task):
            self.fraction = episodes.start / settings.episodes
            returns.append(lifetime.train(episodes))
        return np.concatenate(returns, axis=1)

    @classmethod
    def footprint(cls, settings: EqSettings, task: Task, inputs: Arrays) -> Footprint:
        plan = _plan(settings, task)
        size = plan.critic.size + settings.episodes  # a genome, and its lifetime's returns
        return cls._with_strategy(footprint(plan, settings.fitness_episodes), settings, size)


def _plan(settings: EqSettings, task: Task) -> Plan:
    """A replay longer than a lifetime would never fill."""
    capacity = min(settings.replay, settings.episodes * task.info.horizon)
    return replace(plan_for(settings, task), capacity=capacity)
