"""Direct actor evolution, with no critic and no learning: Figure 1B of Leite et al. (2020)."""

from dataclasses import replace

import numpy as np

from evoq.arrays import Arrays
from evoq.config.actor_critic import GaSettings
from evoq.config.seeds import Purpose, generator
from evoq.evolution.fitness import summary
from evoq.learning.draws import Noise, Stream
from evoq.learning.lifetime import Lifetime
from evoq.learning.placement import Footprint
from evoq.learning.plan import Plan
from evoq.learning.workshop import Workshop, footprint
from evoq.methods.base import Champion, Report
from evoq.methods.evolving import Evolving
from evoq.methods.fitting import require_continuous
from evoq.methods.judge import VISITED, Judge
from evoq.networks.layout import Layout
from evoq.tasks.base import Task

SAMPLE_EPISODES = 5


class Ga(Evolving):
    genome = "actor"

    def __init__(self, settings: GaSettings, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        self.task, plan = task, _plan(settings, task)
        self.learner = workshop.learner(plan, task)
        self.judge = Judge(self.learner, task, workshop, settings.seed, settings.fitness_episodes)
        self._no_critic = np.zeros(plan.critic.size, np.float32)
        self._found(plan.actor.draw(generator(settings.seed, Purpose.ACTORS), settings.population), settings)

    def advance(self, number: int) -> Report:
        self.learner.start(self._ask(generation=number), self._no_critic, actor_rate=0.0)
        fitness = self.judge.assess()
        self._tell(fitness)
        return Report(updates=0, row=summary(fitness))

    def champion(self, hurried: bool = False) -> Champion | None:
        """These actors store nothing, so the best plays a few episodes to show where it goes."""
        champion = self.judge.champion(hurried)
        if champion is None:
            return None
        alone = self.judge.summon()
        Lifetime(alone, self.task, [Stream(alone.plan, Noise(0, 0), self._seed)]).train(
            range(SAMPLE_EPISODES)
        )
        return replace(
            champion, arrays={"actor": champion.arrays["actor"], "visited": alone.visited(0, VISITED)}
        )

    @classmethod
    def footprint(cls, settings: GaSettings, task: Task, inputs: Arrays) -> Footprint:
        plan = _plan(settings, task)
        learner = footprint(plan, task, 0, settings.generations, settings.fitness_episodes)
        return cls._with_strategy(learner, settings, plan.actor.size)


def _plan(settings: GaSettings, task: Task) -> Plan:
    """A learner wants a critic, so it gets the smallest, which is never consulted."""
    info = require_continuous(settings, task)
    actor = Layout.actor(info.observations, settings.actor, info.actions)
    critic = Layout.critic(info.observations, (1, 1), info.actions)
    return Plan(settings.population, actor, critic, batch=1, capacity=VISITED)
