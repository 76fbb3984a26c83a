"""eQ on a Gymnasium task, beside the task's bare `step` and the compiled pendulum's update."""

import statistics
import sys
import time

from benchmarks.measure import against, command, print_table, train
from evoq.jit.threads import thread_count

TASK, STEPS, GOAL = "Pendulum-v1", 100_000, 1.3
SETTINGS = {"population": 100, "actor": "20,10", "batch": 16, "episodes": 10, "fitness_episodes": 1}
GENERATIONS, HORIZON = 5, 200


def bare_step() -> float:
    """Microseconds, on one core."""
    import gymnasium

    env = gymnasium.make(TASK, disable_env_checker=True)
    actions = [env.action_space.sample() for _ in range(HORIZON)]
    began = time.perf_counter()
    for seed in range(STEPS // HORIZON):
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
    return 1e6 * (time.perf_counter() - began) / STEPS


def training(task: str) -> tuple[float, int]:
    """Microseconds and updates. One generation is taken off, and with it the held-out score."""
    options = "--task", task, "--device", "cpu"
    short, long = (train("eq", *options, **SETTINGS, generations=n).json for n in (1, 1 + GENERATIONS))
    return 1e6 * (long["seconds"]["train"] - short["seconds"]["train"]), long["updates"] - short["updates"]


def main() -> None:
    cores, steps_an_update = thread_count(), 1 + SETTINGS["fitness_episodes"] / SETTINGS["episodes"]  # type: ignore[operator]
    step = statistics.median(command(sys.executable, "-m", __spec__.name, "step").json for _ in range(3))
    ours, update = (
        statistics.median(spent / updates for spent, updates in map(training, [task] * 3))
        for task in (TASK, "pendulum")
    )
    limit = steps_an_update * step / cores + update
    ratio = ours / limit
    times = [f"{value:.2f}" for value in (ours, step, update, limit)]
    print_table(
        ["Work", "µs an update", "Bare step, one core", "Compiled update", "Limit", "Over limit", "Goal"],
        [[f"eq, {TASK}, {cores} cores", *times, f"{ratio:.2f}×", against(ratio, GOAL, f"{GOAL}×", False)]],
    )


if __name__ == "__main__":
    print(bare_step()) if sys.argv[1:] == ["step"] else main()
