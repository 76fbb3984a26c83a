"""eQ in which the actor, its lifetime or its task varies, so that critics are selected for teaching any."""

from copy import copy

import numpy as np

from evoq.arrays import Arrays, Floats
from evoq.config.actor_critic import EqSettings
from evoq.config.seeds import Purpose, generator
from evoq.config.words import as_typed
from evoq.devices.placement import Footprint
from evoq.evolution.strategy import Search, search_footprint
from evoq.learning.backend import learner_footprint
from evoq.learning.learner import Learner
from evoq.learning.lifetime import train
from evoq.methods.actors import (
    actor_evaluator,
    fitness_states,
    learner_spec,
    random_stream,
    snapshot,
    taught_afresh,
)
from evoq.methods.base import Method, Report
from evoq.methods.curriculum import ActorSpec, actor_of, architectures, episodes_before, final_actor
from evoq.methods.evaluator import Champion, Evaluation, Evaluator
from evoq.methods.warm_start import require_fit
from evoq.tasks.base import Environment, random_draws


class Generalist(Method[EqSettings]):
    """Each architecture has a learner and an evaluator. The champion is that of the first, `actor`."""

    survives_interruption = True

    def setup(self) -> None:
        settings, task = self.settings, self.task
        specs = [learner_spec(settings, task, actor=widths) for widths in architectures(settings)]
        self.learners = [self.backend.learner(spec, task) for spec in specs]
        self.is_family, self.draws = task.family.dimensions > 0, _draws(settings, task)
        self.evaluators = [
            actor_evaluator(
                spec,
                task,
                self.backend,
                settings.seed,
                settings.fitness_episodes,
                not self.is_family,
                settings.fitness,
            )
            for spec in specs
        ]
        self.evaluator, self.actor, self.lifetimes = self.evaluators[0], final_actor(settings), 0
        self.strategy = Search(
            self.first_networks("critic", specs[0].critic, Purpose.CRITICS, settings.population), settings
        )
        self.saved = {"strategy": self.strategy, "best": self.evaluator}

    def step(self, generation: int) -> Report:
        self.actor = actor = actor_of(self.settings, generation)
        evaluator = self.evaluators[actor.architecture]
        critics = self.strategy.ask(self.rng(Purpose.MUTATION, generation))
        result, updates = self._teach(critics, actor, evaluator, generation)
        self.strategy.tell(result.fitness)
        best = snapshot(evaluator) if evaluator is self.evaluator else {}
        return Report(updates, result.summary | self._varying(actor), {"lifetime": result.lifetime}, best)

    def champion(self, final: bool) -> Champion | None:
        """With fresh actors, a generation's winner owes much to luck, and a strategy's centre does not."""
        evaluator, actor = self.evaluator, final_actor(self.settings)
        centre = self.strategy.centre() if final and self.settings.fresh_actors else None
        if centre is not None:
            evaluator = copy(evaluator)
            self._teach(centre, actor, evaluator, generation=0, count=self.settings.population)
        if final and self.is_family:
            return taught_afresh(evaluator, self.settings, actor.rate, actor.episodes)
        return evaluator.champion(final)

    def _teach(
        self,
        critics: Floats,
        actor: ActorSpec,
        evaluator: Evaluator[Learner],
        generation: int,
        count: int = 1,
    ) -> tuple[Evaluation, int]:
        """A lifetime under each critic on each draw, from `count` initial actors. Also gives the updates."""
        learner, settings = self.learners[actor.architecture], self.settings
        initial = learner.spec.actor.draw(generator(actor.seed, Purpose.ACTORS), count)
        genomes, earlier, updates = np.broadcast_to(critics, (settings.population, critics.shape[-1])), [], 0
        tasks = random_draws(self.task, self.draws, self.rng(Purpose.DRAWS, generation))
        for number, task in enumerate(tasks):
            self.lifetimes = number
            learner.reset(initial, critics, actor.rate)
            stream = random_stream(settings, learner.spec, generation, number, actor.seed)
            returns = train(learner, task, [stream], range(actor.episodes))
            evaluator.states, updates = (
                fitness_states(task, actor.seed, settings.fitness_episodes),
                updates + learner.updates,
            )
            if number + 1 < len(tasks):
                earlier.append(evaluator.measure(learner, returns, genomes))
        return evaluator(learner, returns, genomes, earlier), updates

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
        return (self.lifetimes + float(steps) / (self.actor.episodes * self.task.info.horizon)) / self.draws

    def effort(self, steps: float) -> float:
        return episodes_before(self.settings, steps)

    @classmethod
    def footprint(cls, settings: EqSettings, task: Environment, inputs: Arrays) -> Footprint:
        specs = [learner_spec(settings, task, actor=widths) for widths in architectures(settings)]
        require_fit(settings.start_from, inputs, critic=specs[0].critic)
        share = _draws(settings, task) / len(specs)
        lengths = share * episodes_before(settings, settings.generations), share * settings.generations
        learners = (learner_footprint(spec, task, *lengths, settings.fitness_episodes) for spec in specs)
        return sum(learners, search_footprint(settings, specs[0].critic.size + settings.episodes))


def _draws(settings: EqSettings, task: Environment) -> int:
    return settings.draws if task.family.dimensions else 1
