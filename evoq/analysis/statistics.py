"""Intervals and tests whose unit is the run. They are seeded, so the same runs give the same results.

Every interval is Student's t on the jackknife over runs. For a mean that is the usual t interval, and for a
difference of means it is Welch's.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evoq.arrays import Array, Doubles, Integers

RELABELLINGS = 4000
FEWEST_FOR_INTERVAL = 3
FEWEST_FOR_TEST = 2

Interval = tuple[float | None, float | None]


class Estimate(NamedTuple):
    """Mean, standard deviation (ddof 0) and 95% interval of the mean. None where undefined."""

    n: int
    mean: float | None = None
    std: float | None = None
    low: float | None = None
    high: float | None = None


class Band(NamedTuple):
    """At each step: the mean, SD, 95% interval and count of the runs that span it. NaN is no interval."""

    steps: Doubles
    mean: Doubles
    deviation: Doubles
    low: Doubles
    high: Doubles
    counts: Integers


def known(values: ArrayLike) -> Doubles:
    """The finite values, flat. None counts as unknown."""
    flat = np.asarray(values, np.float64).ravel()
    return flat[np.isfinite(flat)]


def ratio(above: Array, below: Array) -> Doubles:
    """The quotient, or NaN where there is nothing to divide by."""
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 0)


def estimate(values: ArrayLike) -> Estimate:
    """From one value a run."""
    sample = known(values)
    if not (n := len(sample)):
        return Estimate(0)
    _, low, high = (float(part[0]) for part in mean_interval(sample[:, None]))
    ends = (low, high) if n >= FEWEST_FOR_INTERVAL else (None, None)
    return Estimate(n, float(sample.mean()), float(sample.std()), *ends)


def mean_interval(values: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Each column's mean and 95% interval, from values [runs, columns]. NaN is unknown, given or returned."""
    present = np.isfinite(values)
    counts = np.where(present.any(axis=0), present.sum(axis=0), np.nan)
    mean = np.where(present, values, 0).sum(axis=0) / counts
    variance = np.square(np.where(present, values - mean, 0)).sum(axis=0) / counts
    freedom = np.where(counts >= FEWEST_FOR_INTERVAL, counts - 1, np.nan)
    margin = _margin(variance / freedom, freedom)
    return mean, mean - margin, mean + margin


def band(curves: Sequence[tuple[Array, Doubles]]) -> Band:
    """From one curve (x, y) a run. With no curves it is empty."""
    steps = np.unique(np.concatenate([[], *(x for x, _ in curves)]))
    values = np.reshape(
        [np.interp(steps, x, y, np.nan, np.nan) for x, y in curves], (len(curves), len(steps))
    )
    mean, low, high = mean_interval(values)
    return Band(steps, mean, np.nanstd(values, axis=0), low, high, np.isfinite(values).sum(axis=0))


def difference_interval(first: ArrayLike, second: ArrayLike) -> Interval:
    """For the first group's mean minus the second's."""
    a, b = known(first), known(second)
    if min(len(a), len(b)) < FEWEST_FOR_INTERVAL:
        return None, None
    difference, margin = a.mean() - b.mean(), _margin(*_welch_error(a, b))
    return float(difference - margin), float(difference + margin)


def pairs_interval(block: Doubles, within: bool, lowest: float = -1.0) -> Interval:
    """For the mean of correlations [n, m] between two groups' runs, or `within` one. NaN is no pair.

    It is formed on Fisher's z scale, so it stays between `lowest` and 1.
    """
    present = np.isfinite(block)
    if min(present.any(axis=0).sum(), present.any(axis=1).sum()) < FEWEST_FOR_INTERVAL:
        return None, None
    centre, radius = (1 + lowest) / 2, (1 - lowest) / 2
    values = np.where(present, (block - centre) / radius, 0)
    total, count = values.sum(), present.sum()
    # Within a group, a run has both a row and a column. Runs come in pairs there, so n - 2 are free.
    axes, share = ((1,), 2) if within else ((1, 0), 1)
    variances, freedoms = [], []
    for axis in axes:
        sums, counts = (share * part.sum(axis)[present.any(axis)] for part in (values, present))
        if (counts == count).any():  # One run is in every pair.
            return None, None
        variances.append((len(sums) - 1) * np.var((total - sums) / (count - counts)))
        freedoms.append(len(sums) - share)
    mean = np.clip(total / count, -1 + 1e-12, 1 - 1e-12)
    margin = _margin(*_combined(variances, freedoms)) / (1 - mean**2)
    low, high = centre + radius * np.tanh(np.arctanh(mean) + np.array([-margin, margin]))
    return float(low), float(high)


def _margin(variance: ArrayLike, freedom: ArrayLike) -> Doubles:
    """Half the width of a 95% interval, from an estimate's variance and its degrees of freedom."""
    from scipy.special import stdtrit  # Importing scipy.stats takes several times as long.

    return np.asarray(stdtrit(freedom, 0.975) * np.sqrt(variance))


def _combined(variances: Sequence[float], freedoms: Sequence[int]) -> tuple[float, float]:
    """The sum of independent variances, and Satterthwaite's degrees of freedom."""
    if not (total := sum(variances)):
        return 0.0, sum(freedoms)
    return total, 1 / sum((part / total) ** 2 / n for part, n in zip(variances, freedoms, strict=True))


def _welch_error(*groups: Doubles) -> tuple[float, float]:
    return _combined([g.var(ddof=1) / len(g) for g in groups], [len(g) - 1 for g in groups])


def welch(first: ArrayLike, second: ArrayLike) -> float | None:
    """The two-sided p of Welch's t-test. None if a side has under two values, or neither varies."""
    from scipy.special import stdtr

    a, b = known(first), known(second)
    if min(len(a), len(b)) < FEWEST_FOR_TEST or not (np.ptp(a) or np.ptp(b)):
        return None
    variance, freedom = _welch_error(a, b)
    return float(2 * stdtr(freedom, -abs(a.mean() - b.mean()) / math.sqrt(variance)))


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
def relabellings(first: int, second: int) -> Doubles:
    """Rows that mark the first group's runs with 1: the true one, then all others or a sample of them."""
    truth = np.repeat([1.0, 0.0], [first, second])
    if math.comb(first + second, first) <= RELABELLINGS:
        chosen = np.array(list(combinations(range(first + second), first)))
        marks = np.zeros((len(chosen), len(truth)))
        np.put_along_axis(marks, chosen, 1.0, axis=1)
        return marks
    shuffled = np.random.default_rng([first, second]).permuted(np.tile(truth, (RELABELLINGS - 1, 1)), axis=1)
    return np.vstack([truth, shuffled])
