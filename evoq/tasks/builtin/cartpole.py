import math
from typing import Any

from evoq import xp
from evoq.scene import Shape, box, line, rod, toward
from evoq.task import Numbers, Task

TRACK, TILT, DT = 2.4, math.radians(12), 0.02


class CartPole(Task):
    """Balance a pole by pushing its cart left or right. It equals Gymnasium's CartPole-v1."""

    observations = {
        "x": (-2 * TRACK, 2 * TRACK),
        "speed": (-math.inf, math.inf),
        "θ": (-2 * TILT, 2 * TILT),
        "ω": (-math.inf, math.inf),
    }
    actions = ("left", "right")
    parameters = {"g": 9.8, "half_pole": 0.5, "pole_mass": 0.1, "cart_mass": 1.0, "force": 10.0}
    horizon = 500
    uniforms = 4
    render_fps = 1 / DT

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        return [0.1 * each - 0.05 for each in u]

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        x, speed, theta, omega = state
        sin, cos, mass = xp.sin(theta), xp.cos(theta), p.cart_mass + p.pole_mass
        push = (p.force * (2 * action[0] - 1) + p.pole_mass * p.half_pole * omega**2 * sin) / mass
        turning = (p.g * sin - cos * push) / (p.half_pole * (4 / 3 - p.pole_mass * cos**2 / mass))
        acceleration = push - p.pole_mass * p.half_pole * turning * cos / mass
        x, theta = x + DT * speed, theta + DT * omega
        fallen = (xp.abs(x) > TRACK) | (xp.abs(theta) > TILT)
        return (x, speed + DT * acceleration, theta, omega + DT * turning), 1.0, fallen

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> list[Shape]:
        x, _, theta, _ = state
        push = 2 * action[0] - 1
        return [
            line((-TRACK, 0.3), (-TRACK, -0.15), (TRACK, -0.15), (TRACK, 0.3)),
            line((x - 0.25 * push, 0.0), (x - 0.55 * push, 0.0), colour="crimson"),
            box((x, 0.0), 0.5, 0.25),
            rod((x, 0.0), toward((x, 0.0), xp.pi / 2 - theta, 2 * p.half_pole), 0.07),
        ]
