"""Any Gymnasium task, named as `Id`, `module:Id` or `Id(argument=value, ...)`, in worker processes."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.config.task_names import identity_of
from evoq.errors import Failure
from evoq.tasks import probing
from evoq.tasks.base import Environment, StepResult, TaskInfo
from evoq.tasks.pool import Pool
from evoq.tasks.recipe import Recipe
from evoq.tasks.scaling import scaled_to
from evoq.tasks.simulator import DEFAULT_HORIZON, Instance, Isolation, Simulator

SIDE_BY_SIDE = 32
"""The most episodes, each in its own process, that are stepped together for a GPU or the reference."""


class GymEnvironment(Environment):
    """This process never makes an instance. Each worker of the `pool` holds a `Simulator`."""

    uniforms, simulated = 1, True

    def __init__(self, name: str) -> None:
        self._recipe, self.pool, self._scaled = Recipe.of(name), Pool(name), False
        self._isolation: Isolation | None = None
        self._warn: Callable[[str], None] = lambda line: None
        self._notices: dict[str, str] = {}
        self.info, self._limited = self._once(partial(Instance, self._recipe, False), Instance.describe)
        self._set_horizon(self.info.horizon)

    @property
    def notice(self) -> str | None:  # type: ignore[override]
        return ". ".join(self._notices.values()) or None

    def attach(self, on_tick: Callable[[], None]) -> None:
        self.pool.on_tick = on_tick

    def report_to(self, log: Callable[[str], None], warn: Callable[[str], None]) -> None:
        self.pool.output.log, self._warn = log, cache(warn)

    def warn(self, line: str) -> None:
        self._warn(line)

    def adopt(self, recorded: TaskInfo, scaled: bool) -> None:
        self.close()
        self._scaled, self._isolation = scaled, None
        scaling = {name: getattr(recorded, name) for name in ("input_shift", "input_scale", "rewards")}
        self.info = replace(self.info, **scaling)
        if recorded.n_actions == self.info.n_actions > 0 and recorded.action_low == (0,):  # as in format 1
            self.info = replace(self.info, action_low=recorded.action_low, action_high=recorded.action_high)
        if not self._limited:
            self._set_horizon(recorded.horizon)

    def measure(self) -> None:
        self.info, isolation = (
            replace(self.info, input_shift=(), input_scale=(), rewards=None),
            self.isolation,
        )
        if not self._limited:
            unlimited = partial(
                Simulator, self._recipe, self._scaled, replace(self.info, horizon=2**62), isolation
            )
            find = partial(probing.find_horizon, longest=probing.LONGEST_EPISODE)
            self._set_horizon(self._once(unlimited, find) or DEFAULT_HORIZON)
        if self._scaled:
            self.info = scaled_to(self.info, self._once(self._maker(isolation), probing.sample))

    def close(self) -> None:
        self.pool.close()

    @property
    def isolation(self) -> Isolation:
        """It is found when it is first needed."""
        if self._isolation is None:
            name = identity_of(self.info.name)
            isolation, digest, removed = self._once(self._maker(Isolation()), _probe)
            if removed:
                self._notices["removed"] = f"evoq's own scaling stands in for {', '.join(removed)}"
            if isolation.renewed == "process":
                notice = "keeps history in its process, so each episode gets a new one, which is slower"
                if self._once(self._maker(Isolation()), probing.first_digest) != digest:
                    isolation = Isolation("instance")
                    notice = "has randomness that reset(seed) does not decide, so its runs will not repeat"
                self._notices["isolation"] = f"{name} {notice}"
            self._isolation = isolation
        return self._isolation

    def open(self, count: int) -> int:
        """Start up to `count` workers, and say how many there are."""
        return self.pool.grow(count, self._maker(self.isolation))

    def initial_states(self, uniform: Doubles) -> Doubles:
        return np.floor(uniform * 2**31)

    def side_by_side(self, episodes: int) -> int:
        return self.open(min(episodes, SIDE_BY_SIDE))

    def reset(self, states: Doubles) -> "GymVectorEnv":
        """It takes over the workers of any episodes begun before. `in_waves` takes any number of states."""
        if (count := self.open(len(states))) < len(states):
            raise Failure(f"only {count} of {self.info.name} can be open at once, and not {len(states)}")
        return GymVectorEnv(self.pool, states[:, 0])

    def _maker(self, isolation: Isolation) -> Callable[[], Simulator]:
        return partial(Simulator, self._recipe, self._scaled, self.info, isolation)

    def _once(self, make: Callable[[], Any], function: Callable[..., Any]) -> Any:
        """function(make()), in a process of its own."""
        self.close()
        with closing(self.pool):
            self.pool.grow(1, make)
            return self.pool.call(function, {0: ()})[0]

    def _set_horizon(self, horizon: int) -> None:
        self.info, identity = replace(self.info, horizon=horizon), identity_of(self.info.name)
        if not self._limited:
            cure = f"{identity}(max_episode_steps=N) sets one"
            self._notices["horizon"] = (
                f"{identity} has no time limit, so episodes end by step {horizon}; {cure}"
            )


class GymVectorEnv:
    """Episode n is played by worker n."""

    def __init__(self, pool: Pool, seeds: Doubles) -> None:
        self._pool = pool
        self.observations = np.array(pool.call(_reset, {n: (int(seed),) for n, seed in enumerate(seeds)}))

    def step(self, actions: Floats, active: Mask) -> StepResult:
        calls = {n: (actions[n].tolist(),) for n in active.nonzero()[0].tolist()}
        result = StepResult(self.observations.copy(), np.zeros(len(active)), ~active, np.zeros_like(active))
        for n, row in zip(calls, self._pool.call(_step, calls), strict=True):
            result.observations[n], result.rewards[n], result.terminated[n], result.truncated[n] = row
        self.observations = result.observations
        return result


def _probe(simulator: Simulator) -> tuple[Isolation, str, list[str]]:
    return *probing.find_isolation(simulator), simulator.instance.removed


def _reset(simulator: Simulator, seed: int) -> Floats:
    simulator.reset(seed)
    return simulator.inputs.copy()


def _step(simulator: Simulator, action: list[float]) -> tuple[list[float], float, bool, bool]:
    outcome = simulator.step(action)
    return simulator.inputs.tolist(), *outcome
