"""Intervals and tests, against SciPy and against simulations whose truth is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.cluster import hierarchy

from benchmarks import intervals
from evoq.analysis.measures import ranks
from evoq.analysis.similarity import similarity
from evoq.analysis.statistics import estimate, pairs_interval, permutation, welch


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(arrays(np.float32, st.integers(1, 30), elements=st.floats(allow_nan=False, width=32)))
def test_ranks_are_scipys(values):
    np.testing.assert_array_equal(ranks(values), stats.rankdata(values))


@pytest.mark.parametrize("sizes", [(2, 2), (4, 7), (20, 15)])
def test_tests_are_scipys(sizes):
    rng = np.random.default_rng(1)
    a, b = rng.normal(0, 1, sizes[0]), rng.normal(1, 3, sizes[1])
    assert welch(a, b) == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue, rel=1e-9)
    expected = stats.permutation_test(
        (a, b), lambda x, y, axis: abs(x.mean(axis) - y.mean(axis)), alternative="greater", random_state=rng
    )
    assert permutation(a, b) == pytest.approx(expected.pvalue, abs=1e-9 if sum(sizes) < 12 else 0.03)


@pytest.mark.parametrize("n", [3, 100])
def test_a_means_interval_is_students(n):
    sample = np.random.default_rng(0).normal(5, 2, n)
    found = estimate([*sample, None, np.nan])
    assert (found.n, found.mean, found.std) == (n, sample.mean(), sample.std())
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(sample, 0).confidence_interval())


@pytest.mark.parametrize("kind", intervals.SCORES)
def test_intervals_of_scores_cover_95_in_100_from_three_runs(kind):
    assert 0.93 <= intervals.coverage(intervals.SCORES[kind], 3, 2000) <= 0.975


@pytest.mark.parametrize("kind", intervals.CORRELATIONS)
def test_intervals_of_correlations_cover_at_least_92_from_five_runs(kind):
    assert intervals.coverage(intervals.CORRELATIONS[kind], 5, 1500) >= 0.92


def test_a_correlations_interval_is_the_jackknifes_on_fishers_scale():
    block = np.corrcoef(np.random.default_rng(0).normal(size=(6, 9)) + np.arange(9) / 3)
    np.fill_diagonal(block, np.nan)
    mean, others = np.nanmean(block), [np.nanmean(np.delete(np.delete(block, n, 0), n, 1)) for n in range(6)]
    expected = stats.t.interval(0.95, 4, np.arctanh(mean), np.sqrt(5 * np.var(others)) / (1 - mean**2))
    assert pairs_interval(block, within=True) == pytest.approx(np.tanh(expected))


def test_too_little_is_none():
    assert estimate([]) == (0, None, None, None, None)
    assert estimate([1.0, 3.0]) == (2, 2.0, 1.0, None, None)
    assert [welch([1], [1, 2]), welch([0.1] * 3, [0.7] * 3), permutation([1], [1, 2])] == [None] * 3
    assert permutation([1, 1], [1, 1]) == 1


def shared_factor(loadings):
    """Correlations of critics that each share their own part of one map, so that pairs are dependent."""
    matrix = np.outer(loadings, loadings)
    np.fill_diagonal(matrix, 1)
    return matrix


def test_the_unit_is_the_run_so_false_alarms_are_rare():
    rng, groups = np.random.default_rng(0), ["a"] * 20 + ["b"] * 20
    alarms, naive_alarms, covered = [], [], []
    for _ in range(200):
        matrix = shared_factor(rng.uniform(0.2, 1, 40))
        found, upper = similarity(matrix, groups, "random"), np.triu_indices(20, 1)
        alarms.append(found.tests[0].difference_p < 0.05)
        naive_alarms.append(welch(matrix[:20, :20][upper], matrix[20:, 20:][upper]) < 0.05)
        covered += [pairs.low <= 0.36 <= pairs.high for pairs in found.groups]
    assert np.mean(alarms) < 0.09
    assert np.mean(naive_alarms) > 0.4
    assert 0.9 < np.mean(covered) < 0.98


def test_groups_that_differ_are_told_apart():
    matrix = np.zeros((7, 7))
    matrix[:4, :4], matrix[4:, 4:] = 0.8, 0.2
    np.fill_diagonal(matrix, 1)
    found = similarity(matrix, list("aaaabbb"), "random", clustered=True)
    assert found.between("a", "a") == pytest.approx(("a", "a", 0.8, 0, 6, 0.8, 0.8))
    assert found.between("b", "a").pairs == 12
    assert found.tests[0][2:5] == pytest.approx((0.5, 1 / 35, 0.6))
    assert found.clusters.labels in ([1] * 4 + [2] * 3, [2] * 4 + [1] * 3)


def test_clusters_are_average_linkage_on_rows_and_pass_over_the_undefined():
    whole = np.corrcoef(np.random.default_rng(0).normal(size=(9, 12)))
    expected = hierarchy.linkage(whole[1:, 1:], "average", "euclidean")
    whole[0], whole[:, 0] = np.nan, np.nan
    found = similarity(whole, ["a"] * 9, "random", clustered=True).clusters
    np.testing.assert_allclose(found.linkage, expected)
    assert found.order == (hierarchy.leaves_list(expected) + 1).tolist()
    assert found.labels[0] is None
