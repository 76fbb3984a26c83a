"""Saved critics, held fixed, teach fresh actors (Leite, Candadai and Izquierdo 2020, Table 1).

Pupil j begins with the same weights and has the same luck under every critic. So critics are compared
like for like, and what one achieves does not depend on which others teach beside it.
"""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Arrays, Doubles, group_of, within
from evoq.config.derived import LARGE_ACTOR, TeachSettings
from evoq.config.seeds import Purpose, generator
from evoq.config.words import as_typed
from evoq.errors import Mistake
from evoq.evolution.fitness import ranking, summary
from evoq.learning.lifetime import Lifetime
from evoq.learning.placement import Footprint
from evoq.learning.plan import Plan
from evoq.learning.workshop import Workshop, footprint
from evoq.methods.base import Champion, Report
from evoq.methods.fitting import stream_for
from evoq.methods.judge import Judge, Judged
from evoq.networks.layout import Layout
from evoq.tasks.base import Task

GRID = (20, 5)
"""The paper's starts for assessment: angles by speeds, ends included."""
STARTS = GRID[0] * GRID[1]


class Roll(NamedTuple):
    """One kind of actor, and those critics that share a layout. Members are the critics' pupils in turn."""

    kind: int
    critics: list[int]
    plan: Plan


class Examiner(Judge):
    """A judge that uses the paper's grid of starts, where two numbers choose a start."""

    def use_grid(self) -> None:
        if self._task.start_size == len(GRID):
            axes = np.meshgrid(*(np.linspace(0, 1, count) for count in GRID), indexing="ij")
            self._starts = self._task.starts(np.stack(axes, axis=-1).reshape(STARTS, -1))


class Classroom:
    """The pupils on one roll, in one learner."""

    def __init__(
        self, roll: Roll, settings: TeachSettings, task: Task, workshop: Workshop, inputs: Arrays
    ) -> None:
        self.roll, plan, pupils = roll, roll.plan, range(settings.pupils)
        self.episodes, self.limit = _episodes(settings, plan), _limit(settings, plan)
        self.learner = workshop.learner(plan, task)
        self.judge = Examiner(self.learner, task, workshop, settings.seed, STARTS)
        self.judge.use_grid()
        # Stream 0 and the unnumbered actor are those that a critic of this seed was made with.
        streams = [stream_for(settings, plan, number=1 + pupil) for pupil in pupils]
        follows = np.tile(pupils, len(roll.critics))
        self.lifetime = Lifetime(self.learner, task, streams, follows)
        fresh = [plan.actor.draw(generator(settings.seed, Purpose.ACTORS, 1 + pupil), 1) for pupil in pupils]
        critics = np.repeat([inputs[f"critic.{n}"] for n in roll.critics], len(pupils), axis=0)
        self.learner.start(np.concatenate(fresh)[follows], critics, settings.actor_rate)


