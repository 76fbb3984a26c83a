"""A `Task` as a Gymnasium environment, so that other libraries can train on it.

Importing this module registers each built-in one as evoq/NAME-v0, such as evoq/cartpole-swingup-v0.
"""

from pkgutil import resolve_name
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from evoq.arrays import Floats
from evoq.config.task_names import TASKS, arguments_of, canonical_task, class_of
from evoq.errors import Mistake
from evoq.task import Task
from evoq.tasks.base import FLOAT32_MAX
from evoq.tasks.compiled import CompiledEnvironment


class TaskEnv(gymnasium.Env[Any, Any]):
    """It gives raw observations, and takes actions in the task's own units, clipped to their bounds."""

    def __init__(self, task: type[Task] | str, render_mode: None = None, **parameters: Any) -> None:
        kind = resolve_name(task) if isinstance(task, str) else task
        self._task = CompiledEnvironment(kind, kind.__name__, parameters, scaled=False)
        info = self._task.info
        self.observation_names = info.observation_names
        self.observation_space = _box(info.observation_low, info.observation_high)
        self.action_space = (
            spaces.Discrete(info.n_actions) if info.n_actions else _box(info.action_low, info.action_high)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._env = self._task.reset(
            self._task.initial_states(self.np_random.random((1, self._task.uniforms)))
        )
        return self._env.observations[0], {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        info, actions = self._task.info, np.asarray(action, np.float64).reshape(1, self._task.info.actions)
        if info.n_actions and actions.item() not in range(info.n_actions):
            raise Mistake(f"{info.name} has no action {action!r}: they run from 0 to {info.n_actions - 1}")
        if not info.n_actions:
            low, high = np.array(info.action_low), np.array(info.action_high)
            actions = np.clip((2 * actions - (low + high)) / (high - low), -1, 1)
        observations, rewards, terminated, truncated = self._env.step(actions, np.ones(1, bool))  # type: ignore[arg-type]
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}


def make_env(task: str | type[Task], parameters: dict[str, Any]) -> TaskEnv:
    if not isinstance(task, str):
        return TaskEnv(task, **parameters)
    name = canonical_task(task)
    kind = class_of(name)
    if not (kind and issubclass(kind, Task)):
        raise Mistake(f"{task} is not written as a Task: choose one of `evoq tasks` that has parameters")
    return TaskEnv(kind, **arguments_of(name) | parameters)


def _box(low: tuple[float, ...], high: tuple[float, ...]) -> spaces.Box:
    bounds = np.array([low, high])
    return spaces.Box(
        *np.where(np.abs(bounds) < FLOAT32_MAX, bounds, np.copysign(np.inf, bounds)).astype(np.float32)
    )


for _name, _task in TASKS.items():
    if issubclass(_kind := resolve_name(_task.place), Task):
        gymnasium.register(
            f"evoq/{_name}-v0",
            f"{__name__}:TaskEnv",
            max_episode_steps=_kind.horizon,
            kwargs={"task": _task.place},
        )
