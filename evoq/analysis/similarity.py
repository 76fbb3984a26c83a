"""Turns a matrix of pairs into statistics for groups.

Pairs that share a critic are not independent, so intervals leave out critics in turn and tests relabel them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from evoq.analysis import statistics
from evoq.analysis.groups import members_of
from evoq.arrays import Doubles, Mask
from evoq.errors import Mistake


class Pairs(NamedTuple):
    """Mean, SD (ddof 0) and 95% interval over the distinct pairs of a critic from `a` and one from `b`."""

    a: str
    b: str
    mean: float | None
    std: float | None
    pairs: int
    low: float | None = None
    high: float | None = None


class Contrast(NamedTuple):
    """`separation` is the two groups' mean similarity within, minus that across; its p is one-sided.

    `difference` is the similarity within `a` minus that within `b`; its p is two-sided.
    """

    a: str
    b: str
    separation: float | None
    separation_p: float | None
    difference: float | None
    difference_p: float | None


class Clusters(NamedTuple):
    """Average linkage on Euclidean distances between rows. `linkage` is SciPy's, over the critics `among`.

    `order` has those critics as the tree's leaves. `labels` has each critic's cluster, from 1, or None.
    """

    among: list[int]
    linkage: list[list[float]]
    order: list[int]
    labels: list[int | None]


@dataclass(frozen=True, eq=False)
class Similarity:
    """One measure. `matrix` is masked where that is undefined, as for a constant map."""

    matrix: np.ma.MaskedArray[Any, Any]
    groups: list[Pairs]
    tests: list[Contrast]
    controls: list[Pairs]
    clusters: Clusters | None

    def between(self, a: str, b: str) -> Pairs:
        for pairs in self.groups:
            if {pairs.a, pairs.b} == {a, b}:
                return pairs
        raise Mistake(f"no pairs of critics lie between the groups {a} and {b}")

    def to_dict(self) -> dict[str, Any]:
        tables: dict[str, Any] = {"groups": self.groups, "tests": self.tests, "controls": self.controls}
        return {
            "matrix": self.matrix.tolist(),
            **{name: [row._asdict() for row in rows] for name, rows in tables.items()},
            **({"clusters": self.clusters._asdict()} if self.clusters else {}),
        }


def similarity(
    matrix: Doubles,
    groups: list[str],
    control: str,
    clustered: bool = False,
    left_out: Sequence[int] = (),
    duplicates: Mask | None = None,
    lowest: float = -1.0,
) -> Similarity:
    """`matrix` covers the critics whose `groups` are given, then the random controls. NaN is undefined.

    Statistics omit the critics `left_out` and the pairs in `duplicates`. Entries lie from `lowest` to 1.
    """
    count, usable = len(groups), np.isfinite(matrix.diagonal())
    usable[list(left_out)] = False
    members = {group: [n for n in numbers if usable[n]] for group, numbers in members_of(groups).items()}
    everyone = members | {control: [n for n in range(count, len(matrix)) if usable[n]]}
    pairs = matrix.copy()
    np.fill_diagonal(pairs, np.nan)
    if duplicates is not None:
        pairs[:count, :count][duplicates] = np.nan
    among = np.flatnonzero(usable[:count]).tolist()
    return Similarity(
        np.ma.masked_invalid(matrix[:count, :count]),
        [_pairs(pairs, members, a, b, lowest) for a, b in combinations_with_replacement(members, 2)],
        [_contrast(pairs, members, a, b) for a, b in combinations(members, 2)],
        [_pairs(pairs, everyone, a, control, lowest) for a in everyone],
        cluster(matrix[:count, :count], among, sum(map(bool, members.values()))) if clustered else None,
    )


def cluster(matrix: Doubles, among: list[int], groups: int) -> Clusters:
    """Figure 5 of Leite et al. (2020). The tree is cut into as many clusters as there are groups, or two."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    if len(among) < 2:
        return Clusters(among, [], among, [1 if n in among else None for n in range(len(matrix))])
    tree = hierarchy.linkage(pdist(matrix[np.ix_(among, among)]), "average")
    labels = dict(zip(among, hierarchy.fcluster(tree, max(groups, 2), "maxclust").tolist(), strict=True))
    order = [among[leaf] for leaf in hierarchy.leaves_list(tree)]
    return Clusters(among, tree.tolist(), order, [labels.get(n) for n in range(len(matrix))])


def _pairs(matrix: Doubles, members: dict[str, list[int]], a: str, b: str, lowest: float) -> Pairs:
    block = matrix[np.ix_(members[a], members[b])]
    values = statistics.known(block[np.triu_indices(len(block), 1)] if a == b else block)
    if not len(values):
        return Pairs(a, b, None, None, 0)
    ends = statistics.pairs_interval(block, a == b, lowest)
    return Pairs(a, b, float(values.mean()), float(values.std()), len(values), *ends)


def _contrast(matrix: Doubles, members: dict[str, list[int]], a: str, b: str) -> Contrast:
    sizes, both = (len(members[a]), len(members[b])), members[a] + members[b]
    if min(sizes) < statistics.FEWEST_FOR_TEST:
        return Contrast(a, b, None, None, None, None)
    block, first = matrix[np.ix_(both, both)], statistics.relabellings(*sizes)
    second = 1 - first
    within_a, within_b = _weighted_mean(block, first, first), _weighted_mean(block, second, second)
    separation = (within_a + within_b) / 2 - _weighted_mean(block, first, second)
    difference = within_a - within_b
    if np.isnan(separation[0]):
        return Contrast(a, b, None, None, None, None)
    p = statistics.p_value(separation), statistics.p_value(np.abs(difference))
    return Contrast(a, b, float(separation[0]), p[0], float(difference[0]), p[1])


def _weighted_mean(block: Doubles, rows: Doubles, columns: Doubles) -> Doubles:
    """The mean of the known entries, once for each pair of weightings of rows [k, n] and columns [k, m]."""
    known = np.isfinite(block)
    sums = (np.einsum("km,km->k", rows @ part, columns) for part in (np.where(known, block, 0), known * 1.0))
    return statistics.ratio(*sums)