class Teach(Judged):
    def __init__(self, settings: TeachSettings, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        self.settings = settings
        self.rooms = [
            Classroom(roll, settings, task, workshop, inputs) for roll in _rolls(settings, task, inputs)
        ]
        self._choose_leader()

    def advance(self, number: int) -> Report:
        """One episode for every pupil that is still being taught, and now and then an assessment."""
        rooms, done = [room for room in self.rooms if number < room.episodes], number + 1
        before = sum(room.learner.updates for room in rooms)
        returns = np.concatenate([[], *(room.lifetime.train(range(number, done))[:, 0] for room in rooms)])
        row = {
            f"return_{name}": value for name, value in summary(returns).items() if name in ("best", "mean")
        }
        updates = sum(room.learner.updates for room in rooms) - before
        due = [room for room in rooms if done % self.settings.assess_every == 0 or done == room.limit]
        return self._report(due, updates, row) if due else Report(updates, row)

    def conclude(self, done: int) -> Report | None:
        taught = [room for room in self.rooms if room.episodes == done]
        assessed = done % self.settings.assess_every == 0 or all(room.limit == done for room in taught)
        return None if assessed else self._report(taught, 0, {})

    def _report(self, due: list[Classroom], updates: int, row: dict[str, float]) -> Report:
        pupils = sorted(pupil for room in due for pupil in self._assess(room))
        self._choose_leader()
        records = [
            {
                "actor": as_typed(self.settings.actors[kind]),
                "critic": critic,
                "pupil": pupil,
                "fitness": fitness,
            }
            for kind, critic, pupil, fitness in pupils
        ]
        return Report(updates, row | summary(np.array([pupil[-1] for pupil in pupils])), {"pupils": records})

    def effort(self, units: float) -> float:
        """Large actors, which are most of the work, may stop early."""
        plans = [(room.roll.plan, min(units, room.episodes)) for room in self.rooms]
        return sum(plan.members * (plan.actor.size + plan.critic.size) * episodes for plan, episodes in plans)

    def _assess(self, room: Classroom) -> list[tuple[int, int, int, float]]:
        """Each pupil's kind, critic, number and fitness."""
        fitness: Doubles = room.judge.assess().reshape(-1, self.settings.pupils)
        return [
            (room.roll.kind, critic, pupil, value)
            for critic, values in zip(room.roll.critics, fitness.tolist(), strict=True)
            for pupil, value in enumerate(values)
        ]

    @classmethod
    def footprint(cls, settings: TeachSettings, task: Task, inputs: Arrays) -> Footprint:
        total = Footprint()
        for plan in (roll.plan for roll in _rolls(settings, task, inputs)):
            episodes = _episodes(settings, plan)
            total += footprint(plan, task, episodes, episodes / settings.assess_every, STARTS)
            total += Footprint(host=12 * plan.members * plan.actor.size)  # the checkpoint, while resuming
        return total

    def _choose_leader(self) -> None:
        """The champion is the best pupil of any kind."""
        fitness = np.array([room.judge.best.get("fitness", np.nan) for room in self.rooms], np.float64)
        self.leader = self.rooms[ranking(fitness)[0]]
        self.judge = self.leader.judge

    def champion(self, hurried: bool = False) -> Champion | None:
        """`hidden` has its widths."""
        if champion := self.judge.champion(hurried):
            champion.arrays["hidden"] = np.array(self.settings.actors[self.leader.roll.kind], np.int64)
        return champion

    def state(self) -> Arrays:
        state: Arrays = {}
        for n, room in enumerate(self.rooms):
            state |= within(f"learner{n}", room.learner.state()) | within(f"best{n}", room.judge.best)
        return state

    def restore(self, state: Arrays) -> None:
        for n, room in enumerate(self.rooms):
            room.learner.restore(group_of(f"learner{n}", state))
            room.judge.best = group_of(f"best{n}", state)
        self._choose_leader()


def _limit(settings: TeachSettings, plan: Plan) -> int:
    """The episode at which these actors stop, however long the run is. 0 if there is none."""
    return settings.large_episodes if plan.actor.size > LARGE_ACTOR else 0


def _episodes(settings: TeachSettings, plan: Plan) -> int:
    return min(settings.episodes, _limit(settings, plan) or settings.episodes)


def _rolls(settings: TeachSettings, task: Task, inputs: Arrays) -> list[Roll]:
    """`inputs` has each critic's weights as critic.N and its widths as hidden.N."""
    info, hidden = task.info, group_of("hidden", inputs)
    if not hidden:
        raise Mistake("this run has no critics to teach with: start one with `evoq teach RUN...`")
    sharing: dict[Layout, list[int]] = {}
    for n in range(len(hidden)):
        sharing.setdefault(
            Layout.critic(info.observations, hidden[str(n)].tolist(), info.actions), []
        ).append(n)
    rolls = []
    for kind, widths in enumerate(settings.actors):
        actor = Layout.actor(info.observations, widths, info.actions)
        for critic, critics in sharing.items():
            members = len(critics) * settings.pupils
            rolls.append(
                Roll(
                    kind,
                    critics,
                    Plan(members, actor, critic, settings.batch, settings.replay, settings.warmup),
                )
            )
    return rolls
