"""What stands in for a run's task in the start-up check. It is plain data, with none of the user's code."""

from dataclasses import replace

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.learning.spec import LearnerSpec
from evoq.tasks.base import Environment, StepResult, VectorEnv, random_states
from evoq.tasks.compiled import NumpyVectorEnv

STATES, SEARCH_STEPS = 64, 300


class ShortTask(Environment):
    """A task with a short time limit. If it has no dynamics it is never stepped, and episodes are made up."""

    uniforms = 1

    def __init__(self, task: Environment, spec: LearnerSpec) -> None:
        # The episodes are long enough for a delayed actor to learn, and too short for chaos.
        self.info = replace(task.info, horizon=2 + (spec.td.delay if spec.td else 1))
        self.dynamics, self.family = task.dynamics, task.family
        rng = np.random.default_rng(0)
        if task.dynamics is None:
            self._states = rng.uniform(-1, 1, (STATES, task.info.observations))
            return
        self._states = random_states(task, STATES, rng)
        if task.dynamics.terminates:
            self._move_near_the_end(self._states[::2], min(task.info.horizon, SEARCH_STEPS), rng)

    def _move_near_the_end(self, states: Doubles, steps: int, rng: np.random.Generator) -> None:
        """Replace each state by the last before its episode terminates under a random action, if it does."""
        assert self.dynamics
        env, active = NumpyVectorEnv(self.info, self.dynamics, states.copy()), np.ones(len(states), bool)
        actions = rng.uniform(-1, 1, (len(states), self.info.actions)).astype(np.float32)
        for _ in range(steps):
            before = np.stack(env.state, axis=1)
            ended = active & env.step(actions, active).terminated
            states[ended], active = before[ended], active & ~ended

    def initial_states(self, uniform: Doubles) -> Doubles:
        return self._states[(uniform[:, 0] * STATES).astype(int)]

    def reset(self, states: Doubles) -> VectorEnv:
        if self.dynamics:
            return NumpyVectorEnv(self.info, self.dynamics, states)
        return _MadeUpEnv(states, self.info.horizon)


class _MadeUpEnv:
    """Rewards follow the actions, and every third episode terminates on its second step."""

    def __init__(self, states: Doubles, horizon: int) -> None:
        self.observations, self._steps, self._horizon = states.astype(np.float32), 0, horizon

    def step(self, actions: Floats, active: Mask) -> StepResult:
        self.observations, self._steps = np.sin(3 * self.observations + 1), self._steps + 1
        terminated = (np.arange(len(active)) % 3 == 1) & (self._steps >= 2)
        truncated = np.full_like(active, self._steps >= self._horizon)
        return StepResult(self.observations, actions.mean(1, np.float64) - 5, terminated, truncated)
