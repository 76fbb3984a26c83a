from typing import Any

from evoq import xp
from evoq.scene import Shape, circle, rod, toward
from evoq.task import Numbers, Task

LINK, DT, FASTEST = 0.5, 0.05, 8.0


def _to_target(state: Numbers) -> tuple[Any, Any]:
    """From the hand to the target: along the upper arm, and across it."""
    shoulder, elbow, _, _, distance, bearing = state
    along = distance * xp.cos(bearing - shoulder) - LINK * (1 + xp.cos(elbow))
    return along, distance * xp.sin(bearing - shoulder) - LINK * xp.sin(elbow)


class Reacher(Task):
    """Bring the hand of a two-link arm, which moves on a table, to a target, and keep it there."""

    observations = {
        "cos elbow": (-1.0, 1.0),
        "sin elbow": (-1.0, 1.0),
        "shoulder speed": (-FASTEST, FASTEST),
        "elbow speed": (-FASTEST, FASTEST),
        "target along": (-2.0, 2.0),
        "target across": (-2.0, 2.0),
    }
    actions = {"shoulder": (-1.0, 1.0), "elbow": (-1.0, 1.0)}
    parameters = {"upper_mass": 0.1, "hand_mass": 0.1, "damping": 0.1, "motor": 1.0}
    horizon = 60
    uniforms = 3

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        """The two angles and their speeds, then the target's distance and bearing."""
        return 0.0, 0.5 + 2 * u[0], 0.0, 0.0, 0.3 + 0.65 * u[1], xp.pi * (2 * u[2] - 1)

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        """The masses are points at the elbow and the hand. Damping is implicit, which keeps it stable."""
        shoulder, elbow, w1, w2, *target = state
        hand = p.hand_mass * LINK**2
        coupling, coriolis = hand * (1 + xp.cos(elbow)), hand * xp.sin(elbow)
        m11, m22 = p.upper_mass * LINK**2 + 2 * coupling + DT * p.damping, hand + DT * p.damping
        t1 = p.motor * action[0] - p.damping * w1 + coriolis * w2 * (2 * w1 + w2)
        t2 = p.motor * action[1] - p.damping * w2 - coriolis * w1 * w1
        per_determinant = DT / (m11 * m22 - coupling**2)
        w1 = xp.clip(w1 + per_determinant * (m22 * t1 - coupling * t2), -FASTEST, FASTEST)
        w2 = xp.clip(w2 + per_determinant * (m11 * t2 - coupling * t1), -FASTEST, FASTEST)
        state = (shoulder + DT * w1, elbow + DT * w2, w1, w2, *target)
        along, across = _to_target(state)
        return state, -xp.sqrt(along**2 + across**2) - 0.05 * (action[0] ** 2 + action[1] ** 2), False

    @staticmethod
    def observe(state: Numbers, p: Any) -> Numbers:
        return xp.cos(state[1]), xp.sin(state[1]), state[2], state[3], *_to_target(state)

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> list[Shape]:
        shoulder, elbow, _, _, distance, bearing = state
        base = (0.0, 0.0)
        joint = toward(base, shoulder, LINK)
        return [
            circle(base, 2.1 * LINK, "gray", filled=False),
            circle(toward(base, bearing, distance), 0.07, "seagreen"),
            rod(base, joint, 0.06, "steelblue"),
            rod(joint, toward(joint, shoulder + elbow, LINK), 0.05),
            circle(joint, 0.04, "gray"),
        ]
