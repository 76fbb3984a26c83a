"""How a claim is judged. The unit is always the run.

A claim is some tests. A test is a measured quantity, and the range where the claim puts it.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evoq.analysis.statistics import Interval, difference_interval, estimate, known, pairs_interval
from evoq.arrays import Doubles

FEWEST_RUNS = 5
"""In each group, for an interval."""

RULE = (
    "Each claim is one or more tests, fixed before any run. A test passes if its value's 95% interval lies "
    "wholly in the claimed range, fails if it lies wholly outside, and is otherwise open. A claim is "
    "replicated if all its tests pass, and contradicted if any fails. Intervals are Student's t on the "
    "jackknife over runs, which for a difference of means is Welch's. "
    f"A test needs {FEWEST_RUNS} runs a group."
)

Verdict = Literal["replicated", "contradicted", "inconclusive"]


class Measured(NamedTuple):
    """A value, its 95% interval, and the runs in each of its groups. None where undefined."""

    runs: tuple[int, ...] = ()
    value: float | None = None
    low: float | None = None
    high: float | None = None


class Test(NamedTuple):
    """The claim is that the quantity lies strictly between `above` and `below`."""

    quantity: str
    ours: Measured
    above: float = -math.inf
    below: float = math.inf
    published: float | None = None

    @property
    def outcome(self) -> Literal["passes", "fails", "open"]:
        low, high = self.ours.low, self.ours.high
        if low is None or high is None:
            return "open"
        if self.above < low and high < self.below:
            return "passes"
        return "fails" if high < self.above or self.below < low else "open"


class Claim(NamedTuple):
    text: str
    tests: Sequence[Test]

    @property
    def verdict(self) -> Verdict:
        outcomes = {test.outcome for test in self.tests}
        if "fails" in outcomes:
            return "contradicted"
        return "replicated" if outcomes == {"passes"} else "inconclusive"


def mean(values: ArrayLike) -> Measured:
    found = estimate(values)
    return _measured((found.n,), found.mean, (found.low, found.high))


def lead(first: ArrayLike, second: ArrayLike) -> Measured:
    """The mean of the first group minus that of the second."""
    a, b = known(first), known(second)
    value = float(a.mean() - b.mean()) if len(a) and len(b) else None
    return _measured((len(a), len(b)), value, difference_interval(a, b))


def correlation(matrix: Doubles, first: Sequence[int], second: Sequence[int] | None = None) -> Measured:
    """The mean over distinct pairs within one group, or across two. NaN marks a constant map."""
    given = [first] if second is None else [first, second]
    groups = [np.array([n for n in group if np.isfinite(matrix[n, n])], int) for group in given]
    block = np.where(np.equal.outer(groups[0], groups[-1]), np.nan, matrix[np.ix_(groups[0], groups[-1])])
    value = float(pairs.mean()) if len(pairs := known(block)) else None
    return _measured(tuple(map(len, groups)), value, pairs_interval(block, within=second is None))


def _measured(runs: tuple[int, ...], value: float | None, interval: Interval) -> Measured:
    return Measured(runs, value, *interval) if min(runs) >= FEWEST_RUNS else Measured(runs, value)
