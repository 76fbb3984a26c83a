from typing import Any

from evoq import xp
from evoq.scene import Shape, circle, line, rod, toward
from evoq.task import Numbers, Task

DT, FASTEST_1, FASTEST_2 = 0.2, 4 * xp.pi, 9 * xp.pi


def _rates(state: Numbers, torque: Any, p: Any) -> Numbers:
    """Sutton and Barto's equations, for links of length 1 and inertia 1 with their mass at the middle."""
    theta1, theta2, omega1, omega2 = state
    cos, sin = p.m2 / 2 * xp.cos(theta2), p.m2 / 2 * xp.sin(theta2)
    d1, d2 = p.m1 / 4 + 1.25 * p.m2 + 2 * cos + 2, p.m2 / 4 + cos + 1
    phi2 = p.m2 / 2 * p.g * xp.sin(theta1 + theta2)
    phi1 = (p.m1 / 2 + p.m2) * p.g * xp.sin(theta1) + phi2 - sin * omega2 * (omega2 + 2 * omega1)
    alpha2 = (torque + d2 / d1 * phi1 - sin * omega1**2 - phi2) / (p.m2 / 4 + 1 - d2 * (d2 / d1))
    return omega1, omega2, -(d2 * alpha2 + phi1) / d1, alpha2


def _moved(state: Numbers, rates: Numbers, seconds: float) -> Numbers:
    return [entry + seconds * rate for entry, rate in zip(state, rates, strict=True)]


class Acrobot(Task):
    """Swing the tip of a two-link chain above a line, driving only the middle joint. It equals Acrobot-v1."""

    observations = {
        "cos θ1": (-1.0, 1.0),
        "sin θ1": (-1.0, 1.0),
        "cos θ2": (-1.0, 1.0),
        "sin θ2": (-1.0, 1.0),
        "ω1": (-FASTEST_1, FASTEST_1),
        "ω2": (-FASTEST_2, FASTEST_2),
    }
    actions = ("back", "rest", "forward")
    parameters = {"g": 9.8, "m1": 1.0, "m2": 1.0, "motor": 1.0}
    horizon = 500
    uniforms = 4
    render_fps = 15

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        return [0.2 * each - 0.1 for each in u]

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        """One step of the classical Runge-Kutta method."""
        torque = p.motor * (action[0] - 1)
        slopes = [_rates(state, torque, p)]
        for seconds in (DT / 2, DT / 2, DT):
            slopes.append(_rates(_moved(state, slopes[-1], seconds), torque, p))
        mean = [(k1 + 2 * k2 + 2 * k3 + k4) * (1 / 6) for k1, k2, k3, k4 in zip(*slopes, strict=True)]
        theta1, theta2, omega1, omega2 = _moved(state, mean, DT)
        speeds = xp.clip(omega1, -FASTEST_1, FASTEST_1), xp.clip(omega2, -FASTEST_2, FASTEST_2)
        above = -xp.cos(theta1) - xp.cos(theta1 + theta2) > 1
        return (theta1, theta2, *speeds), xp.where(above, 0.0, -1.0), above

    @staticmethod
    def observe(state: Numbers, p: Any) -> Numbers:
        theta1, theta2, omega1, omega2 = state
        return xp.cos(theta1), xp.sin(theta1), xp.cos(theta2), xp.sin(theta2), omega1, omega2

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> list[Shape]:
        pivot, angle = (0.0, 0.0), state[0] - xp.pi / 2
        joint = toward(pivot, angle, 1.0)
        return [
            line((-2.0, 1.0), (2.0, 1.0), colour="seagreen"),
            rod(pivot, joint, 0.12, "steelblue"),
            rod(joint, toward(joint, angle + state[1], 1.0), 0.12),
            circle(pivot, 0.1, "gray"),
            circle(joint, 0.1, "gray"),
        ]
