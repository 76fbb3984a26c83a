"""Species: who belongs with whom, and how many children each may have."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from evoq.arrays import Array, Doubles, Integers
from evoq.config.neat import NeatSettings
from evoq.networks.graph import Graph, to_arrays


@dataclass
class Species:
    """`record` is its best fitness ever, set `stale` generations ago."""

    id: int
    representative: Graph
    age: int = 0
    stale: int = 0
    record: float = -np.inf
    members: Integers = field(default_factory=lambda: np.empty(0, np.int64))


class Distances:
    """From every one of some genomes to any other: c1·E/N + c2·D/N + c3·W."""

    def __init__(self, genomes: list[Graph], settings: NeatSettings) -> None:
        self._genes, self._settings = to_arrays(genomes), settings
        self._ends = np.cumsum(self._genes["lengths"])

    def to(self, other: Graph) -> Doubles:
        ids, lengths, settings = self._genes["ids"], self._genes["lengths"], self._settings
        places = np.full(max(ids.max(), other.ids[-1]) + 1, -1)
        places[other.ids] = np.arange(len(other.ids))
        places = places[ids]
        found = places >= 0
        matched = self._sums(found)
        apart = self._sums(found * np.abs(self._genes["weights"] - other.weights[places]))
        beyond_ours = len(other.ids) - np.searchsorted(other.ids, ids[self._ends - 1], side="right")
        excess = self._sums(ids > other.ids[-1]) + beyond_ours
        disjoint = lengths + len(other.ids) - 2 * matched - excess
        unmatched = settings.excess_distance * excess + settings.disjoint_distance * disjoint
        larger = np.maximum(lengths, len(other.ids))
        return unmatched / larger + settings.weight_distance * apart / np.maximum(matched, 1)

    def _sums(self, values: Array) -> Doubles:
        return np.add.reduceat(values, self._ends - self._genes["lengths"], dtype=np.float64)


def divide(
    genomes: list[Graph], known: list[Species], threshold: float, next_id: int, settings: NeatSettings
) -> Iterator[Species]:
    """Put each genome in the first species that is near enough, or found one. Empty species end."""
    distances, free = Distances(genomes, settings), np.ones(len(genomes), bool)
    waiting = known[::-1]
    while free.any():
        near = np.zeros_like(free)
        if waiting:
            species = waiting.pop()
        else:
            founder = int(free.argmax())
            species, next_id, near[founder] = Species(next_id, genomes[founder]), next_id + 1, True
        near |= free & (distances.to(species.representative) < threshold)
        if near.any():
            species.members = near.nonzero()[0]
            free &= ~near
            yield species


def apportion(shares: Doubles, total: int) -> Integers:
    """Whole numbers that sum to `total`, by largest remainder. Some share must be positive."""
    exact = shares / shares.sum() * total
    counts = exact.astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts
