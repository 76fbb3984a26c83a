"""Saved critics teach fresh actors (Leite, Candadai and Izquierdo 2020, Table 1), on one task or several.

Pupil j has the same initial weights, random numbers and member of a family under every critic. So critics
are compared like for like, and what one achieves does not depend on the other critics and tasks in the run.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.derived import TeachSettings
from evoq.config.seeds import Purpose
from evoq.config.task_names import identity_of
from evoq.config.words import as_typed
from evoq.devices.placement import Footprint
from evoq.evolution.fitness import ranking, summary
from evoq.learning.backend import learner_footprint
from evoq.learning.lifetime import train
from evoq.learning.rewards import value_units
from evoq.learning.spec import LearnerSpec
from evoq.methods.actors import actor_evaluator, fitness_states, random_stream, return_metrics, taught_afresh
from evoq.methods.base import Method, Report
from evoq.methods.evaluator import Champion
from evoq.methods.teach_specs import GroupSpec, group_specs, open_other_tasks
from evoq.tasks.base import Environment, TaskInfo, random_draws

GRID = (20, 5)
"""The paper's initial states for evaluation: angles by speeds, ends included."""
EVALUATED = GRID[0] * GRID[1]


class ActorGroup:
    """The actors of one `GroupSpec` on one task, in one learner."""

    def __init__(self, spec: GroupSpec, task: Environment, method: "Teach") -> None:
        settings, lifetime, pupils = method.settings, spec.lifetime, range(method.settings.pupils)
        self.spec, self.task, self.learner = spec, task, method.backend.learner(spec.learner, task)
        self._pupils = np.tile(pupils, len(spec.critics))
        self._tasks = random_draws(task, settings.pupils, method.rng(Purpose.DRAWS))
        self.teaches_afresh = bool(task.family.dimensions) and not lifetime.td
        self.evaluator = actor_evaluator(
            spec.learner, task, method.backend, settings.seed, EVALUATED, not self.teaches_afresh
        )
        self.evaluator.states = np.array([_evaluated_states(each, settings.seed) for each in self._tasks])[
            self._pupils
        ]
        # Stream 0 and the unnumbered actor are those that a critic of this seed was made with.
        self._streams = [random_stream(lifetime.fitting, spec.learner, number=1 + pupil) for pupil in pupils]
        actors = [spec.learner.actor.draw(method.rng(Purpose.ACTORS, 1 + pupil), 1) for pupil in pupils]
        critics = np.repeat([method.inputs[f"critic.{n}"] for n in spec.critics], len(pupils), axis=0)
        critics = _in_training_units(critics, spec.learner, task.info)
        twins = critics if lifetime.td and lifetime.td.twin else None
        rates = lifetime.fitting.actor_rate, lifetime.critic_rate
        self.learner.reset(np.concatenate(actors)[self._pupils], critics, *rates, twins)

    def train(self, episode: int) -> Doubles:
        return train(self.learner, self._tasks, self._streams, range(episode, episode + 1), self._pupils)[
            :, 0
        ]

    def evaluate(self) -> list[tuple[int, int, int, str, float]]:
        """Each member's architecture, critic, pupil, widths and fitness."""
        fitness = self.evaluator(self.learner).fitness.reshape(len(self.spec.critics), -1)
        return [
            (self.spec.architecture, critic, pupil, as_typed(self.spec.lifetime.hidden), value)
            for critic, values in zip(self.spec.critics, fitness.tolist(), strict=True)
            for pupil, value in enumerate(values)
        ]


def _in_training_units(critics: Floats, spec: LearnerSpec, info: TaskInfo) -> Floats:
    """Saved critics take raw observations, and give values in the units of the rewards."""
    critics, (shift, scale) = (
        spec.critic.unfolded(critics, info.input_shift, info.input_scale),
        value_units(info, spec.td),
    )
    critics[:, -1] -= shift
    critics[:, spec.critic.layers[-1].offset :] /= scale
    return critics


def _evaluated_states(task: Environment, seed: int) -> Doubles:
    if identity_of(task.info.name) != "pendulum":
        return fitness_states(task, seed, EVALUATED)
    axes = np.meshgrid(*(np.linspace(0, 1, count) for count in GRID), indexing="ij")
    return task.initial_states(np.stack(axes, axis=-1).reshape(EVALUATED, -1))


