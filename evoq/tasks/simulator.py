"""The one instance of a Gymnasium task in a worker process, and how its episodes are kept apart."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Pipe
from operator import call
from typing import Any, Literal, cast

import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from evoq.arrays import Doubles, Floats
from evoq.config.plugins import their_errors, their_failure
from evoq.config.task_names import arguments_of, identity_of
from evoq.errors import Mistake, brief
from evoq.tasks import processes
from evoq.tasks.base import FLOAT32_MAX, TaskInfo
from evoq.tasks.history import Watch
from evoq.tasks.recipe import Recipe, seed_globals, without_statistics
from evoq.tasks.spaces import Env, action_space_of, decoder, describe, flattener

DEFAULT_HORIZON = 1000
FLOAT32_MAX_SQUARED = FLOAT32_MAX**2
FEW = 20
"""Up to so many observations, plain Python scales them more quickly than NumPy."""


@dataclass(frozen=True)
class Isolation:
    """What each episode gets anew. A change to one of the `constants` brings a new instance too."""

    renewed: Literal["reset", "instance", "process"] = "reset"
    constants: frozenset[str] = frozenset()


class Instance:
    """The task as it is made. If `scaled`, evoq's scaling stands in for the wrappers that are `removed`."""

    def __init__(self, recipe: Recipe, scaled: bool) -> None:
        self.recipe, self._scaled, self.removed = recipe, scaled, list[str]()
        self._call = identity_of(recipe.name).rpartition(":")[2], arguments_of(recipe.name)
        recipe.register()
        self._made: Env | None = None

    def renew(self) -> Env:
        self.close()
        self._made = env = self.recipe.make(*self._call)
        if self._scaled:
            env, self.removed = without_statistics(env)
        return env

    def describe(self) -> tuple[TaskInfo, bool]:
        """Also whether the task has a time limit."""
        env = self.renew()
        horizon = env.spec.max_episode_steps if env.spec else None
        if horizon is not None and (isinstance(horizon, bool) or horizon >= 2**63):
            raise Mistake(f"max_episode_steps cannot be {brief(horizon)}: give a number of steps")
        return describe(self.recipe.name, env, horizon or DEFAULT_HORIZON), horizon is not None

    def close(self) -> None:
        made, self._made = self._made, None
        if made is not None:
            with their_errors(self.recipe.name):
                made.close()


