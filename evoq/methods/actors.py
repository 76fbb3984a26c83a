"""What the methods with continuous actions share: their learners' specs, draws and evaluation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evoq.arrays import Arrays, Doubles
from evoq.config.actor_critic import ActorCriticSettings, FittingSettings
from evoq.config.base import Settings
from evoq.config.seeds import Purpose, generator
from evoq.errors import Mistake
from evoq.evolution.fitness import summary
from evoq.evolution.objectives import fitness_function
from evoq.learning.backend import Backend
from evoq.learning.counter import StepCounter
from evoq.learning.draws import Noise, RandomStream
from evoq.learning.learner import Learner
from evoq.learning.lifetime import evaluate, train
from evoq.learning.rewards import in_task_units
from evoq.learning.rollout import rollout
from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.methods.evaluator import VISITED, Champion, Evaluator, usable_returns
from evoq.networks.layout import Layout
from evoq.policies.policy import ActorPolicy
from evoq.tasks.base import Environment, TaskInfo, held_out_draws, held_out_states, random_states

HELD_OUT_STREAMS = 10**6
"""The first number of a random stream that no training uses."""


class Actors:
    """The `Policies` of a learner: its members' actors. `alone` is a learner of one such member."""

    def __init__(self, spec: LearnerSpec, task: Environment, backend: Backend) -> None:
        self.task, self.alone = task, backend.learner(spec.alone(), task)
        self.alone.counter = StepCounter()  # the held-out score is no part of a run's task steps
        self._layouts = (
            {"critic": spec.critic, "actor": spec.actor} if spec.critic.size else {"actor": spec.actor}
        )

    def returns(self, learner: Learner, states: Doubles) -> Doubles:
        returns = usable_returns(self.task, evaluate(learner, self.task, states))
        return np.where(np.isfinite(learner.weights("critic")).all(axis=1, keepdims=True), returns, np.nan)

    def member(self, learner: Learner, number: int) -> Arrays:
        networks = {name: learner.weights(name, number) for name in self._layouts}
        return {"member": np.array(number), **networks, "visited": learner.visited(number, VISITED)}

    def mean_return(self, member: Arrays, states: Doubles) -> float:
        self.alone.reset(member["actor"])
        return usable_returns(self.task, evaluate(self.alone, self.task, states)).mean(axis=1).item()

    def exported(self, member: Arrays) -> Arrays:
        """An actor that has stored nothing runs a few episodes, to show where it goes."""
        networks, visited = self.networks(member), self.task.info.unscaled(member["visited"])
        if not len(visited):
            policy = ActorPolicy(self.task.info, self._layouts["actor"], networks["actor"].astype(np.float64))
            states = held_out_states(self.task, 5)
            groups = states[:, None] if self.task.simulated else [states]
            envs = (self.task.reset(group) for group in groups)
            steps = (step for env in envs for step in rollout(self.task.info, env, policy.act_in))
            visited = np.concatenate([step.observations[step.active] for step in steps])
            visited = visited[np.linspace(0, len(visited) - 1, min(VISITED, len(visited))).astype(int)]
        return networks | {"visited": visited}

    def networks(self, member: Arrays) -> Arrays:
        """A member's networks as they are saved, which take and give the task's own units."""
        info, layouts, td = self.task.info, self._layouts, self.alone.spec.td
        saved = {
            name: layouts[name].folded(member[name], info.input_shift, info.input_scale) for name in layouts
        }
        if "critic" in saved:
            saved["critic"] = in_task_units(layouts["critic"], saved["critic"], info, td)
        return saved


def actor_evaluator(
    spec: LearnerSpec,
    task: Environment,
    backend: Backend,
    seed: int,
    episodes: int,
    held_out: bool = True,
    fitness: str = "final",
) -> Evaluator[Learner]:
    policies, states = Actors(spec, task, backend), fitness_states(task, seed, episodes)
    return Evaluator(policies, states, held_out=held_out, fitness=fitness_function(fitness))


def fitness_states(task: Environment, seed: int, episodes: int) -> Doubles:
    return random_states(task, episodes, generator(seed, Purpose.FITNESS_STATES))


def snapshot(evaluator: Evaluator[Learner]) -> Arrays:
    return _actors_of(evaluator).networks(evaluator.best)


def taught_afresh(
    evaluator: Evaluator[Learner], settings: FittingSettings, rate: float, episodes: int
) -> Champion | None:
    """The champion on a family, whose held-out score is that of new actors on other members of the family."""
    champion, learner, returns = evaluator.champion(final=False), _actors_of(evaluator).alone, []
    for number, (task, states) in enumerate(held_out_draws(evaluator.policies.task) if champion else []):
        actor = learner.spec.actor.draw(generator(settings.seed, Purpose.HELD_OUT_ACTORS, number), 1)
        learner.reset(actor, evaluator.best["critic"], rate)
        train(
            learner,
            task,
            [random_stream(settings, learner.spec, number=HELD_OUT_STREAMS + number)],
            range(episodes),
        )
        returns.append(evaluate(learner, task, states)[0])
    return champion and replace(champion, held_out=float(np.concatenate(returns).mean()))


def _actors_of(evaluator: Evaluator[Learner]) -> Actors:
    assert isinstance(evaluator.policies, Actors)
    return evaluator.policies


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
