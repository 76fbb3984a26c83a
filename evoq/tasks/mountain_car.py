"""The mountain car of Whiteson and Stone (2006), which may start at any position and velocity."""

import math

import numpy as np

from evoq.arrays import Doubles
from evoq.scene import Point, Shape, box, line, polygon, toward
from evoq.tasks.base import TaskInfo
from evoq.tasks.discrete import DiscreteDynamics, DiscreteEnvironment, Numbers

LEFT, GOAL, FASTEST = -1.2, 0.5, 0.07
BINS = 10
ACTIONS = ("left", "coast", "right")


def reset(state: Numbers, start: Numbers) -> None:
    state[0], state[1] = start[0], start[1]


def step(state: Numbers, action: int) -> tuple[float, bool]:
    velocity = state[1] + 0.001 * (action - 1) - 0.0025 * math.cos(3 * state[0])
    velocity = min(max(velocity, -FASTEST), FASTEST)
    position = min(state[0] + velocity, GOAL)
    if position <= LEFT:
        position, velocity = LEFT, 0.0
    state[0], state[1] = position, velocity
    return -1.0, position >= GOAL


def observe(state: Numbers, inputs: Numbers, values: Numbers, action_mask: Numbers) -> None:
    inputs[0] = min(int((state[0] - LEFT) * (BINS / (GOAL - LEFT))), BINS - 1)
    inputs[1] = min(int((state[1] + FASTEST) * (BINS / (2 * FASTEST))), BINS - 1) + BINS
    values[0] = values[1] = 1.0


def valley(position: float, goal: float) -> list[Shape]:
    """The road, the flag and the car."""

    def road(x: float) -> Point:
        return x, 0.3 * math.sin(3 * x)

    slope, (x, y) = math.atan(0.9 * math.cos(3 * position)), road(goal)
    return [
        line(*(road(LEFT + 0.05 * n) for n in range(37))),
        line((x, y), (x, y + 0.2), colour="seagreen"),
        polygon((x, y + 0.2), (x + 0.1, y + 0.16), (x, y + 0.12), colour="seagreen"),
        box(toward(road(position), slope + math.pi / 2, 0.045), 0.16, 0.07, slope),
    ]


class MountainCar(DiscreteEnvironment):
    info = TaskInfo(
        name="mountain-car",
        observation_names=tuple(f"{name} {n + 1}" for name in ("position", "velocity") for n in range(BINS)),
        observation_low=(0.0,) * 2 * BINS,
        observation_high=(1.0,) * 2 * BINS,
        action_low=(0.0,),
        action_high=(len(ACTIONS) - 1.0,),
        horizon=2500,
        n_actions=len(ACTIONS),
        action_names=ACTIONS,
    )
    transitions = DiscreteDynamics(size=2, number=float, nonzero=2, reset=reset, step=step, observe=observe)
    uniforms = 2

    def initial_states(self, uniform: Doubles) -> Doubles:
        return np.array([LEFT, -FASTEST]) + uniform * np.array([GOAL - LEFT, 2 * FASTEST])
