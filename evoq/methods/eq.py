"""eQ: critics evolve for how well they teach an actor (Leite, Candadai and Izquierdo 2020)."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.actor_critic import EqSettings
from evoq.config.seeds import Purpose, generator
from evoq.config.words import as_typed
from evoq.evolution.fitness import summary
from evoq.learning.learner import Learner
from evoq.learning.lifetime import Lifetime
from evoq.learning.placement import Footprint
from evoq.learning.plan import Plan
from evoq.learning.workshop import Workshop, footprint
from evoq.methods.base import Champion, Report
from evoq.methods.curriculum import Pupil, episodes_before, finalist, kinds, pupil_of
from evoq.methods.evolving import Evolving
from evoq.methods.fitting import plan_for, stream_for, stretches
from evoq.methods.judge import Judge
from evoq.tasks.base import Task


class Eq(Evolving):
    """Each kind of actor has a learner and a judge. The champion is that of the first kind, `actor`."""

    genome = "critic"

    def __init__(self, settings: EqSettings, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        self.settings, self.task, plans = settings, task, _plans(settings, task)
        self.learners = [workshop.learner(plan, task) for plan in plans]
        self._judge_of = partial(
            Judge, task=task, workshop=workshop, seed=settings.seed, episodes=settings.fitness_episodes
        )
        self.judges = [self._judge_of(learner) for learner in self.learners]
        self.judge = self.judges[0]
        critics = plans[0].critic.draw(generator(settings.seed, Purpose.CRITICS), settings.population)
        self._found(critics, settings)

    def advance(self, number: int) -> Report:
        """One generation: each critic teaches the same newborn actor, and is as fit as that actor becomes."""
        pupil = pupil_of(self.settings, number)
        learner, judge = self.learners[pupil.kind], self.judges[pupil.kind]
        returns = self._teach(learner, self._ask(generation=number), pupil, generation=number)
        judge.draw_starts(pupil.seed)
        fitness = judge.assess()
        self._tell(fitness)

        taught = returns[judge.best["member"].item()].tolist()
        lifetime = [{"episode": n + 1, "return": value} for n, value in enumerate(taught)]
        row = summary(fitness) | self._varying(pupil)
        return Report(learner.updates, row, {"lifetime": lifetime}, {} if pupil.kind else judge.snapshot())

    def effort(self, units: float) -> float:
        return episodes_before(self.settings, units)

    def champion(self, hurried: bool = False) -> Champion | None:
        """With fresh actors, a generation's winner owes much to luck, and a strategy's centre does not."""
        centre = self.strategy.centre() if self.settings.fresh_actors and not hurried else None
        if centre is None:
            return self.judge.champion(hurried)
        learner = self.learners[0]
        self._teach(learner, centre, finalist(self.settings), generation=0, newborns=learner.plan.members)
        judge, self.fraction = self._judge_of(learner), 0.0
        judge.assess()
        return judge.champion()

    def _teach(
        self, learner: Learner, critics: Floats, pupil: Pupil, generation: int, newborns: int = 1
    ) -> Doubles:
        """A lifetime on each fixed critic's training signal; gives returns [population, episodes]."""
        plan, returns = learner.plan, []
        learner.start(plan.actor.draw(generator(pupil.seed, Purpose.ACTORS), newborns), critics, pupil.rate)
        stream = stream_for(self.settings.model_copy(update={"seed": pupil.seed}), plan, generation)
        lifetime = Lifetime(learner, self.task, [stream])
        for episodes in stretches(pupil.episodes, plan, self.task):
            self.fraction = episodes.start / pupil.episodes
            returns.append(lifetime.train(episodes))
        return np.concatenate(returns, axis=1)

    def _varying(self, pupil: Pupil) -> dict[str, Any]:
        """Whatever about the pupil changes between generations."""
        settings = self.settings
        entries = [
            ("actor", as_typed(kinds(settings)[pupil.kind]), settings.other_actors),
            ("actor_rate", pupil.rate, settings.rate_spread > 1),
            ("lifetime", pupil.episodes, settings.curriculum),
        ]
        return {name: value for name, value, varies in entries if varies}

    @classmethod
    def footprint(cls, settings: EqSettings, task: Task, inputs: Arrays) -> Footprint:
        plans = _plans(settings, task)
        lengths = (
            episodes_before(settings, settings.generations) / len(plans),
            settings.generations / len(plans),
        )
        each = (footprint(plan, task, *lengths, settings.fitness_episodes) for plan in plans)
        size = plans[0].critic.size + settings.episodes  # a genome, and its lifetime's returns
        return cls._with_strategy(sum(each, Footprint()), settings, size)


def _plans(settings: EqSettings, task: Task) -> list[Plan]:
    """A replay longer than a lifetime would never fill."""
    capacity = min(settings.replay, settings.episodes * task.info.horizon)
    return [
        replace(plan_for(settings.model_copy(update={"actor": actor}), task), capacity=capacity)
        for actor in kinds(settings)
    ]
