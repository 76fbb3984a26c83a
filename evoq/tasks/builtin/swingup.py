from typing import Any

from evoq import xp
from evoq.scene import Shape, box, line, rod, toward
from evoq.task import Numbers, Task

TRACK, DT = 2.4, 0.04


def _normal_pair(u: Any, v: Any, sigma: float) -> tuple[Any, Any]:
    radius = sigma * xp.sqrt(-2 * xp.log(1 - u))
    return radius * xp.cos(2 * xp.pi * v), radius * xp.sin(2 * xp.pi * v)


class CartPoleSwingUp(Task):
    """Swing a hanging pole up, and balance it near the middle of the track. Leaving the track ends it."""

    observations = {
        "x": (-TRACK, TRACK),
        "speed": (-3.0, 3.0),
        "cos θ": (-1.0, 1.0),
        "sin θ": (-1.0, 1.0),
        "ω": (-6.0, 6.0),
    }
    actions = {"force": (-10.0, 10.0)}
    parameters = {"g": 9.82, "pole": 0.6, "pole_mass": 0.5, "cart_mass": 0.5, "friction": 0.1, "motor": 1.0}
    horizon = 150
    uniforms = 4
    render_fps = 1 / DT

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        (x, speed), (theta, omega) = _normal_pair(u[0], u[1], 0.2), _normal_pair(u[2], u[3], 0.2)
        return x, speed, xp.pi + theta, omega

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        x, speed, theta, omega = state
        sin, cos, force = xp.sin(theta), xp.cos(theta), p.motor * action[0]
        mass, centrifugal = p.cart_mass + p.pole_mass, p.pole_mass * p.pole * omega**2 * sin
        per_inertia = DT / (4 * mass - 3 * p.pole_mass * cos**2)
        speed += per_inertia * (
            3 * p.pole_mass * p.g * sin * cos - 2 * centrifugal + 4 * (force - p.friction * speed)
        )
        omega += (
            per_inertia
            / p.pole
            * (6 * mass * p.g * sin + (6 * (force - p.friction * speed) - 3 * centrifugal) * cos)
        )
        x, theta = x + DT * speed, theta + DT * omega
        off_track = xp.abs(x) > TRACK
        reward = (xp.cos(theta) + 1) / 2 * xp.cos(x * (xp.pi / 2 / TRACK))
        return (x, speed, theta, omega), xp.where(off_track, 0.0, reward), off_track

    @staticmethod
    def observe(state: Numbers, p: Any) -> Numbers:
        x, speed, theta, omega = state
        return x, speed, xp.cos(theta), xp.sin(theta), omega

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> list[Shape]:
        x, _, theta, _ = state
        return [
            line((-TRACK, 0.3), (-TRACK, -0.12), (TRACK, -0.12), (TRACK, 0.3)),
            line((x, 0.0), (x - 0.07 * action[0], 0.0), colour="crimson"),
            box((x, 0.0), 0.36, 0.2),
            rod((x, 0.0), toward((x, 0.0), xp.pi / 2 + theta, p.pole), 0.06),
        ]
