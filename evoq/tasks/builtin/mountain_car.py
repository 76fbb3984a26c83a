from typing import Any

from evoq import xp
from evoq.scene import Shape
from evoq.task import Numbers, Task
from evoq.tasks.mountain_car import valley

LEFT, RIGHT, GOAL, FASTEST = -1.2, 0.6, 0.45, 0.07


class MountainCarContinuous(Task):
    """Rock a weak car out of a valley, with little effort. It equals Gymnasium's MountainCarContinuous-v0."""

    observations = {"position": (LEFT, RIGHT), "velocity": (-FASTEST, FASTEST)}
    actions = {"force": (-1.0, 1.0)}
    parameters = {"power": 0.0015, "gravity": 0.0025}
    horizon = 999
    uniforms = 1
    render_fps = 30

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        return -0.6 + 0.2 * u[0], 0.0

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        (position, velocity), (force,) = state, action
        velocity = xp.clip(velocity + p.power * force - p.gravity * xp.cos(3 * position), -FASTEST, FASTEST)
        position = xp.clip(position + velocity, LEFT, RIGHT)
        velocity = xp.where((position <= LEFT) & (velocity < 0), 0.0, velocity)
        arrived = (position >= GOAL) & (velocity >= 0)
        return (position, velocity), xp.where(arrived, 100.0, 0.0) - 0.1 * force**2, arrived

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> list[Shape]:
        return valley(state[0], GOAL)
