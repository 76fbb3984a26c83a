"""Which actors a teaching run trains: under which critics, on which tasks and with which settings."""

from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from evoq.arrays import Arrays, group_of
from evoq.config.actor_critic import ActorCriticSettings, DdpgSettings, EqSettings, FittingSettings
from evoq.config.base import Settings
from evoq.config.derived import LARGE_ACTOR, TeachSettings
from evoq.errors import Mistake
from evoq.learning.spec import LearnerSpec, TDConfig
from evoq.methods.actors import require_continuous
from evoq.methods.curriculum import final_actor
from evoq.methods.ddpg import Ddpg
from evoq.methods.teach_inputs import own_settings, recorded_tasks
from evoq.networks.layout import Layout
from evoq.tasks.base import Environment, TaskInfo
from evoq.tasks.catalogue import open_task

FITTING = tuple(name for name in FittingSettings.model_fields if name not in Settings.model_fields)
"""The settings of how an actor is fitted to a critic."""


class Lifetime(NamedTuple):
    """How an actor learns. It stops at episode `limit`, however long the run is, unless that is 0.

    With no `td`, its critic stays fixed.
    """

    hidden: tuple[int, ...]
    fitting: FittingSettings
    limit: int = 0
    td: TDConfig | None = None
    critic_rate: float = 0.0

    def episodes(self, run_length: float) -> float:
        return min(run_length, self.limit or run_length)


class GroupSpec(NamedTuple):
    """One lifetime, under those critics that share a layout. Members are their pupils in turn.

    `architecture` numbers the actors' widths, in the order of the run's records.
    """

    architecture: int
    lifetime: Lifetime
    critics: list[int]
    learner: LearnerSpec


def group_specs(settings: TeachSettings, task: Environment, inputs: Arrays) -> list[GroupSpec]:
    """`inputs` has each critic's weights as critic.N and its widths as hidden.N."""
    info, hidden = require_continuous(settings, task), group_of("hidden", inputs)
    if not hidden:
        raise Mistake("this run has no critics to teach with: start one with `evoq teach RUN...`")
    owns = own_settings(inputs) if settings.as_evolved else [None] * len(hidden)
    longest = max(own["episodes"] for own in owns if own) if all(owns) else 0
    usual = [_usual_lifetime(settings, task, widths) for widths in settings.actors]
    sharing: dict[tuple[Lifetime, Layout], list[int]] = {}
    for n, own in enumerate(owns):
        critic = Layout.critic(info.observations, hidden[str(n)].tolist(), info.actions)
        for lifetime in [_own_lifetime(settings, own, task, longest)] if own else usual:
            sharing.setdefault((lifetime, critic), []).append(n)
    architectures, specs = list(dict.fromkeys(lifetime.hidden for lifetime, _ in sharing)), []
    for (lifetime, critic), critics in sharing.items():
        actor, fitting = Layout.actor(info.observations, lifetime.hidden, info.actions), lifetime.fitting
        members = len(critics) * settings.pupils
        learner = LearnerSpec(members, actor, critic, fitting.batch, fitting.replay, fitting.warmup)
        architecture = architectures.index(lifetime.hidden)
        specs.append(GroupSpec(architecture, lifetime, critics, replace(learner, td=lifetime.td)))
    return sorted(specs, key=lambda spec: spec.architecture)


def _usual_lifetime(settings: TeachSettings, task: Environment, widths: tuple[int, ...]) -> Lifetime:
    is_large = Layout.actor(task.info.observations, widths, task.info.actions).size > LARGE_ACTOR
    return Lifetime(widths, settings, settings.large_episodes if is_large else 0)


def _own_lifetime(
    settings: TeachSettings, own: ActorCriticSettings, task: Environment, longest: int
) -> Lifetime:
    """The longest lifetimes last as long as the run, so that it can be lengthened."""
    values = own.model_dump(include=set(FITTING))
    values |= {"actor_rate": final_actor(own).rate} if isinstance(own, EqSettings) else {}
    limit = 0 if own["episodes"] == longest else own["episodes"]
    lifetime = Lifetime(own.actor, settings.model_copy(update=values), limit)
    if isinstance(own, DdpgSettings):
        return lifetime._replace(td=Ddpg.spec(own, task).td, critic_rate=own.critic_rate)
    return lifetime


def open_other_tasks(settings: TeachSettings, first: Environment, inputs: Arrays) -> list[Environment]:
    """Each has the scaling and the time limit that the inputs record, or else is measured."""
    recorded, tasks = recorded_tasks(inputs), [open_task(name) for name in settings.other_tasks]
    for task in tasks:
        name, info = task.info.name, task.info
        require_sizes(first.info.name, first.info, info)
        with closing(task):
            task.adopt(recorded.get(name, info), settings.scaling)
            if name not in recorded:
                task.measure()
        if name in recorded and _spaces(task.info) != _spaces(recorded[name]):
            raise Mistake(f"{name} has changed its bounds or time limit since the run began: start a new one")
    return tasks


def require_sizes(subject: str, own: TaskInfo, other: TaskInfo) -> None:
    if _sizes(own) != _sizes(other):
        problem = f"{subject} has {_sizes(own)}, but {other.name} has {_sizes(other)}"
        raise Mistake(f"{problem}: choose a task of the same sizes")


def _sizes(info: TaskInfo) -> str:
    actions = "discrete actions" if info.n_actions else f"{info.actions} action{'s' * (info.actions != 1)}"
    return f"{info.observations} observation{'s' * (info.observations != 1)} and {actions}"


def _spaces(info: TaskInfo) -> tuple[object, ...]:
    return info.observation_low, info.observation_high, info.action_low, info.action_high, info.horizon
