"""What the methods with continuous actions share: their learners' specs, draws and evaluation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoq.arrays import Arrays, Doubles
from evoq.config.actor_critic import ActorCriticSettings, FittingSettings
from evoq.config.base import Settings
from evoq.config.seeds import Purpose, generator
from evoq.errors import Mistake
from evoq.evolution.fitness import summary
from evoq.learning.backend import Backend
from evoq.learning.draws import Noise, RandomStream
from evoq.learning.learner import Learner
from evoq.learning.lifetime import evaluate
from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.methods.evaluator import VISITED, Evaluator
from evoq.networks.layout import Layout
from evoq.tasks.base import Environment, TaskInfo, random_states


class Actors:
    """The `Policies` of a learner: its members' actors."""

    def __init__(self, spec: LearnerSpec, task: Environment, backend: Backend) -> None:
        self.task, self.alone = task, backend.learner(spec.alone(), task)

    def mean_returns(self, learner: Learner, states: Doubles) -> Doubles:
        returns = evaluate(learner, self.task, states).mean(axis=1)
        return np.where(np.isfinite(learner.weights("critic")).all(axis=1), returns, np.nan)

    def member(self, learner: Learner, number: int) -> Arrays:
        networks = {name: learner.weights(name, number) for name in ("critic", "actor")}
        return {"member": np.array(number), **networks, "visited": learner.visited(number, VISITED)}

    def mean_return(self, member: Arrays, states: Doubles) -> float:
        self.alone.reset(member["actor"], member["critic"], actor_rate=0.0)
        return float(evaluate(self.alone, self.task, states).mean())

    def exported(self, member: Arrays) -> Arrays:
        return {name: member[name] for name in ("critic", "actor", "visited")}


def actor_evaluator(
    spec: LearnerSpec, task: Environment, backend: Backend, seed: int, episodes: int
) -> Evaluator[Learner]:
    return Evaluator(Actors(spec, task, backend), fitness_states(task, seed, episodes))


def fitness_states(task: Environment, seed: int, episodes: int) -> Doubles:
    return random_states(task, episodes, generator(seed, Purpose.FITNESS_STATES))


def snapshot(evaluator: Evaluator[Learner]) -> Arrays:
    return {"critic": evaluator.best["critic"]}


def return_metrics(returns: Doubles) -> dict[str, Any]:
    """A row's entries for the returns of one training episode."""
    return {f"return_{name}": value for name, value in summary(returns).items() if name in ("best", "mean")}


def require_continuous(settings: Settings, task: Environment) -> TaskInfo:
    if task.info.n_actions:
        problem = f"{settings.method} needs continuous actions, and {task.info.name} has discrete ones"
        raise Mistake(f"{problem}: use neat, neatq or qlearning")
    return task.info


def learner_spec(
    settings: ActorCriticSettings, task: Environment, td: TDConfig | None = None, actor: Sequence[int] = ()
) -> LearnerSpec:
    """`actor` gives hidden widths in place of the settings' own."""
    info = require_continuous(settings, task)
    return LearnerSpec(
        members=settings.population,
        actor=Layout.actor(info.observations, actor or settings.actor, info.actions),
        critic=Layout.critic(info.observations, settings.critic, info.actions),
        batch=settings.batch,
        # A fixed critic's lifetime is never lengthened, so a longer replay buffer would never fill.
        capacity=settings.replay if td else min(settings.replay, settings["episodes"] * info.horizon),
        warmup=settings.warmup,
        td=td,
    )


def random_stream(
    settings: FittingSettings,
    spec: LearnerSpec,
    generation: int = 0,
    number: int = 0,
    seed: int | None = None,
) -> RandomStream:
    """`seed` stands in for the settings' own."""
    noise = Noise.ornstein_uhlenbeck(settings.noise_theta, settings.noise_sigma, settings.noise_dt)
    return RandomStream(spec, noise, settings.seed if seed is None else seed, generation, number)