class Teach(Method[TeachSettings]):
    """The main metrics and the champion are those of the first task, so that no value mixes tasks."""

    def setup(self) -> None:
        self.tasks = [self.task, *open_other_tasks(self.settings, self.task, self.inputs)]
        specs = group_specs(self.settings, self.task, self.inputs)
        self.groups = [ActorGroup(spec, task, self) for task in self.tasks for spec in specs]
        self.saved = {f"learner{n}": group.learner for n, group in enumerate(self.groups)}
        self.saved |= {f"best{n}": group.evaluator for n, group in enumerate(self.groups)}

    def step(self, episode: int) -> Report:
        """One episode for every actor that is still being taught, and now and then an evaluation."""
        done, groups = episode + 1, self._taught(episode + 1)
        before = sum(group.learner.updates for group in groups)
        returns = {group: group.train(episode) for group in groups}
        row = return_metrics(np.concatenate([[], *(returns[g] for g in groups if g.task is self.task)]))
        updates = sum(group.learner.updates for group in groups) - before
        due = [group for group in groups if self._is_due(group, done)]
        return self._evaluate(due, updates, row) if due else Report(updates, row)

    def conclude(self, done: int) -> Report | None:
        groups = self._taught(done)
        return None if all(self._is_due(group, done) for group in groups) else self._evaluate(groups, 0, {})

    def _taught(self, done: int) -> list[ActorGroup]:
        return [group for group in self.groups if group.spec.lifetime.episodes(done) == done]

    def _is_due(self, group: ActorGroup, done: int) -> bool:
        return done % self.settings.assess_every == 0 or done == group.spec.lifetime.limit

    def _evaluate(self, groups: list[ActorGroup], updates: int, row: dict[str, Any]) -> Report:
        records = []
        for task in self.tasks:
            pupils = sorted(pupil for group in groups if group.task is task for pupil in group.evaluate())
            records += [
                ({"task": task.info.name} if len(self.tasks) > 1 else {})
                | {"actor": actor, "critic": critic, "pupil": pupil, "fitness": fitness}
                for _, critic, pupil, actor, fitness in pupils
            ]
            if task is self.task:
                row = row | summary(np.array([pupil[-1] for pupil in pupils]))
        return Report(updates, row, {"pupils": records})

    def champion(self, final: bool) -> Champion | None:
        """The best actor of any architecture, whose widths are its array `hidden`."""
        for task in self.tasks[1:] if final else ():
            task.close()
        groups = [group for group in self.groups if group.task is self.task]
        fitness = np.array([group.evaluator.best.get("fitness", np.nan) for group in groups], np.float64)
        best = groups[ranking(fitness)[0]]
        lifetime = best.spec.lifetime
        if final and best.teaches_afresh:
            fitting, episodes = lifetime.fitting, int(lifetime.episodes(self.settings.episodes))
            champion = taught_afresh(best.evaluator, fitting, fitting.actor_rate, episodes)
        else:
            champion = best.evaluator.champion(final)
        hidden = np.array(lifetime.hidden, np.int64)
        return champion and replace(champion, arrays=champion.arrays | {"hidden": hidden})

    def effort(self, steps: float) -> float:
        """Large actors, which are most of the work, may stop early."""
        specs = [(group.spec.learner, group.spec.lifetime.episodes(steps)) for group in self.groups]
        return sum(spec.members * (spec.actor.size + spec.critic.size) * episodes for spec, episodes in specs)

    @classmethod
    def footprint(cls, settings: TeachSettings, task: Environment, inputs: Arrays) -> Footprint:
        total, groups = Footprint(), group_specs(settings, task, inputs)
        for each in (task, *open_other_tasks(settings, task, inputs)):
            for group in groups:
                spec, episodes = group.learner, group.lifetime.episodes(settings.episodes)
                total += learner_footprint(spec, each, episodes, episodes / settings.assess_every, EVALUATED)
                total += Footprint(host=12 * spec.members * spec.actor.size)  # the checkpoint, while resuming
        return total
