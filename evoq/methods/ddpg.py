"""DDPG (Lillicrap et al. 2016) and TD3 (Fujimoto et al. 2018). Members differ only in their critics."""

from dataclasses import replace
from typing import Any

from evoq.arrays import Arrays
from evoq.config.actor_critic import DdpgSettings, Td3Settings
from evoq.config.seeds import Purpose
from evoq.devices.placement import Footprint
from evoq.learning.backend import learner_footprint
from evoq.learning.lifetime import train
from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.methods.actors import actor_evaluator, learner_spec, random_stream, return_metrics, snapshot
from evoq.methods.base import Method, Report
from evoq.methods.warm_start import require_fit
from evoq.tasks.base import Environment


class Ddpg(Method[DdpgSettings]):
    def setup(self) -> None:
        settings, spec = self.settings, self.spec(self.settings, self.task)
        self.learner, self.stream = self.backend.learner(spec, self.task), random_stream(settings, spec)
        self.evaluator = actor_evaluator(
            spec, self.task, self.backend, settings.seed, settings.fitness_episodes
        )
        actor = self.first_networks("actor", spec.actor, Purpose.ACTORS, 1)
        critics = self.first_networks("critic", spec.critic, Purpose.CRITICS, settings.population)
        twins = (
            self.first_networks("critic", spec.critic, Purpose.TWINS, settings.population)
            if spec.td and spec.td.twin
            else None
        )
        self.learner.reset(actor, critics, settings.actor_rate, settings.critic_rate, twins)
        self.saved = {"learner": self.learner, "best": self.evaluator}

    def step(self, episode: int) -> Report:
        """One episode for every member, and now and then an evaluation."""
        before = self.learner.updates
        returns = train(self.learner, self.task, [self.stream], range(episode, episode + 1))
        updates, row = self.learner.updates - before, return_metrics(returns[:, 0])
        return (
            Report(updates, row)
            if (episode + 1) % self.settings.assess_every
            else self._evaluate(updates, row)
        )

    def conclude(self, done: int) -> Report | None:
        return self._evaluate(0, {}) if done % self.settings.assess_every else None

    def _evaluate(self, updates: int, row: dict[str, Any]) -> Report:
        return Report(updates, row | self.evaluator(self.learner).summary, snapshot=snapshot(self.evaluator))

    @classmethod
    def spec(cls, settings: DdpgSettings, task: Environment) -> LearnerSpec:
        td = TDConfig(
            settings.discount, settings.tau, settings.judge_next_state, settings.time_limit_terminal
        )
        if isinstance(settings, Td3Settings):
            td = replace(td, twin=True, delay=settings.actor_delay)
            td = replace(td, smoothing=settings.target_noise, smoothing_limit=settings.target_noise_limit)
        return learner_spec(settings, task, td)

    @classmethod
    def footprint(cls, settings: DdpgSettings, task: Environment, inputs: Arrays) -> Footprint:
        spec, evaluations = cls.spec(settings, task), settings.episodes / settings.assess_every
        require_fit(settings.start_from, inputs, actor=spec.actor, critic=spec.critic)
        return learner_footprint(spec, task, settings.episodes, evaluations, settings.fitness_episodes)
