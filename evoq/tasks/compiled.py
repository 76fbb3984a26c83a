"""A `Task`, opened with its parameters, and its episodes in NumPy."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from types import ModuleType
from typing import Any, Self

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.task import Task
from evoq.tasks.base import Dynamics, Environment, StepResult, TaskInfo
from evoq.tasks.family import Family
from evoq.tasks.trace import describe, trace
from evoq.tracing import FUNCTIONS

NUMPY = ModuleType("xp")
vars(NUMPY).update(
    {name: getattr(np, name) for name in FUNCTIONS}, full=lambda number, like: np.full_like(like, number)
)


class CompiledEnvironment(Environment):
    """`given` parameters replace the usual ones. If `scaled`, finite bounds scale the networks' inputs."""

    dynamics: Dynamics

    def __init__(self, task: type[Task], name: str, given: Mapping[str, Any], scaled: bool = True) -> None:
        self.kind, info = task, describe(task, name)
        self.info = info.scaled_by_bounds() if scaled else info
        self.family = Family.of(name.partition("(")[0].strip(), task.parameters, given)
        self.dynamics = trace(task, self.info)
        self.uniforms = task.uniforms + 2 * bool(task.noises) + self.family.dimensions
        if not task.__module__.startswith("evoq."):
            self.code = f"{self.dynamics.digest} {task.parameters}"

    @np.errstate(all="ignore")
    def initial_states(self, uniform: Doubles) -> Doubles:
        own, drawn = np.split(uniform, [self.uniforms - self.family.dimensions], axis=1)
        inputs = (*own.T, *self.family.values(drawn).T) or (np.zeros(len(uniform)),)
        return np.stack(self.dynamics.functions(NUMPY)["reset"](inputs), axis=1)

    def reset(self, states: Doubles) -> "NumpyVectorEnv":
        return NumpyVectorEnv(self.info, self.dynamics, states)

    def draws(self, uniform: Doubles) -> list[Environment]:
        members: list[Environment] = []
        for values in self.family.cover(uniform).tolist():
            members.append(member := copy(self))
            member.family, member.uniforms = self.family.fixed(values), self.uniforms - self.family.dimensions
        return members

    def cut_to(self, horizon: int) -> Self:
        """The same task with another time limit."""
        other = copy(self)
        other.info = replace(self.info, horizon=horizon)
        return other


class NumpyVectorEnv:
    """`state` is a tuple of arrays [n]."""

    def __init__(self, info: TaskInfo, dynamics: Dynamics, states: Doubles) -> None:
        self._functions, self._steps_left = dynamics.functions(NUMPY), info.horizon
        self.state = tuple(states.T)
        self.observations = self._observe()

    @np.errstate(all="ignore")
    def _observe(self) -> Floats:
        return np.stack(self._functions["observe"](self.state), axis=-1).astype(np.float32)

    @np.errstate(all="ignore")
    def step(self, actions: Floats, active: Mask) -> StepResult:
        self.state, rewards, terminated = self._functions["step"](self.state, tuple(actions.T.astype(float)))
        self.observations, self._steps_left = self._observe(), self._steps_left - 1
        return StepResult(self.observations, rewards, terminated, ~terminated & (self._steps_left <= 0))
