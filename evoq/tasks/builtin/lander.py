from typing import Any

from evoq import xp
from evoq.scene import Shape, box, line, polygon, toward
from evoq.task import Numbers, Task

DT, SIDE, CEILING = 0.1, 4.0, 6.0


def _potential(x: Any, y: Any, vx: Any, vy: Any, angle: Any) -> Any:
    return -10 * (xp.sqrt(x * x + y * y) + xp.sqrt(vx * vx + vy * vy) + xp.abs(angle))


class Lander(Task):
    """Land a rocket softly and upright on the pad at x = 0, in a gusty wind, with little fuel."""

    observations = {
        "x": (-SIDE, SIDE),
        "y": (0.0, CEILING),
        "x speed": (-4.0, 4.0),
        "y speed": (-4.0, 4.0),
        "angle": (-1.6, 1.6),
        "spin": (-3.0, 3.0),
    }
    actions = {"main engine": (0.0, 1.0), "side engines": (-1.0, 1.0)}
    parameters = {"g": 1.6, "mass": 1.0, "wind": 0.0, "gusts": 0.3, "motor": 1.0}
    horizon = 100
    uniforms = 4
    noises = 1
    render_fps = 1 / DT

    @staticmethod
    def reset(u: Numbers, p: Any) -> Numbers:
        return 3 * u[0] - 1.5, 4.0, u[1] - 0.5, -u[2], 0.4 * u[3] - 0.2, 0.0

    @staticmethod
    def step(state: Numbers, action: Numbers, p: Any) -> tuple[Numbers, Any, Any]:
        """The reward is the gain in a potential, minus the fuel, plus up to 100 for a good landing."""
        x, y, vx, vy, angle, spin = state
        before, thrust = _potential(x, y, vx, vy, angle), 3 * action[0] / p.mass
        vx += DT * (p.wind + p.gusts * p.noise[0] - thrust * xp.sin(angle))
        vy += DT * (thrust * xp.cos(angle) - p.g)
        spin += DT * (3 * p.motor * action[1] / p.mass - spin)
        x, y, angle = x + DT * vx, y + DT * vy, angle + DT * spin
        landed, lost = y <= 0, (xp.abs(x) > SIDE) | (y > CEILING) | (xp.abs(angle) > xp.pi / 2)
        landing = 100 * xp.exp(-(x * x + 0.5 * (vx * vx + vy * vy) + 4 * angle * angle))
        fuel = 0.3 * action[0] + 0.05 * xp.abs(action[1])
        reward = _potential(x, y, vx, vy, angle) - before - fuel + xp.where(landed, landing, 0.0)
        return (x, y, vx, vy, angle, spin), reward, landed | lost

    @staticmethod
    def scene(state: Numbers, action: Numbers, p: Any) -> list[Shape]:
        x, y, _, _, angle, _ = state
        up = angle + xp.pi / 2
        left, right = (toward((x, y), angle, side) for side in (-0.35, 0.35))
        nozzle = (toward((x, y), angle, side) for side in (-0.15, 0.15))
        return [
            line((-SIDE, 0.0), (SIDE, 0.0)),
            box((0.0, -0.08), 1.4, 0.16, colour="seagreen"),
            polygon(*nozzle, toward((x, y), up, -0.7 * action[0]), colour="darkorange"),
            polygon(left, right, toward((x, y), up, 0.8)),
        ]
