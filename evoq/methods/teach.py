"""Saved critics, held fixed, teach fresh actors (Leite, Candadai and Izquierdo 2020, Table 1).

Pupil j has the same initial weights, random numbers and member of a family under every critic. So critics
are compared like for like, and what one achieves does not depend on which others teach beside it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evoq.arrays import Arrays, Doubles, group_of
from evoq.config.derived import LARGE_ACTOR, TeachSettings
from evoq.config.seeds import Purpose
from evoq.config.task_names import identity_of
from evoq.config.words import as_typed
from evoq.devices.placement import Footprint
from evoq.errors import Mistake
from evoq.evolution.fitness import ranking, summary
from evoq.learning.backend import learner_footprint
from evoq.learning.lifetime import train
from evoq.learning.spec import LearnerSpec
from evoq.methods.actors import actor_evaluator, fitness_states, random_stream, return_metrics, taught_afresh
from evoq.methods.base import Method, Report
from evoq.methods.evaluator import Champion
from evoq.networks.layout import Layout
from evoq.tasks.base import Environment, random_draws

GRID = (20, 5)
"""The paper's initial states for evaluation: angles by speeds, ends included."""
EVALUATED = GRID[0] * GRID[1]


class GroupSpec(NamedTuple):
    """One architecture of actor, under those critics that share a layout. Members are their pupils in turn.

    These actors stop at episode `limit`, however long the run is, unless that is 0.
    """

    architecture: int
    critics: list[int]
    learner: LearnerSpec
    limit: int

    def episodes(self, run_length: float) -> float:
        return min(run_length, self.limit or run_length)


class ActorGroup:
    """The actors of one `GroupSpec`, in one learner."""

    def __init__(self, spec: GroupSpec, method: "Teach") -> None:
        settings, task, pupils = method.settings, method.task, range(method.settings.pupils)
        layout, info = spec.learner.critic, task.info
        self.spec, self.learner = spec, method.backend.learner(spec.learner, task)
        self._pupils = np.tile(pupils, len(spec.critics))
        self._tasks = random_draws(task, settings.pupils, method.rng(Purpose.DRAWS))
        self.evaluator = actor_evaluator(
            spec.learner, task, method.backend, settings.seed, EVALUATED, not task.family.dimensions
        )
        self.evaluator.states = np.array([_evaluated_states(each, settings.seed) for each in self._tasks])[
            self._pupils
        ]
        # Stream 0 and the unnumbered actor are those that a critic of this seed was made with.
        self._streams = [random_stream(settings, spec.learner, number=1 + pupil) for pupil in pupils]
        actors = [spec.learner.actor.draw(method.rng(Purpose.ACTORS, 1 + pupil), 1) for pupil in pupils]
        critics = np.repeat([method.inputs[f"critic.{n}"] for n in spec.critics], len(pupils), axis=0)
        critics = layout.unfolded(critics, info.input_shift, info.input_scale)
        self.learner.reset(np.concatenate(actors)[self._pupils], critics, settings.actor_rate)

    def train(self, episode: int) -> Doubles:
        return train(self.learner, self._tasks, self._streams, range(episode, episode + 1), self._pupils)[
            :, 0
        ]

    def evaluate(self) -> list[tuple[int, int, int, float]]:
        """Each member's architecture, critic, pupil and fitness."""
        fitness = self.evaluator(self.learner).fitness.reshape(len(self.spec.critics), -1)
        return [
            (self.spec.architecture, critic, pupil, value)
            for critic, values in zip(self.spec.critics, fitness.tolist(), strict=True)
            for pupil, value in enumerate(values)
        ]


def _evaluated_states(task: Environment, seed: int) -> Doubles:
    if identity_of(task.info.name) != "pendulum":
        return fitness_states(task, seed, EVALUATED)
    axes = np.meshgrid(*(np.linspace(0, 1, count) for count in GRID), indexing="ij")
    return task.initial_states(np.stack(axes, axis=-1).reshape(EVALUATED, -1))


