"""eQ: critics evolve for how well they teach an actor (Leite, Candadai and Izquierdo 2020)."""

from evoq.arrays import Arrays
from evoq.config.actor_critic import EqSettings
from evoq.config.seeds import Purpose
from evoq.devices.placement import Footprint
from evoq.evolution.strategy import Search, search_footprint
from evoq.learning.backend import learner_footprint
from evoq.learning.lifetime import train
from evoq.methods.actors import actor_evaluator, learner_spec, random_stream, snapshot
from evoq.methods.base import Method, Report
from evoq.methods.warm_start import require_fit
from evoq.tasks.base import Environment


class Eq(Method[EqSettings]):
    survives_interruption = True

    def setup(self) -> None:
        settings, spec = self.settings, learner_spec(self.settings, self.task)
        self.learner = self.backend.learner(spec, self.task)
        self.evaluator = actor_evaluator(
            spec, self.task, self.backend, settings.seed, settings.fitness_episodes, fitness=settings.fitness
        )
        self.initial_actor = spec.actor.draw(self.rng(Purpose.ACTORS), 1)
        self.strategy = Search(
            self.first_networks("critic", spec.critic, Purpose.CRITICS, settings.population), settings
        )
        self.saved = {"strategy": self.strategy, "best": self.evaluator}

    def step(self, generation: int) -> Report:
        settings, learner = self.settings, self.learner
        critics = self.strategy.ask(self.rng(Purpose.MUTATION, generation))
        learner.reset(self.initial_actor, critics, settings.actor_rate)  # every critic gets the same actor
        stream = random_stream(settings, learner.spec, generation)
        returns = train(learner, self.task, [stream], range(settings.episodes))  # it ascends Q(s, actor(s))
        result = self.evaluator(learner, returns, critics)  # fitness is the trained actor's return
        self.strategy.tell(result.fitness)
        return Report(
            learner.updates, result.summary, {"lifetime": result.lifetime}, snapshot(self.evaluator)
        )

    def fraction(self) -> float:
        return float(self.learner.steps.mean()) / (self.settings.episodes * self.task.info.horizon)

    @classmethod
    def footprint(cls, settings: EqSettings, task: Environment, inputs: Arrays) -> Footprint:
        spec, lifetimes = learner_spec(settings, task), settings.generations
        require_fit(settings.start_from, inputs, critic=spec.critic)
        learner = learner_footprint(
            spec, task, lifetimes * settings.episodes, lifetimes, settings.fitness_episodes
        )
        return learner + search_footprint(settings, spec.critic.size + settings.episodes)
