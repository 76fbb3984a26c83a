"""eQ and DDPG through `evoq run`, beside the JAX peer on the same cores or card, with peak memory."""

import argparse
import threading
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.limit import peak_flops
from benchmarks.measure import Measured, against, peer, print_table, train
from evoq.learning.hardware import cards
from evoq.networks.layout import Layout


class Case(NamedTuple):
    method: str
    actor: str
    population: int
    episodes: int
    goal: float
    generations: int = 1


CPU = [
    Case("eq", "32,16", 160, 5, goal=12, generations=10),
    Case("ddpg", "32,16", 32, 100, goal=12),
    Case("eq", "45,27", 37, 19, goal=10, generations=5),
    Case("ddpg", "45,27", 37, 70, goal=10),
    Case("eq", "400,300", 4, 25, goal=2, generations=2),
    Case("ddpg", "400,300", 4, 25, goal=2),
]
GPU = [Case("eq", "400,300", 160, 50, goal=4, generations=3), Case("ddpg", "400,300", 160, 50, goal=3)]
TRIAL_EPISODES = 3


def ours(case: Case, device: str) -> float:
    """Microseconds an update, with assessment and saving: the best of three runs."""
    length = {"generations": case.generations} if case.method == "eq" else {}
    settings = {"actor": case.actor, "population": case.population, "episodes": case.episodes, **length}
    backend = "numba" if device == "cpu" else "triton"
    options = "--preset", "paper", "--device", device, "--backend", backend
    runs = [train(case.method, *options, **settings).json for _ in range(3)]
    return min(1e6 * run["seconds"]["train"] / run["updates"] for run in runs)


def theirs(case: Case, device: str) -> float | None:
    """The peer's microseconds an update, at the setting that is best in a short trial."""
    if device == "cpu":
        at_once = [n for n in (1, 2, 4, 16) if n < case.population]
        variants = [(), *(("--members-at-once", n) for n in at_once)]
    else:
        variants = [(), ("--dtype", "bfloat16")]
    env = {"JAX_PLATFORMS": device, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def timed(variant: tuple[object, ...], episodes: int) -> float | None:
        sizes = "--actor", case.actor, "--population", case.population, "--episodes", episodes
        result = peer("jax_peer.py", case.method, *sizes, "--repeats", 2, *variant, env=env)
        return result and result["us_per_update"]

    return timed(min(variants, key=lambda variant: timed(variant, TRIAL_EPISODES) or 0), case.episodes)


def flops_an_update(case: Case) -> int:
    """The products that a dense update cannot avoid, at batch 64."""
    actor = Layout.actor(3, [int(width) for width in case.actor.split(",")], 1)
    critic = Layout.critic(3, (20, 10), 1)
    fitting = 3 * actor.size - actor.layers[0].end + critic.size
    bellman = actor.size + 4 * critic.size - critic.layers[0].end
    return 2 * 64 * (fitting + (bellman if case.method == "ddpg" else 0))


def speed(device: str) -> Iterator[list[str]]:
    peak = peak_flops() if device == "cpu" else None
    for case in CPU if device == "cpu" else GPU:
        time, other = ours(case, device), theirs(case, device)
        ratio = [f"{other:.1f}", f"{other / time:.1f}×"] if other else ["not measured"] * 2
        goal = against(other / time, case.goal, f"{case.goal}×") if other else f"{case.goal}×"
        if peak:
            limit = 1e6 * flops_an_update(case) / peak
        else:  # bytes a weight, at an H100's 3.0 TB/s
            limit = 1e6 * 122_201 * (24 if case.method == "eq" else 32) / 3e12
        work = f"{case.method}, actor {case.actor}, {case.population} members, {case.episodes} episodes"
        yield [work, f"{time:.2f}", *ratio, goal, f"{limit:.2f}", f"{time / limit:.1f}×"]


def with_card_peak(method: str, *options: object, **settings: object) -> tuple[Measured, int]:
    """A run, and the most that it took of the cards' memory."""
    before, lowest, over = sum(card.free for card in cards()), [], threading.Event()

    def sample() -> None:
        while not over.wait(0.05):
            lowest.append(sum(card.free for card in cards()))

    threading.Thread(target=sample, daemon=True).start()
    try:
        return train(method, *options, **settings), before - min(lowest)
    finally:
        over.set()


def memory(device: str) -> Iterator[list[str]]:
    """Everything is allocated within the first episodes, so short runs of the full size show the peak."""
    for method, settings in [
        ("eq", {"episodes": 1, "generations": 2}),
        ("ddpg", {"episodes": 2, "checkpoint_seconds": 0}),
        ("ddpg", {"actor": "32,16", "episodes": 60}),
        ("ddpg", {"actor": "32,16", "episodes": 300, "checkpoint_seconds": 1}),
    ]:
        run, on_card = with_card_peak(method, "--preset", "paper", "--device", device, **settings)
        work = f"paper {method}, " + ", ".join(f"{name}={value}" for name, value in settings.items())
        goal = against(max(run.peak_bytes, on_card), 2e9, "2,000", at_least=False)
        yield [
            work,
            f"{run.peak_bytes / 1e6:,.0f}",
            f"{on_card / 1e6:,.0f}" if device != "cpu" else "-",
            goal,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    print_table(["Work", "Host MB", "Card MB", "Goal"], memory(device))
    print_table(["Work", "µs an update", "JAX", "Ratio", "Goal", "Limit, µs", "Over limit"], speed(device))


if __name__ == "__main__":
    main()