class Teach(Method[TeachSettings]):
    def setup(self) -> None:
        self.groups = [ActorGroup(spec, self) for spec in _specs(self.settings, self.task, self.inputs)]
        self.saved = {f"learner{n}": group.learner for n, group in enumerate(self.groups)}
        self.saved |= {f"best{n}": group.evaluator for n, group in enumerate(self.groups)}

    def step(self, episode: int) -> Report:
        """One episode for every actor that is still being taught, and now and then an evaluation."""
        done, groups = episode + 1, self._taught(episode + 1)
        before = sum(group.learner.updates for group in groups)
        row = return_metrics(np.concatenate([[], *(group.train(episode) for group in groups)]))
        updates = sum(group.learner.updates for group in groups) - before
        due = [group for group in groups if self._is_due(group, done)]
        return self._evaluate(due, updates, row) if due else Report(updates, row)

    def conclude(self, done: int) -> Report | None:
        groups = self._taught(done)
        return None if all(self._is_due(group, done) for group in groups) else self._evaluate(groups, 0, {})

    def _taught(self, done: int) -> list[ActorGroup]:
        return [group for group in self.groups if group.spec.episodes(done) == done]

    def _is_due(self, group: ActorGroup, done: int) -> bool:
        return done % self.settings.assess_every == 0 or done == group.spec.limit

    def _evaluate(self, groups: list[ActorGroup], updates: int, row: dict[str, Any]) -> Report:
        pupils = sorted(pupil for group in groups for pupil in group.evaluate())
        records = [
            {"actor": as_typed(self.settings.actors[n]), "critic": critic, "pupil": pupil, "fitness": fitness}
            for n, critic, pupil, fitness in pupils
        ]
        return Report(updates, row | summary(np.array([pupil[-1] for pupil in pupils])), {"pupils": records})

    def champion(self, final: bool) -> Champion | None:
        """The best actor of any architecture, whose widths are its array `hidden`."""
        fitness = np.array([group.evaluator.best.get("fitness", np.nan) for group in self.groups], np.float64)
        best = self.groups[ranking(fitness)[0]]
        hidden = np.array(self.settings.actors[best.spec.architecture], np.int64)
        if final and self.task.family.dimensions:
            episodes = int(best.spec.episodes(self.settings.episodes))
            champion = taught_afresh(best.evaluator, self.settings, self.settings.actor_rate, episodes)
        else:
            champion = best.evaluator.champion(final)
        return champion and replace(champion, arrays=champion.arrays | {"hidden": hidden})

    def effort(self, steps: float) -> float:
        """Large actors, which are most of the work, may stop early."""
        specs = [(group.spec.learner, group.spec.episodes(steps)) for group in self.groups]
        return sum(spec.members * (spec.actor.size + spec.critic.size) * episodes for spec, episodes in specs)

    @classmethod
    def footprint(cls, settings: TeachSettings, task: Environment, inputs: Arrays) -> Footprint:
        total = Footprint()
        for group in _specs(settings, task, inputs):
            spec, episodes = group.learner, group.episodes(settings.episodes)
            total += learner_footprint(spec, task, episodes, episodes / settings.assess_every, EVALUATED)
            total += Footprint(host=12 * spec.members * spec.actor.size)  # the checkpoint, while resuming
        return total


def _specs(settings: TeachSettings, task: Environment, inputs: Arrays) -> list[GroupSpec]:
    """`inputs` has each critic's weights as critic.N and its widths as hidden.N."""
    info, hidden = task.info, group_of("hidden", inputs)
    if not hidden:
        raise Mistake("this run has no critics to teach with: start one with `evoq teach RUN...`")
    sharing: dict[Layout, list[int]] = {}
    for n in range(len(hidden)):
        sharing.setdefault(
            Layout.critic(info.observations, hidden[str(n)].tolist(), info.actions), []
        ).append(n)
    specs = []
    for architecture, widths in enumerate(settings.actors):
        actor = Layout.actor(info.observations, widths, info.actions)
        limit = settings.large_episodes if actor.size > LARGE_ACTOR else 0
        for critic, critics in sharing.items():
            members = len(critics) * settings.pupils
            learner = LearnerSpec(members, actor, critic, settings.batch, settings.replay, settings.warmup)
            specs.append(GroupSpec(architecture, critics, learner, limit))
    return specs
