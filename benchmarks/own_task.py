"""eQ on a task that is not built in, beside the pendulum, and the wait for that task to compile."""

import secrets
import statistics

from benchmarks.measure import EVOQ, against, command, print_table, scratch
from benchmarks.simulators import SETTINGS

GOAL, COMPILE_GOAL = 1.3, 2.0
SOURCE = """
from evoq import Task, xp

FRICTION = {friction}


class Hoop(Task):
    observations = {{"cos": (-1.0, 1.0), "sin": (-1.0, 1.0), "speed": (-9.0, 9.0)}}
    actions = {{"push": (-3.0, 3.0)}}
    parameters = {{"spin": 4.0}}
    horizon = 200
    uniforms = 1

    @staticmethod
    def reset(u, p):
        return xp.pi * (2 * u[0] - 1), 0.0

    @staticmethod
    def step(state, action, p):
        angle, speed = state
        pull = xp.sin(angle) * (p.spin**2 * xp.cos(angle) - 9.8) - FRICTION * speed
        speed = xp.clip(speed + 0.05 * (pull + action[0]), -9.0, 9.0)
        return (angle + 0.05 * speed, speed), xp.cos(angle) - 0.01 * speed**2, False

    @staticmethod
    def observe(state, p):
        return xp.cos(state[0]), xp.sin(state[0]), state[1]
"""
"""A bead on a spinning hoop. A friction that was never used before keeps it out of the kernel cache."""


def main() -> None:
    settings = [f"--set={name}={value}" for name, value in (SETTINGS | {"generations": 20}).items()]
    with scratch() as folder:
        (folder / "hoop.py").write_text(SOURCE.format(friction=0.1 + secrets.randbelow(10**6) / 1e8))

        def run(task: str) -> tuple[float, float]:
            options = "--task", task, "--device", "cpu", "--json", "--runs", folder / "runs"
            done = command(*EVOQ, "run", "eq", *options, *settings, env={"PYTHONPATH": str(folder)}).json
            return 1e6 * done["seconds"]["train"] / done["updates"], done["seconds"]["compile"]

        pairs = [(run("pendulum"), run("hoop:Hoop")) for _ in range(3)]
    built_in, own = (statistics.median(update for update, _ in runs) for runs in zip(*pairs, strict=True))
    ratio, wait = own / built_in, pairs[0][1][1]
    print_table(
        ["Own task, µs an update", "Pendulum", "Ratio", "Goal", "First compiling, s", "Goal"],
        [
            [
                *(f"{own:.2f}", f"{built_in:.2f}", f"{ratio:.2f}×", against(ratio, GOAL, f"{GOAL}×", False)),
                *(f"{wait:.1f}", against(wait, COMPILE_GOAL, f"{COMPILE_GOAL:g}", False)),
            ]
        ],
    )


if __name__ == "__main__":
    main()
