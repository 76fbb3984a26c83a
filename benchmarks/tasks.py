"""Do the default settings learn every built-in task? Held-out scores on seeds that took no part in tuning.

A method passes if its median comes 90% of the way from doing nothing to the published score or, where there
is none, to the best median of any method. `python -m benchmarks.tasks [TASK...]` ends with status 1 if not.
"""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import against, print_table, train
from evoq.config.task_names import TASKS
from evoq.tasks.base import Environment, held_out_states
from evoq.tasks.catalogue import open_task

PUBLISHED = {
    "pendulum": -152.1,
    "mountain-car-continuous": 93.5,
    "cartpole": 500.0,
    "acrobot": -76.6,
    "mountain-car": -52.75,
    "job-scheduling": -9723.0,
}
"""RL Baselines3 Zoo's, and for the last two Whiteson and Stone's."""


def doing_nothing(task: Environment) -> float:
    """The return of the action nearest 0, or of random actions where they are discrete."""
    info, rng, states = task.info, np.random.default_rng(0), held_out_states(task)[:100]
    low, high = np.array(info.action_low), np.array(info.action_high)
    actions = np.tile(np.clip((low + high) / (low - high), -1, 1), (len(states), 1))
    env, active, total = task.reset(states), np.ones(len(states), bool), 0.0
    while active.any():
        if info.n_actions:
            appeal = (1 + rng.random((len(states), info.n_actions))) * getattr(env, "action_mask", True)
            actions = appeal.argmax(axis=1)[:, None]
        result = env.step(actions.astype(np.float32), active)
        total += result.rewards[active].sum()
        active = active & ~(result.terminated | result.truncated)
    return total / len(states)


def rows(name: str) -> Iterator[list[str]]:
    task, runs = open_task(name), {}
    for method in ["neatq"] if task.info.n_actions else ["eq", "td3", "ga"]:
        seeds = range(10 if (method, name) == ("eq", "cartpole-swingup") else 3)
        runs[method] = [train(method, "--task", name, "--seed", seed).json for seed in seeds]
    scores = {method: [run["champion"]["held_out"] for run in each] for method, each in runs.items()}
    nothing, best = doing_nothing(task), PUBLISHED.get(name, max(map(np.median, scores.values())))
    bar = nothing + 0.9 * (best - nothing)
    for method, each in scores.items():
        seconds = max(run["seconds"]["train"] for run in runs[method])
        figures = [f"{value:.1f}" for value in (nothing, np.median(each), min(each), max(each), seconds)]
        yield [name, method, str(len(each)), *figures, against(np.median(each), bar, f"{bar:.1f}")]


def main() -> None:
    table: list[list[str]] = []
    measured = (table.append(row) or row for name in sys.argv[1:] or TASKS for row in rows(name))
    print_table(
        ["Task", "Method", "Seeds", "Nothing", "Median", "Worst", "Best", "Most seconds", "Bar"], measured
    )
    sys.exit(any("missed" in row[-1] for row in table))


if __name__ == "__main__":
    main()
