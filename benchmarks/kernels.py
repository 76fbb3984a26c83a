"""eQ and DDPG through `evoq run`, beside the JAX peer on the same cores, with peak memory."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.limit import peak_flops
from benchmarks.measure import against, optional_peer, print_table, train
from benchmarks.memory import HEADER, peaks
from evoq.networks.layout import Layout


class Case(NamedTuple):
    method: str
    actor: str
    population: int
    episodes: int
    goal: float
    generations: int = 1


CASES = [
    Case("eq", "32,16", 160, 5, goal=12, generations=10),
    Case("ddpg", "32,16", 32, 100, goal=12),
    Case("eq", "45,27", 37, 19, goal=10, generations=5),
    Case("ddpg", "45,27", 37, 70, goal=10),
    Case("eq", "400,300", 4, 25, goal=2, generations=2),
    Case("ddpg", "400,300", 4, 25, goal=2),
]
TRIAL_EPISODES = 3


def ours(case: Case) -> float:
    """Microseconds an update, with evaluation and saving: the best of three runs."""
    length = {"generations": case.generations} if case.method == "eq" else {}
    settings = {"actor": case.actor, "population": case.population, "episodes": case.episodes, **length}
    options = "--preset", "paper", "--device", "cpu", "--backend", "numba"
    runs = [train(case.method, *options, **settings).json for _ in range(3)]
    return min(1e6 * run["seconds"]["train"] / run["updates"] for run in runs)


def theirs(case: Case) -> float | None:
    """The peer's microseconds an update, at the setting that is best in a short trial."""
    variants = [(), *(("--members-at-once", n) for n in (1, 2, 4, 16) if n < case.population)]
    env = {"JAX_PLATFORMS": "cpu"}

    def timed(variant: tuple[object, ...], episodes: int) -> float | None:
        sizes = "--actor", case.actor, "--population", case.population, "--episodes", episodes
        result = optional_peer("jax_peer.py", case.method, *sizes, "--repeats", 2, *variant, env=env)
        return result and result["us_per_update"]

    return timed(min(variants, key=lambda variant: timed(variant, TRIAL_EPISODES) or math.inf), case.episodes)


def flops_an_update(case: Case) -> int:
    """The products that a dense update cannot avoid, at batch 64."""
    actor = Layout.actor(3, [int(width) for width in case.actor.split(",")], 1)
    critic = Layout.critic(3, (20, 10), 1)
    fitting = 3 * actor.size - actor.layers[0].end + critic.size
    bellman = actor.size + 4 * critic.size - critic.layers[0].end
    return 2 * 64 * (fitting + (bellman if case.method == "ddpg" else 0))


def speed() -> Iterator[list[str]]:
    peak = peak_flops()
    for case in CASES:
        time, other = ours(case), theirs(case)
        ratio = [f"{other:.1f}", f"{other / time:.1f}×"] if other else ["not measured"] * 2
        goal = against(other / time, case.goal, f"{case.goal}×") if other else f"{case.goal}×"
        limit = 1e6 * flops_an_update(case) / peak
        work = f"{case.method}, actor {case.actor}, {case.population} members, {case.episodes} episodes"
        yield [work, f"{time:.2f}", *ratio, goal, f"{limit:.2f}", f"{time / limit:.1f}×"]


def main() -> None:
    print_table(["Work", "µs an update", "JAX", "Ratio", "Goal", "Limit, µs", "Over limit"], speed())
    print_table(HEADER, peaks("cpu"))


if __name__ == "__main__":
    main()
