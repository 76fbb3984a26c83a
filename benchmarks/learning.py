"""Do the presets learn? Held-out scores on seeds that took no part in tuning, which used 1000 and up.

`python -m benchmarks.learning [NAME...]` ends with status 1 if a score misses its bar.
"""

import sys
from typing import NamedTuple

import numpy as np

from benchmarks.measure import print_table, train


class Check(NamedTuple):
    options: str
    seeds: int
    median: float = -np.inf
    worst: float = -np.inf


CHECKS = {
    "ddpg": Check("ddpg", 10, median=-155, worst=-250),
    "eq": Check("eq", 10, median=-185, worst=-250),
    "td3": Check("td3", 10, median=-155, worst=-250),
    "ga": Check("ga", 5),
    "ddpg-zoo": Check("ddpg --preset zoo", 3, median=-155),
    "td3-zoo": Check("td3 --preset zoo", 3, median=-155),
    **{f"eq-{name}": Check(f"eq --set strategy={name}", 3) for name in ("openai", "cma", "random")},
    "car-ddpg": Check("ddpg --task MountainCarContinuous-v0", 3),
    "car-ga": Check("ga --task MountainCarContinuous-v0", 3),
    "inverted-td3": Check("td3 --task InvertedPendulum-v5", 3),
    "reacher-td3": Check("td3 --task Reacher-v5", 3),
    "cartpole-neat": Check("neat --task CartPole-v1", 3),
    "cartpole-neatq": Check("neatq --task CartPole-v1", 3),
}
USUAL = ["ddpg", "eq", "td3", "ddpg-zoo", "td3-zoo"]


def measure(check: Check) -> list[str]:
    runs = [train(*check.options.split(), "--seed", seed).json for seed in range(check.seeds)]
    scores = [run["champion"]["held_out"] for run in runs]
    bars = {"median": (np.median(scores), check.median), "worst": (min(scores), check.worst)}
    verdicts = [
        f"{name} ≥ {bar}" + ("" if got >= bar else " (missed)")
        for name, (got, bar) in bars.items()
        if bar > -np.inf
    ]
    return [
        f"`{check.options}`",
        f"0-{check.seeds - 1}",
        *(f"{value:.1f}" for value in (np.median(scores), min(scores), max(scores))),
        f"{max(run['updates'] for run in runs) / 1e6:.2f}",
        f"{np.mean([run['seconds']['train'] for run in runs]):.1f}",
        ", ".join(verdicts) or "-",
    ]


def main() -> None:
    rows = []

    def measured():
        for name in sys.argv[1:] or USUAL:
            rows.append(measure(CHECKS[name]))
            yield rows[-1]

    print_table(
        ["`evoq run`", "Seeds", "Median", "Worst", "Best", "Million updates", "Seconds", "Bar"], measured()
    )
    sys.exit(any("missed" in row[-1] for row in rows))


if __name__ == "__main__":
    main()
