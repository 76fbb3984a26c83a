"""Intervals and tests whose unit is the run. They are seeded, so the same runs give the same figures."""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evoq.arrays import Doubles

RESAMPLES = 4000
FEWEST_FOR_INTERVAL = 3
FEWEST_FOR_TEST = 2


class Estimate(NamedTuple):
    """Mean, standard deviation (ddof 0) and 95% bootstrap interval of the mean. None where undefined."""

    n: int
    mean: float | None = None
    std: float | None = None
    low: float | None = None
    high: float | None = None


def known(values: ArrayLike) -> Doubles:
    """The finite values, flat. None counts as unknown."""
    flat = np.asarray(values, np.float64).ravel()
    return flat[np.isfinite(flat)]


def estimate(values: ArrayLike) -> Estimate:
    """From one value a run."""
    sample = known(values)
    if not (n := len(sample)):
        return Estimate(0)
    ends = interval(resamples(n) @ sample / n) if n >= FEWEST_FOR_INTERVAL else (None, None)
    return Estimate(n, float(sample.mean()), float(sample.std()), *ends)


def interval(replicates: Doubles) -> tuple[float | None, float | None]:
    """The middle 95%."""
    if not len(replicates := known(replicates)):
        return None, None
    low, high = np.quantile(replicates, [0.025, 0.975])
    return float(low), float(high)


def welch(first: ArrayLike, second: ArrayLike) -> float | None:
    """The two-sided p of Welch's t-test. None if a side has under two values, or neither varies."""
    from scipy.special import stdtr  # scipy.stats takes several times as long to import

    a, b = known(first), known(second)
    if min(len(a), len(b)) < FEWEST_FOR_TEST or not (np.ptp(a) or np.ptp(b)):
        return None
    errors = np.array([a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)])
    freedom = 1 / ((errors / errors.sum()) ** 2 / [len(a) - 1, len(b) - 1]).sum()
    return float(2 * stdtr(freedom, -abs(a.mean() - b.mean()) / math.sqrt(errors.sum())))


def permutation(first: ArrayLike, second: ArrayLike) -> float | None:
    """The two-sided p of a permutation test on the difference of means."""
    a, b = known(first), known(second)
    if min(len(a), len(b)) < FEWEST_FOR_TEST:
        return None
    both = np.concatenate([a, b])
    return p_value(np.abs(relabellings(len(a), len(b)) @ (both - both.mean())))


def p_value(statistics: Doubles) -> float | None:
    """The share of relabellings whose statistic is at least that of the first, the true labelling."""
    if not np.isfinite(statistics[0]):
        return None
    statistics = known(statistics)
    return float(np.mean(statistics >= statistics[0] - 1e-9 * np.abs(statistics).max()))


@lru_cache(maxsize=16)
def resamples(n: int, side: int = 0) -> Doubles:
    """How often each of n runs is drawn, [RESAMPLES, n]. Two sides are drawn independently."""
    draws = np.random.default_rng([n, side]).integers(n, size=(RESAMPLES, n))
    places = draws + n * np.arange(RESAMPLES)[:, None]
    return np.bincount(places.ravel(), minlength=places.size).reshape(-1, n).astype(np.float64)


@lru_cache(maxsize=16)
def relabellings(first: int, second: int) -> Doubles:
    """Rows that mark the first group's runs with 1: the true one, then all others or a sample of them."""
    truth = np.repeat([1.0, 0.0], [first, second])
    if math.comb(first + second, first) <= RESAMPLES:
        chosen = np.array(list(combinations(range(first + second), first)))
        marks = np.zeros((len(chosen), len(truth)))
        np.put_along_axis(marks, chosen, 1.0, axis=1)
        return marks
    shuffled = np.random.default_rng([first, second]).permuted(np.tile(truth, (RESAMPLES - 1, 1)), axis=1)
    return np.vstack([truth, shuffled])
