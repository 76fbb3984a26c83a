"""The swing-up pendulum, equal to Gymnasium's Pendulum-v1."""

from typing import Any

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.tasks.base import Dynamics, Environment, StepResult, TaskInfo

xp: Any = np
Values = tuple[Any, ...]


def observe(state: Values) -> Values:
    theta, omega = state
    return xp.cos(theta), xp.sin(theta), omega


def step(state: Values, action: Values, parameters: Values) -> tuple[Values, Any]:
    # Numbers are written out because a Triton kernel cannot read plain globals.
    theta, omega = state
    gravity, mass, length = parameters
    torque = 2.0 * action[0]
    upright = theta - 6.283185307179586 * xp.floor(theta * 0.15915494309189535 + 0.5)
    cost = upright * upright + 0.1 * omega * omega + 0.001 * torque * torque
    push = 1.5 * gravity / length * xp.sin(theta) + 3.0 / (mass * length * length) * torque
    omega = xp.minimum(xp.maximum(omega + 0.05 * push, -8.0), 8.0)
    return (theta + 0.05 * omega, omega), -cost


class PendulumEnv:
    """Episodes of the pendulum in NumPy. `state` is (θ [n], ω [n])."""

    def __init__(self, states: Doubles, parameters: Doubles) -> None:
        self.state: Values = tuple(states.T)
        self._parameters = tuple(parameters.T)
        self._steps = 0
        self.observations = self._observe()

    def _observe(self) -> Floats:
        return np.stack(observe(self.state), axis=-1).astype(np.float32)

    def step(self, actions: Floats, active: Mask) -> StepResult:
        self.state, rewards = step(self.state, tuple(actions.T.astype(np.float64)), self._parameters)
        self._steps += 1
        self.observations = self._observe()
        over = np.full_like(active, self._steps >= Pendulum.info.horizon)
        return StepResult(self.observations, rewards, np.zeros_like(active), over)


class Pendulum(Environment):
    info = TaskInfo(
        name="pendulum",
        observation_names=("cos θ", "sin θ", "ω"),
        observation_low=(-1.0, -1.0, -8.0),
        observation_high=(1.0, 1.0, 8.0),
        action_low=(-2.0,),
        action_high=(2.0,),
        horizon=200,
    )
    dynamics = Dynamics(states=2, observe=observe, step=step)
    parameters = (10.0, 1.0, 1.0)  # gravity, mass, length
    uniforms = 2

    def initial_states(self, uniform: Doubles) -> Doubles:
        return (2 * uniform - 1) * np.array([np.pi, 1.0])

    def reset(self, states: Doubles, parameters: Doubles) -> PendulumEnv:
        return PendulumEnv(states, parameters)
