"""How often each kind of 95% interval covers the truth, by simulation: `python -m benchmarks.intervals`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from evoq.analysis.statistics import Interval, band, difference_interval, estimate, pairs_interval
from evoq.arrays import Doubles
from evoq.reports.data import Curve

RUNS = (3, 5, 10, 20)
TRIALS = 10_000

Rng = np.random.Generator
Trial = Callable[[Rng, int], tuple[Interval, float]]
"""One experiment with n runs a group: its interval, and the true value."""


def mean(rng: Rng, n: int) -> tuple[Interval, float]:
    found = estimate(rng.normal(-150, 20, n))
    return (found.low, found.high), -150


def skewed_mean(rng: Rng, n: int) -> tuple[Interval, float]:
    found = estimate(-150 - rng.exponential(20, n))
    return (found.low, found.high), -170


def curve_band(rng: Rng, n: int) -> tuple[Interval, float]:
    """At the last of three steps, which one further run does not reach."""
    curves = [Curve(np.arange(steps), rng.normal(-150, 20, steps)) for steps in [3] * n + [2]]
    found = band(curves)
    return (found.low[-1], found.high[-1]), -150


def difference(spread: float, rng: Rng, n: int) -> tuple[Interval, float]:
    return difference_interval(rng.normal(30, 20, n), rng.normal(0, 20 * spread, n)), 30


def correlation(model: str, others: int | None, rng: Rng, n: int) -> tuple[Interval, float]:
    """Within a group if `others` is None. Otherwise with that many other critics, or with n if it is 0."""
    first, truth = _maps(model, rng, n)
    block = first @ (first if others is None else _maps(model, rng, others or n)[0]).T
    if others is None:
        np.fill_diagonal(block, np.nan)
    return pairs_interval(block, within=others is None), truth


def sign_agreement(rng: Rng, n: int) -> tuple[Interval, float]:
    """Each critic has the common sign at its own share of the points, and the opposite elsewhere."""
    signs = np.where(rng.random((n, 500)) < rng.uniform(0.6, 1, (n, 1)), 1.0, -1.0)
    block = (1 + signs @ signs.T / 500) / 2
    np.fill_diagonal(block, np.nan)
    return pairs_interval(block, within=True, lowest=0), (1 + 0.6**2) / 2


def _maps(model: str, rng: Rng, n: int) -> tuple[Doubles, float]:
    """Unit vectors, each partly a common map and partly its own, and their expected correlation."""
    loadings, expected, dimensions = {
        "moderate": (rng.uniform(0.2, 1, n), 0.6, 200),
        "high": (rng.beta(9, 1, n), 0.9, 10),
        "none": (np.zeros(n), 0.0, 3),
    }[model]
    own = rng.normal(size=(n, dimensions))
    own *= np.sqrt(1 - loadings[:, None] ** 2) / np.linalg.norm(own, axis=1, keepdims=True)
    return np.column_stack([loadings, own]), expected**2


SCORES: dict[str, Trial] = {
    "Mean of normal scores": mean,
    "A curve's band": curve_band,
    "Difference of means": partial(difference, 1),
    "Difference, one SD 4 times the other": partial(difference, 4),
}
CORRELATIONS: dict[str, Trial] = {
    "r within a group, true mean 0.36": partial(correlation, "moderate", None),
    "r within a group, 0.81 and skewed": partial(correlation, "high", None),
    "r within a group, 0": partial(correlation, "none", None),
    "r across groups, 0.36": partial(correlation, "moderate", 0),
    "r across groups, 0.81 and skewed": partial(correlation, "high", 0),
    "r across groups, 0": partial(correlation, "none", 0),
    "r with the 20 controls, 0.36": partial(correlation, "moderate", 20),
    "Sign agreement, 0.68": sign_agreement,
}


def coverage(trial: Trial, runs: int, trials: int = TRIALS) -> float:
    rng, covered = np.random.default_rng(runs), 0
    for _ in range(trials):
        (low, high), truth = trial(rng, runs)
        covered += low is not None and high is not None and bool(low <= truth <= high)
    return covered / trials


if __name__ == "__main__":
    print("| Interval |", *(f"{runs} runs |" for runs in RUNS))
    print("|---" * (1 + len(RUNS)) + "|")
    for name, trial in (SCORES | CORRELATIONS | {"Mean of exponential scores": skewed_mean}).items():
        print(f"| {name} |", *(f"{coverage(trial, runs):.1%} |" for runs in RUNS), flush=True)
