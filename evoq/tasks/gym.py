"""Any Gymnasium task, named as `Id`, `module:Id` or `Id(argument=value, ...)`."""

import ast
import math
import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from evoq.arrays import Doubles, Floats, Mask
from evoq.config.plugins import import_own, their_errors, their_failure
from evoq.config.task_names import TASKS, arguments_of, identity_of
from evoq.errors import Mistake, brief, first_line, unknown
from evoq.tasks.base import FLOAT32_MAX, MOST_ACTIONS, MOST_OBSERVATIONS, Environment, StepResult, TaskInfo

DEFAULT_HORIZON = 1000

Env = gymnasium.Env[Any, Any]


class GymEnvironment(Environment):
    """Each episode has an environment of its own, reset with a seed, so no row spans two episodes."""

    uniforms = 1

    def __init__(self, name: str) -> None:
        identity, self._arguments = identity_of(name), arguments_of(name)
        module, _, self._id = identity.rpartition(":")
        if module:
            import_own(module)
        env, self.notice = self._make_first(name), None
        horizon = env.spec.max_episode_steps if env.spec else None
        if horizon is None:
            cure = f"{identity}(max_episode_steps=N) sets one"
            self.notice = f"{identity} has no time limit, so episodes end at step {DEFAULT_HORIZON}; {cure}"
        elif isinstance(horizon, bool) or horizon >= 2**63:
            raise Mistake(f"max_episode_steps cannot be {brief(horizon)}: give a number of steps")
        self.info = _describe(name, env, horizon or DEFAULT_HORIZON)
        self._envs = [env]

    def initial_states(self, uniform: Doubles) -> Doubles:
        return np.floor(uniform * 2**31)

    def reset(self, states: Doubles) -> "GymVectorEnv":
        """It takes over the environments of any episodes begun before."""
        with their_errors(self.info.name):
            self._envs += [self._make() for _ in range(len(states) - len(self._envs))]
            return GymVectorEnv(self.info, self._envs[: len(states)], states[:, 0])

    def _make(self) -> Env:
        with warnings.catch_warnings(action="ignore"):  # such as that a newer version of the task exists
            return gymnasium.make(self._id, disable_env_checker=True, **self._arguments)

    def _make_first(self, name: str) -> Env:
        try:
            return self._make()
        except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound):
            cure = f"choose {', '.join(TASKS)}, a Gymnasium id, or module:Id for your own"
            typed = name.partition("(")[0].strip()
            raise unknown(
                "task", typed if self._id in TASKS else self._id, [*TASKS, *gymnasium.registry], cure
            ) from None
        except Exception as error:
            raise Mistake(
                f"cannot make {name}: {first_line(error).partition(' was raised from')[0]}"
            ) from error


class GymVectorEnv:
    """An episode that meets a number that is not finite ends there, with such a reward."""

    def __init__(self, info: TaskInfo, envs: list[Env], seeds: Doubles) -> None:
        self._info, self._envs, self._steps = info, envs, 0
        self._space, self._action_space = envs[0].observation_space, envs[0].action_space
        self._is_flat = isinstance(self._space, spaces.Box) and len(self._space.shape) == 1
        # A task may hand back the same array each time, so each is copied before the next call.
        self.observations = np.empty((len(envs), info.observations), np.float32)
        for n, (env, seed) in enumerate(zip(envs, seeds.tolist(), strict=True)):
            self.observations[n] = self._flat(env.reset(seed=int(seed))[0])
        self._checksum = self.observations.sum(dtype=float)

    def step(self, actions: Floats, active: Mask) -> StepResult:
        # One sum finds a NaN or an infinity more quickly than a test of each row, and NEAT has a single row.
        if not math.isfinite(actions.sum() + self._checksum):
            active = active & np.isfinite(actions).all(axis=1) & np.isfinite(self.observations).all(axis=1)
            actions = np.nan_to_num(actions)
        observations, chosen = self.observations.copy(), self._in_own_terms(actions)
        rewards, terminated, truncated = [math.nan] * len(active), [True] * len(active), [False] * len(active)
        self._steps += 1
        try:
            for n in active.nonzero()[0].tolist():
                seen, reward, ended, cut, _ = self._envs[n].step(chosen[n])
                observations[n] = self._flat(seen)
                rewards[n] = reward.item() if isinstance(reward, np.ndarray) else float(reward)
                terminated[n] = bool(ended) or not math.isfinite(rewards[n])
                truncated[n] = bool(cut) or self._steps >= self._info.horizon
        except (Exception, SystemExit) as error:
            raise their_failure(self._info.name, error) from error
        self.observations, self._checksum = observations, observations.sum(dtype=float)
        result = StepResult(observations, np.array(rewards), np.array(terminated), np.array(truncated))
        if not math.isfinite(self._checksum):
            broken = ~np.isfinite(observations).all(axis=1)
            result.rewards[broken], result.terminated[broken] = np.nan, True
        return result

    def _flat(self, observation: Any) -> Any:
        return observation if self._is_flat else spaces.flatten(self._space, observation)

    def _in_own_terms(self, actions: Floats) -> Any:
        space = self._action_space
        if isinstance(space, spaces.Discrete):
            return [int(choice) + int(space.start) for (choice,) in actions.tolist()]
        assert isinstance(space, spaces.Box)
        scaled = self._info.scale(actions).astype(space.dtype).reshape(len(actions), *space.shape)
        return np.minimum(np.maximum(scaled, space.low), space.high)  # rounding could overstep a bound


def _describe(name: str, env: Env, horizon: int) -> TaskInfo:
    seen, acted = env.observation_space, env.action_space
    if not seen.is_np_flattenable or not 0 < spaces.flatdim(seen) <= MOST_OBSERVATIONS:
        raise Mistake(
            f"{name} observes {_brief(seen)}: evoq takes a fixed list of up to {MOST_OBSERVATIONS} numbers"
        )
    flat = spaces.flatten_space(seen)
    assert isinstance(flat, spaces.Box)
    # JSON has no infinity, so a missing bound is float32's largest number.
    low, high = (
        np.clip(bound.astype(float), -FLOAT32_MAX, FLOAT32_MAX).tolist() for bound in (flat.low, flat.high)
    )
    observed = tuple(f"x{n}" for n in range(len(low))), tuple(low), tuple(high)
    if isinstance(acted, spaces.Discrete) and acted.n <= MOST_ACTIONS:
        return TaskInfo(name, *observed, (0.0,), (float(acted.n - 1),), horizon, n_actions=int(acted.n))
    continuous = isinstance(acted, spaces.Box) and acted.low.dtype.kind == "f"
    if not (isinstance(acted, spaces.Box) and continuous and 0 < acted.low.size <= MOST_ACTIONS):
        raise Mistake(
            f"{name} acts in {_brief(acted)}: evoq takes a float Box or a Discrete, of up to {MOST_ACTIONS}"
        )
    if not (np.abs([acted.low, acted.high]) < FLOAT32_MAX).all():
        raise Mistake(f"{name} has unbounded actions: give its action space finite bounds")
    return TaskInfo(
        name, *observed, tuple(acted.low.ravel().tolist()), tuple(acted.high.ravel().tolist()), horizon
    )


def _brief(space: spaces.Space[Any]) -> str:
    return f"a {type(space).__name__}" + (
        f" of {space.dtype} with shape {space.shape}" if space.shape else ""
    )
