"""How a claim is judged. The unit is always the run.

A claim is some tests. A test is a figure, and the range where the claim puts it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evoq.analysis.statistics import known
from evoq.arrays import Doubles

FEWEST_RUNS = 5
"""In each group, for an interval."""

RULE = (
    "Each claim is one or more tests, fixed before any run. A test passes if its figure's 95% interval lies "
    "wholly in the claimed range, fails if it lies wholly outside, and is otherwise open. A claim is "
    "replicated if all its tests pass, and contradicted if any fails. Intervals here are Student's t on the "
    f"jackknife over runs, which for a difference of means is Welch's, and need {FEWEST_RUNS} runs a group."
)

Verdict = Literal["replicated", "contradicted", "inconclusive"]


class Measured(NamedTuple):
    """A figure, its 95% interval, and the runs in each of its groups. None where undefined."""

    runs: tuple[int, ...] = ()
    value: float | None = None
    low: float | None = None
    high: float | None = None


class Test(NamedTuple):
    """The claim is that the figure lies strictly between `above` and `below`."""

    figure: str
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


def jackknife(statistic: Callable[..., float], *groups: np.ndarray) -> Measured:
    """Each run is left out in turn. The groups' variances add, with Satterthwaite's degrees of freedom."""
    from scipy.special import stdtrit

    sizes = tuple(map(len, groups))
    if not min(sizes):
        return Measured(sizes)
    value = float(statistic(*groups))
    if min(sizes) < FEWEST_RUNS:
        return Measured(sizes, value)
    variances = np.zeros(len(groups))
    for g, group in enumerate(groups):
        others = [statistic(*groups[:g], np.delete(group, n), *groups[g + 1 :]) for n in range(len(group))]
        variances[g] = (len(group) - 1) * np.var(others)
    if not (total := variances.sum()):
        return Measured(sizes, value, value, value)
    freedom = 1 / ((variances / total) ** 2 / (np.array(sizes) - 1)).sum()
    reach = float(stdtrit(freedom, 0.975) * math.sqrt(total))
    return Measured(sizes, value, value - reach, value + reach)


def mean(values: ArrayLike) -> Measured:
    return jackknife(np.mean, known(values))


def lead(first: ArrayLike, second: ArrayLike) -> Measured:
    """The mean of the first group less that of the second."""
    return jackknife(lambda a, b: a.mean() - b.mean(), known(first), known(second))


def correlation(matrix: Doubles, first: Sequence[int], second: Sequence[int] | None = None) -> Measured:
    """The mean over distinct pairs within one group, or across two. NaN marks a constant map."""
    given = [first] if second is None else [first, second]
    groups = [np.array([n for n in group if np.isfinite(matrix[n, n])], int) for group in given]
    if second is not None:
        return jackknife(lambda a, b: matrix[np.ix_(a, b)].mean(), *groups)
    if len(groups[0]) < 2:
        return Measured((len(groups[0]),))
    return jackknife(lambda a: matrix[np.ix_(a, a)][np.triu_indices(len(a), 1)].mean(), *groups)
