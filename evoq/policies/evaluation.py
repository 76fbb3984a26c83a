"""A policy's returns on any task of its sizes, from that task's held-out initial states."""

from copy import copy
from dataclasses import replace
from numbers import Integral

import numpy as np

from evoq.arrays import Doubles
from evoq.config.task_names import arguments_of, canonical_task, class_of
from evoq.errors import Mistake, brief
from evoq.learning.rollout import rollout
from evoq.policies.policy import GraphPolicy, Policy
from evoq.task import Task
from evoq.tasks.base import HELD_OUT, Environment, TaskInfo, held_out_states
from evoq.tasks.catalogue import open_task
from evoq.tasks.compiled import CompiledEnvironment
from evoq.tasks.discrete import DiscreteEnvironment
from evoq.tasks.trace import trace

MOST_EPISODES = 1_000_000


class OpenTasks:
    """Opens each task once. It gives raw observations, since a policy does its own scaling."""

    def __init__(self) -> None:
        self._tasks: dict[object, Environment] = {}

    def fitting(self, run: str, own: TaskInfo, task: str | type[Task]) -> Environment:
        """Refuses a task whose sizes are not those of `own`, on which the run of this name was trained."""
        name = canonical_task(task)
        if not (isinstance(name, str) and name.strip()) or (
            isinstance(task, type) and not issubclass(task, Task)
        ):
            raise Mistake(
                f"the task must be a name such as 'pendulum(g=15)' or a Task class, not {brief(task)}"
            )
        kind, recorded = task if isinstance(task, type) else class_of(name), own if name == own.name else None
        if (key := (name, kind, None if kind else recorded)) not in self._tasks:
            self._tasks[key] = _open(name, kind, recorded)
        if _sizes(own) != _sizes(other := self._tasks[key].info):
            cure = "choose a task of the same sizes"
            raise Mistake(f"{run} has {_sizes(own)}, but {other.name} has {_sizes(other)}: {cure}")
        return self._tasks[key]


def _open(name: str, kind: type | None, recorded: TaskInfo | None) -> Environment:
    """A Gymnasium task that a run has `recorded` gets the wrappers and the time limit that it had then."""
    if kind and issubclass(kind, Task):
        return CompiledEnvironment(kind, name, arguments_of(name), scaled=False)
    task = open_task(name)
    unscaled = replace(recorded or task.info, input_shift=(), input_scale=())
    task.adopt(unscaled, scaled=recorded is None or bool(recorded.input_scale))
    return task


def _sizes(info: TaskInfo) -> str:
    kind, count = ("discrete", info.n_actions) if info.n_actions else ("continuous", info.actions)
    counted = (info.observations, "observation"), (count, f"{kind} action")
    return " and ".join(f"{number} {thing}{'' if number == 1 else 's'}" for number, thing in counted)


def require_episodes(count: int, what: str = "episodes") -> None:
    if isinstance(count, bool) or not (isinstance(count, Integral) and 1 <= count <= MOST_EPISODES):
        raise Mistake(f"{what} must be a whole number from 1 to {MOST_EPISODES:,}, not {brief(count)}")


def returns(policy: Policy, task: Environment, episodes: int = HELD_OUT) -> Doubles:
    """Each episode's return, with no exploration. A family is drawn from for each episode."""
    states = held_out_states(task, episodes)
    if task.simulated:
        from evoq.policies.simulated import simulated_returns

        return simulated_returns(policy, task, states)  # type: ignore[arg-type]
    if isinstance(policy, GraphPolicy) and (fused := _for_kernels(policy, task)):
        return _fused_returns(policy, fused, states)
    groups = (states[first : first + HELD_OUT] for first in range(0, episodes, HELD_OUT))
    return np.concatenate([_returns(policy, task, group) for group in groups])


def _returns(policy: Policy, task: Environment, states: Doubles) -> Doubles:
    totals = np.zeros(len(states))
    for step in rollout(task.info, task.reset(states), policy.act_in):
        totals += np.where(step.active, step.rewards, 0)
    return totals


def _for_kernels(policy: GraphPolicy, task: Environment) -> Environment | None:
    """The task with the graph's own scaling, if the kernels can run the two together."""
    if isinstance(task, CompiledEnvironment) and not policy.is_masked:
        scaled = copy(task)
        scaled.info = replace(
            task.info, input_shift=policy.task.input_shift, input_scale=policy.task.input_scale
        )
        scaled.dynamics = trace(task.kind, scaled.info)
        return scaled
    return task if isinstance(task, DiscreteEnvironment) and not policy.task.input_scale else None


def _fused_returns(policy: GraphPolicy, task: Environment, states: Doubles) -> Doubles:
    """In the kernel that scored the run. Any other rounding would change a choice now and then."""
    from evoq.evolution.selection import choose
    from evoq.learning.discrete.fused import FusedQLearner
    from evoq.learning.discrete.learner import EpisodeSchedule, QConfig

    learner, greedy = FusedQLearner(task, choose, lambda: None), QConfig(policy.value_scale)
    learner.load([policy.graph])
    schedules = (EpisodeSchedule.equal(1, state[None]) for state in states)
    return np.array([learner.run(schedule, greedy).totals[0] for schedule in schedules])
