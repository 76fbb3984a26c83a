"""From settings to the pieces that every actor-critic method uses."""

from collections.abc import Iterator

from evoq.config.actor_critic import ActorCriticSettings, FittingSettings
from evoq.config.base import Settings
from evoq.errors import Mistake
from evoq.learning.draws import Noise, Stream
from evoq.learning.plan import Bellman, Plan
from evoq.networks.layout import Layout
from evoq.tasks.base import Task, TaskInfo

STRETCH_STEPS = 2000
STRETCH_WORK = 1e9
"""Weights times updates: a few seconds of one core."""


def require_continuous(settings: Settings, task: Task) -> TaskInfo:
    if task.info.choices:
        cure = "use neat, neatq or qlearning"
        raise Mistake(
            f"{settings.method} needs continuous actions, and {task.info.name} has discrete ones: {cure}"
        )
    return task.info


def plan_for(settings: ActorCriticSettings, task: Task, bellman: Bellman | None = None) -> Plan:
    info = require_continuous(settings, task)
    return Plan(
        members=settings.population,
        actor=Layout.actor(info.observations, settings.actor, info.actions),
        critic=Layout.critic(info.observations, settings.critic, info.actions),
        batch=settings.batch,
        capacity=settings.replay,
        warmup=settings.warmup,
        bellman=bellman,
    )


def stream_for(settings: FittingSettings, plan: Plan, generation: int = 0, number: int = 0) -> Stream:
    noise = Noise.ornstein_uhlenbeck(settings.noise_theta, settings.noise_sigma, settings.noise_dt)
    return Stream(plan, noise, settings.seed, generation, number)


def stretches(episodes: int, plan: Plan, task: Task) -> Iterator[range]:
    """A lifetime in parts, each long enough to keep a member in cache and short enough to show progress."""
    steps = min(STRETCH_STEPS, STRETCH_WORK / (plan.members * plan.actor.size)) if task.physics else 1
    length = max(1, int(steps / task.info.horizon))
    return (range(first, min(first + length, episodes)) for first in range(0, episodes, length))
