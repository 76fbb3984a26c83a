from typing import Any

from evoq import xp
from evoq.scene import Shape, circle, line, rod, toward
from evoq.task import Numbers, Task


class Pendulum(Task):
    """Swing a weak pendulum up, and hold it there. It equals Gymnasium's Pendulum-v1."""

    observations = {"cos θ": (-1.0, 1.0), "sin θ": (-1.0, 1.0), "ω": (-8.0, 8.0)}
    actions = {"torque": (-2.0, 2.0)}
    parameters = {"g": 10.0, "m": 1.0, "l": 1.0, "motor": 1.0}
    horizon = 200
    uniforms = 2

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        return (2 * u[0] - 1) * xp.pi, 2 * u[1] - 1

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        (theta, omega), (torque,) = state, action
        from_upright = theta - 2 * xp.pi * xp.floor(theta * (0.5 / xp.pi) + 0.5)
        cost = from_upright * from_upright + 0.1 * omega * omega + 0.001 * torque * torque
        push = 1.5 * p.g / p.l * xp.sin(theta) + 3.0 * p.motor / (p.m * p.l * p.l) * torque
        omega = xp.clip(omega + 0.05 * push, -8.0, 8.0)
        return (theta + 0.05 * omega, omega), -cost, False

    @staticmethod
    def observe(state: Numbers, p: Any) -> Numbers:
        theta, omega = state
        return xp.cos(theta), xp.sin(theta), omega

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> list[Shape]:
        """The red arc is the torque."""
        pivot, angle = (0.0, 0.0), xp.pi / 2 + state[0]
        tip = toward(pivot, angle, p.l)
        arc = (toward(pivot, angle + action[0] * n / 10, 0.35 * p.l) for n in range(11))
        return [
            circle(pivot, 1.15 * p.l, "gray", filled=False),
            line(*arc, colour="crimson"),
            rod(pivot, tip, 0.07 * p.l),
            circle(tip, 0.11 * p.l),
        ]
