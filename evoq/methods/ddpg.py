"""DDPG (Lillicrap et al. 2016) and TD3 (Fujimoto et al. 2018). Members differ only in their critics."""

from dataclasses import replace

from evoq.arrays import Arrays, group_of, within
from evoq.config.actor_critic import DdpgSettings, Td3Settings
from evoq.config.seeds import Purpose, generator
from evoq.evolution.fitness import summary
from evoq.learning.lifetime import Lifetime
from evoq.learning.placement import Footprint
from evoq.learning.plan import Bellman, Plan
from evoq.learning.workshop import Workshop, footprint
from evoq.methods.base import Report
from evoq.methods.fitting import plan_for, stream_for
from evoq.methods.judge import Judge, Judged
from evoq.tasks.base import Task


class Ddpg(Judged):
    def __init__(self, settings: DdpgSettings, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        self.settings, plan = settings, _plan(settings, task)
        self.learner = workshop.learner(plan, task)
        self.judge = Judge(self.learner, task, workshop, settings.seed, settings.fitness_episodes)
        self.lifetime = Lifetime(self.learner, task, [stream_for(settings, plan)])
        actor = plan.actor.draw(generator(settings.seed, Purpose.ACTORS), 1)
        critics = plan.critic.draw(generator(settings.seed, Purpose.CRITICS), settings.population)
        twins = None
        if isinstance(settings, Td3Settings):
            twins = plan.critic.draw(generator(settings.seed, Purpose.TWINS), settings.population)
        self.learner.start(actor, critics, settings.actor_rate, settings.critic_rate, twins)

    def advance(self, number: int) -> Report:
        """One episode for every member, and now and then an assessment."""
        before = self.learner.updates
        returns = summary(self.lifetime.train(range(number, number + 1))[:, 0])
        row = {f"return_{name}": returns[name] for name in ("best", "mean") if name in returns}
        updates = self.learner.updates - before
        if (number + 1) % self.settings.assess_every:
            return Report(updates, row)
        return self._assess(updates, row)

    def conclude(self, done: int) -> Report | None:
        return self._assess(0, {}) if done % self.settings.assess_every else None

    def _assess(self, updates: int, row: dict[str, float]) -> Report:
        row |= summary(self.judge.assess())
        return Report(updates, row, snapshot=self.judge.snapshot())

    @classmethod
    def footprint(cls, settings: DdpgSettings, task: Task, inputs: Arrays) -> Footprint:
        assessments = settings.episodes / settings.assess_every
        return footprint(
            _plan(settings, task), task, settings.episodes, assessments, settings.fitness_episodes
        )

    def state(self) -> Arrays:
        return within("learner", self.learner.state()) | within("best", self.judge.best)

    def restore(self, state: Arrays) -> None:
        self.learner.restore(group_of("learner", state))
        self.judge.best = group_of("best", state)


def _plan(settings: DdpgSettings, task: Task) -> Plan:
    rule = Bellman(settings.discount, settings.tau, settings.judge_next_state, settings.time_limit_terminal)
    if isinstance(settings, Td3Settings):
        rule = replace(rule, smoothing=settings.target_noise, smoothing_limit=settings.target_noise_limit)
        rule = replace(rule, twin=True, delay=settings.actor_delay)
    return plan_for(settings, task, rule)
