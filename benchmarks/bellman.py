"""Bellman methods beside Stable-Baselines3: time to a good actor, and a task stepped in Python."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import against, optional_peer, print_table, train

TARGET = -155
SEEDS = range(10)


def to_target() -> Iterator[list[str]]:
    other = optional_peer("sb3_peer.py")
    for method, preset, goal in [("ddpg", "quick", 8), ("ddpg", "sprint", 100)]:
        runs = [train(method, "--preset", preset, "--device", "cpu", "--seed", seed).json for seed in SEEDS]
        seconds = float(np.mean([run["seconds"]["train"] for run in runs]))
        reached = sum(run["champion"]["held_out"] >= TARGET for run in runs)
        row = [f"{method} {preset}", against(reached, 9, f"{reached} of {len(runs)}"), f"{seconds:.2f}"]
        if other:
            ratio = other["seconds"] / seconds
            theirs = f"{other['seconds']} (to {other['return_over_1000_episodes']})"
            yield [*row, theirs, f"{ratio:.0f}×", against(ratio, goal, f"{goal}×")]
        else:
            yield [*row, "not measured", "-", f"{goal}×"]


def stable_baselines(config: dict, updates: int) -> float:
    """Microseconds an update, with the same widths and batch."""
    from stable_baselines3 import DDPG

    widths = {"net_arch": {"pi": config["actor"], "qf": config["critic"]}}
    model = DDPG("MlpPolicy", "Pendulum-v1", batch_size=config["batch"], policy_kwargs=widths, device="cpu")
    model.learn(200)
    begun = time.perf_counter()
    model.learn(updates, reset_num_timesteps=False)
    return 1e6 * (time.perf_counter() - begun) / updates


def stepped() -> Iterator[list[str]]:
    for preset, goal in [("quick", 20), ("zoo", 1.3)]:
        run = train("ddpg", "--preset", preset, "--task", "Pendulum-v1", "--device", "cpu").json
        ours, theirs = 1e6 * run["seconds"]["train"] / run["updates"], stable_baselines(run["config"], 1500)
        ratio = theirs / ours
        yield [
            f"ddpg {preset}",
            f"{ours:,.1f}",
            f"{theirs:,.0f}",
            f"{ratio:.1f}×",
            against(ratio, goal, f"{goal}×"),
        ]


def main() -> None:
    print_table(
        ["Preset", f"Seeds that reach {TARGET}", "Seconds", "Stable-Baselines3", "Ratio", "Goal"], to_target()
    )
    print_table(
        ["On Gymnasium's Pendulum-v1", "µs an update", "Stable-Baselines3", "Ratio", "Goal"], stepped()
    )


if __name__ == "__main__":
    main()
