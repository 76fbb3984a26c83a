"""Direct actor evolution, with no critic and no learning: Figure 1B of Leite et al. (2020)."""

from evoq.arrays import Arrays
from evoq.config.actor_critic import GaSettings
from evoq.config.seeds import Purpose
from evoq.devices.placement import Footprint
from evoq.evolution.strategy import Search, search_footprint
from evoq.learning.backend import learner_footprint
from evoq.learning.spec import LearnerSpec
from evoq.methods.actors import actor_evaluator, require_continuous, snapshot
from evoq.methods.base import Method, Report
from evoq.methods.warm_start import require_fit
from evoq.networks.layout import Layout
from evoq.tasks.base import Environment


class Ga(Method[GaSettings]):
    survives_interruption = True

    def setup(self) -> None:
        settings, spec = self.settings, _spec(self.settings, self.task)
        self.learner = self.backend.learner(spec, self.task)
        self.evaluator = actor_evaluator(
            spec, self.task, self.backend, settings.seed, settings.fitness_episodes, fitness=settings.fitness
        )
        self.strategy = Search(
            self.first_networks("actor", spec.actor, Purpose.ACTORS, settings.population), settings
        )
        self.saved = {"strategy": self.strategy, "best": self.evaluator}

    def step(self, generation: int) -> Report:
        actors = self.strategy.ask(self.rng(Purpose.MUTATION, generation))
        self.learner.reset(actors)
        result = self.evaluator(self.learner, genomes=actors)
        self.strategy.tell(result.fitness)
        return Report(updates=0, row=result.summary, snapshot=snapshot(self.evaluator))

    @classmethod
    def footprint(cls, settings: GaSettings, task: Environment, inputs: Arrays) -> Footprint:
        spec = _spec(settings, task)
        require_fit(settings.start_from, inputs, actor=spec.actor)
        learner = learner_footprint(spec, task, 0, settings.generations, settings.fitness_episodes)
        return learner + search_footprint(settings, spec.actor.size)


def _spec(settings: GaSettings, task: Environment) -> LearnerSpec:
    info = require_continuous(settings, task)
    return LearnerSpec(
        settings.population, Layout.actor(info.observations, settings.actor, info.actions), capacity=0
    )
