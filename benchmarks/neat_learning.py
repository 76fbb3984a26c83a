"""How well NEAT, NEAT+Q and Q-learning learn at the paper's budget, beside Whiteson and Stone (2006).

It takes about twenty minutes of one core. No setting was tuned on these seeds.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import mean
from typing import Any, NamedTuple

import evoq
from benchmarks.measure import print_table, scratch
from evoq.analysis.neat import CAR, JOBS, PUBLISHED, PUBLISHED_CHAMPIONS, baselines, final_return

VARIANTS = {
    "Q-learning": ("qlearning", {}),
    "off-line NEAT": ("neat", {"selection": "offline"}),
    "off-line NEAT+Q": ("neatq", {"selection": "offline"}),
    "off-line NEAT+Q, Lamarckian": ("neatq", {"selection": "offline", "inheritance": "lamarckian"}),
    "ε-greedy NEAT": ("neat", {"selection": "epsilon-greedy"}),
    "softmax NEAT": ("neat", {}),
    "softmax NEAT+Q": ("neatq", {}),
}
HEADLINE = "softmax NEAT+Q"
EARLY = {"off-line NEAT": -172, "off-line NEAT+Q": -118}
"""The paper's reward per episode in mountain car after 200,000 episodes."""


class Result(NamedTuple):
    held_out: float
    final: float
    early: float


@cache
def result(variant: str, task: str, seed: int) -> Result:
    method, settings = VARIANTS[variant]
    with scratch() as folder:
        run = evoq.run(method, "paper", runs=folder, task=task, seed=seed, **settings)
        return Result(run.state().champion.held_out, final_return(run), run.metrics[19]["return_mean"])


def figure(value: float) -> str:
    return f"{value:.1f}" if abs(value) < 1000 else f"{value:,.0f}"


def spread(values: Sequence[float]) -> str:
    return f"{figure(mean(values))} ({figure(min(values))} to {figure(max(values))})"


def champions(seeds: int) -> Iterator[tuple[str, ...]]:
    c_mu = next(baseline.mean for baseline in baselines(JOBS) if baseline.name == "generalised cμ")
    for task, goal in {CAR: -55.0, JOBS: 0.95 * c_mu}.items():
        scores = ", ".join(figure(result(HEADLINE, task, seed).held_out) for seed in range(seeds))
        yield task, scores, f"{figure(goal)} or more", f"{PUBLISHED_CHAMPIONS[HEADLINE][task]:,g}"


def variants(task: str, seeds: int) -> Iterator[tuple[str, ...]]:
    for variant in VARIANTS:
        held_out, final, _ = zip(*(result(variant, task, seed) for seed in range(seeds)), strict=True)
        yield variant, spread(final), f"{PUBLISHED[variant][task]:,g}", spread(held_out)


def quick(seeds: int) -> Iterator[tuple[str, ...]]:
    """Q-learning's champions, beside those of the same networks when they do not learn."""

    def champion(task: str, seed: int, **settings: Any) -> float:
        with scratch() as folder:
            run = evoq.run("qlearning", runs=folder, task=task, seed=seed, **settings)
            return float(run.state().champion.held_out)

    for task in (CAR, JOBS, "CartPole-v1"):
        trained = ", ".join(figure(champion(task, seed)) for seed in range(seeds))
        yield task, trained, spread([champion(task, s, learning_rate=0, episodes=1) for s in range(seeds)])


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--champions", type=int, default=5, metavar="N", help="seeds for the goals")
    parser.add_argument(
        "--table", type=int, default=3, metavar="N", help="seeds for every method; 0 for none"
    )
    asked = parser.parse_args(arguments)
    print_table([f"{HEADLINE} champions", "Held out, by seed", "Goal", "Paper"], champions(asked.champions))
    print_table(["Q-learning, `quick`", "Held out, by seed", "Untrained"], quick(asked.champions))
    played = (
        (b.name, f"{figure(b.mean)} ± {b.error:.0f}", b.episodes, figure(b.published))
        for b in baselines(JOBS, 200)
    )
    print_table(["Scheduler", "Return", "Episodes", "Paper"], played)
    if asked.table:
        for task in (CAR, JOBS):
            print_table(
                [task, "Reward per episode", "Paper", "Champion, held out"], variants(task, asked.table)
            )
        early = (
            (name, spread([result(name, CAR, s).early for s in range(asked.table)]), paper)
            for name, paper in EARLY.items()
        )
        print_table([f"{CAR}, generation 20", "Reward per episode", "Paper"], early)


if __name__ == "__main__":
    main(sys.argv[1:])