class Simulator:
    """Plays one episode at a time, and writes the networks' `inputs` in place.

    An episode that meets a number that is not finite terminates there, with a reward of NaN.
    """

    def __init__(self, recipe: Recipe, scaled: bool, info: TaskInfo, isolation: Isolation) -> None:
        self.info, self.isolation, self.instance = info, isolation, Instance(recipe, scaled)
        self.write_to(np.zeros(info.observations, np.float32))
        self.memory: dict[Any, Any] = {}
        """What learners keep in this process between requests."""
        self._shift = np.array(info.input_shift or np.zeros(info.observations))
        self._scale = np.array(info.input_scale or np.ones(info.observations))
        self._few = list(enumerate(zip(self._shift.tolist(), self._scale.tolist(), strict=True)))
        self._few, self._raw = self._few if info.observations <= FEW else [], np.zeros(info.observations)
        self._progress, self._steps_left, self._finite = processes.progress, 0, True
        self.env = cast(Any, None)
        self.renew()
        self._flat = flattener(self.env.observation_space)
        self._decode = decoder(self.env.action_space if self._forked else action_space_of(self.env), info)

    def write_to(self, inputs: Floats) -> None:
        self.inputs = inputs
        self._inputs: Any = inputs.data

    @property
    def seen(self) -> Doubles:
        """The raw observation."""
        return self._raw.astype(float)

    @property
    def _forked(self) -> bool:
        return self.isolation.renewed == "process"

    def renew(self) -> None:
        self.close()
        self.env = ForkedEnv(self.instance) if self._forked else self.instance.renew()
        self._watch = Watch(self.env, self.isolation.constants) if self.isolation.constants else None
        self._used, self._step = False, _bare(self.env).step

    def close(self) -> None:
        env, self.env = self.env, None
        (env if isinstance(env, ForkedEnv) else self.instance).close()

    def reset(self, seed: int) -> None:
        self._progress[0] += 1
        if self._watch and self._watch.changed():
            self.close()
            self._watch.undo()
            self.renew()
        elif self._used and self.isolation.renewed != "reset":
            self.renew()
        self._used, self._steps_left = True, self.info.horizon
        with their_errors(self.info.name):
            self._observe((self.env.reset(seed) if self._forked else _reset(self.env, seed))[0])

    def step(self, action: list[float]) -> tuple[float, bool, bool]:
        """The reward, and whether the episode is terminated or truncated. Actions are a network's."""
        if not (self._finite and math.isfinite(sum(action))):
            return math.nan, True, False
        self._progress[0] += 1
        self._steps_left -= 1
        try:
            observation, reward, terminated, truncated, _ = self._step(self._decode(action))
            self._observe(observation)
            reward = reward.item() if isinstance(reward, np.ndarray) else float(reward)
            if not (self._finite and math.isfinite(reward)):
                return math.nan, True, False
            return reward, bool(terminated), bool(truncated) or self._steps_left <= 0
        except (Exception, SystemExit) as error:
            raise their_failure(self.info.name, error) from error

    def _observe(self, observation: Any) -> None:
        """Scaling comes before the cast to float32, which would lose small changes to a large value."""
        self._raw = raw = self._flat(observation).ravel()
        if raw.size != len(self._inputs):
            raise ValueError(f"an observation has {raw.size} numbers, and its space {len(self._inputs)}")
        if self._few:
            values, inputs, total = raw.tolist(), self._inputs, 0.0
            for n, (shift, scale) in self._few:
                inputs[n] = value = (values[n] - shift) / scale
                total += value * value
        else:
            self.inputs[:] = scaled = (raw - self._shift) / self._scale
            total = scaled.dot(scaled)
        self._finite = total < FLOAT32_MAX_SQUARED


def _bare(env: Any) -> Any:
    """Without the outer wrappers that count steps and demand a reset, as a `Simulator` sees to both."""
    for kind in (TimeLimit, OrderEnforcing):
        env = env.env if type(env) is kind else env
    return env


def _reset(env: Env, seed: int) -> Any:
    seed_globals(seed)
    return env.reset(seed=seed)


class ForkedEnv:
    """An instance in a fork of this process, so that nothing that it changes outlives it."""

    def __init__(self, instance: Instance) -> None:
        self._name, (self._connection, theirs) = instance.recipe.name, Pipe()
        if (child := os.fork()) == 0:
            self._connection.close()
            processes.progress = [0]
            processes.run_and_exit(processes.answer_requests, theirs, partial(_Remote, instance))
        self._child: int | None = child
        theirs.close()
        self._ask(call)
        self.observation_space, self.action_space = self._ask(_Remote.spaces)

    def reset(self, seed: int) -> Any:
        return self._ask(_Remote.reset, seed)

    def step(self, action: Any) -> Any:
        return self._ask(_Remote.step, action)

    def close(self) -> int:
        """The exit status of its process."""
        child, self._child = self._child, None
        self._connection.close()
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) if child else 0

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            self._connection.send((function, arguments, 0))
            return self._connection.recv().value()
        except (EOFError, ConnectionError):
            raise processes.crashed(self._name, self.close()) from None


class _Remote:
    """What a `ForkedEnv` calls in its process. The `info` of a step stays there."""

    def __init__(self, instance: Instance) -> None:
        self._name, self._env, self.close = instance.recipe.name, instance.renew(), instance.close

    def spaces(self) -> tuple[Any, Any]:
        return self._env.observation_space, action_space_of(self._env)

    def reset(self, seed: int) -> Any:
        with their_errors(self._name):
            return _reset(self._env, seed)[0], None

    def step(self, action: Any) -> Any:
        with their_errors(self._name):
            return *self._env.step(action)[:4], None


def preload() -> None:
    """To call this, the server imports this module and Gymnasium, so that its workers need not."""
