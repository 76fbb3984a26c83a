"""eQ in which the actor and its lifetime change between generations, so that critics learn to teach any."""

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.actor_critic import EqSettings
from evoq.config.seeds import Purpose, generator
from evoq.config.words import as_typed
from evoq.devices.placement import Footprint
from evoq.evolution.strategy import Search, search_footprint
from evoq.learning.backend import learner_footprint
from evoq.learning.lifetime import train
from evoq.methods.actors import actor_evaluator, fitness_states, learner_spec, random_stream, snapshot
from evoq.methods.base import Method, Report
from evoq.methods.curriculum import ActorSpec, actor_of, architectures, episodes_before, final_actor
from evoq.methods.evaluator import Champion, Evaluator
from evoq.tasks.base import Environment


class Generalist(Method[EqSettings]):
    """Each architecture has a learner and an evaluator. The champion is that of the first, `actor`."""

    survives_interruption = True

    def setup(self) -> None:
        settings, task = self.settings, self.task
        specs = [learner_spec(settings, task, actor=widths) for widths in architectures(settings)]
        self.learners = [self.backend.learner(spec, task) for spec in specs]
        self.evaluators = [
            actor_evaluator(spec, task, self.backend, settings.seed, settings.fitness_episodes)
            for spec in specs
        ]
        self.evaluator, self.actor = self.evaluators[0], final_actor(settings)
        self.strategy = Search(specs[0].critic.draw(self.rng(Purpose.CRITICS), settings.population), settings)
        self.saved = {"strategy": self.strategy, "best": self.evaluator}

    def step(self, generation: int) -> Report:
        self.actor = actor = actor_of(self.settings, generation)
        learner, evaluator = self.learners[actor.architecture], self.evaluators[actor.architecture]
        returns = self._teach(self.strategy.ask(self.rng(Purpose.MUTATION, generation)), actor, generation)
        evaluator.states = fitness_states(self.task, actor.seed, self.settings.fitness_episodes)
        result = evaluator(learner, returns)
        self.strategy.tell(result.fitness)
        best = snapshot(evaluator) if evaluator is self.evaluator else {}
        return Report(
            learner.updates, result.summary | self._varying(actor), {"lifetime": result.lifetime}, best
        )

    def champion(self, final: bool) -> Champion | None:
        """With fresh actors, a generation's winner owes much to luck, and a strategy's centre does not."""
        centre = self.strategy.centre() if final and self.settings.fresh_actors else None
        if centre is None:
            return self.evaluator.champion(final)
        self._teach(centre, final_actor(self.settings), generation=0, count=self.settings.population)
        states = fitness_states(self.task, self.settings.seed, self.settings.fitness_episodes)
        evaluator = Evaluator(self.evaluator.policies, states)
        evaluator(self.learners[0])
        return evaluator.champion(final)

    def _teach(self, critics: Floats, actor: ActorSpec, generation: int, count: int = 1) -> Doubles:
        """The returns [population, episodes] of a lifetime under each critic, from `count` initial actors."""
        learner = self.learners[actor.architecture]
        learner.reset(
            learner.spec.actor.draw(generator(actor.seed, Purpose.ACTORS), count), critics, actor.rate
        )
        stream = random_stream(self.settings, learner.spec, generation, seed=actor.seed)
        return train(learner, self.task, [stream], range(actor.episodes))

    def _varying(self, actor: ActorSpec) -> dict[str, str | float]:
        """The row's entries for whatever changes between generations."""
        settings = self.settings
        entries: list[tuple[str, str | float, object]] = [
            ("actor", as_typed(architectures(settings)[actor.architecture]), settings.other_actors),
            ("actor_rate", actor.rate, settings.rate_spread > 1),
            ("lifetime", actor.episodes, settings.curriculum),
        ]
        return {name: value for name, value, varies in entries if varies}

    def fraction(self) -> float:
        steps = np.mean(self.learners[self.actor.architecture].steps)
        return float(steps) / (self.actor.episodes * self.task.info.horizon)

    def effort(self, steps: float) -> float:
        return episodes_before(self.settings, steps)

    @classmethod
    def footprint(cls, settings: EqSettings, task: Environment, inputs: Arrays) -> Footprint:
        specs = [learner_spec(settings, task, actor=widths) for widths in architectures(settings)]
        shares = (
            episodes_before(settings, settings.generations) / len(specs),
            settings.generations / len(specs),
        )
        learners = (learner_footprint(spec, task, *shares, settings.fitness_episodes) for spec in specs)
        return sum(learners, search_footprint(settings, specs[0].critic.size + settings.episodes))
