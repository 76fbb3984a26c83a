"""Graphs as the arrays that kernels read.

Links from the inputs and the bias are a dense table for each eight units, [inputs + 1, 8], with the outputs
first. Links between units follow as a list, in which those into a unit come before those out of it.
"""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Array, Doubles, Integers, Mask
from evoq.jit.simd import aligned
from evoq.learning.discrete.lanes import LANES
from evoq.networks.graph import Graph, from_arrays, to_arrays


class Packed(NamedTuple):
    """Each array has a row for each member."""

    weights: Doubles
    present: Doubles
    """1 where a weight is a link's, and 0 where it only fills a table."""
    sources: Array
    targets: Array
    sizes: Integers
    """Tables, and links between units."""


class Workspace(NamedTuple):
    """One thread's working memory. `inputs` and `values` have a row each for this step and the last."""

    inputs: Integers
    values: Doubles
    action_mask: Mask
    sums: Doubles
    signals: Doubles
    grads: Doubles
    traces: Doubles


class Pack:
    """All the genes are handled at once: a graph at a time would take longer than its episodes do."""

    def __init__(self, graphs: list[Graph]) -> None:
        self._genes = genes = to_arrays(graphs)
        self._inputs, self._outputs = genes["ends"].tolist()
        rows, enabled, count = self._inputs + 1, genes["enabled"], len(graphs)
        members = np.arange(count).repeat(genes["lengths"])
        sources, targets, units = _units(
            members, genes["sources"] - rows, genes["targets"] - rows, self._outputs
        )
        tables = -(-units // LANES)
        places = (targets // LANES * rows + sources + rows) * LANES + targets % LANES

        inner = (enabled & (sources >= 0)).nonzero()[0]
        depths = _depths(members[inner], sources[inner], targets[inner], (count, units.max()))
        inner = inner[np.lexsort((sources[inner], depths, members[inner]))]
        owners, links = members[inner], np.bincount(members[inner], minlength=count)
        listed = np.arange(len(inner)) - np.searchsorted(owners, owners)
        places[inner] = tables[owners] * rows * LANES + listed
        ends = np.zeros((2, count, links.max()), np.uint32)
        ends[:, owners, listed] = sources[inner], targets[inner]

        width = (tables.max() * rows + -(-links.max() // LANES)) * LANES
        weights, present = aligned(count, width, dtype=float), aligned(count, width, dtype=float)
        self._places = members[enabled], places[enabled]
        weights[self._places], present[self._places] = genes["weights"][enabled], 1.0
        self.arrays = Packed(weights, present, ends[0], ends[1], np.stack([tables, links], axis=1))

    def graphs(self) -> list[Graph]:
        """With the weights as they now are."""
        weights = self._genes["weights"].copy()
        weights[self._genes["enabled"]] = self.arrays.weights[self._places]
        return from_arrays({**self._genes, "weights": weights})

    def workspace(self) -> Workspace:
        inputs, values = aligned(2, self._inputs, dtype=int), aligned(2, self._inputs, dtype=float)
        sums, signals, grads = aligned(3, self.arrays.sizes[:, 0].max() * LANES, dtype=float)
        action_mask = aligned(self._outputs, dtype=bool)
        action_mask[:] = True
        return Workspace(
            inputs,
            values,
            action_mask,
            sums,
            signals,
            grads,
            aligned(self.arrays.weights.shape[1], dtype=float),
        )


def _units(
    members: Integers, sources: Integers, targets: Integers, outputs: int
) -> tuple[Integers, Integers, Integers]:
    """Genes' ends, counted from the first output, with no gaps; and each member's count of units."""
    span = targets.max() + 1
    hidden = np.unique((members * span + targets)[targets >= outputs])
    firsts = np.searchsorted(hidden, np.arange(members[-1] + 2) * span)
    for nodes in (sources, targets):
        at = (nodes >= outputs).nonzero()[0]
        nodes[at] = outputs + np.searchsorted(hidden, members[at] * span + nodes[at]) - firsts[members[at]]
    return sources, targets, outputs + np.diff(firsts)


def _depths(members: Integers, sources: Integers, targets: Integers, shape: tuple[int, int]) -> Integers:
    """For each link between units, the most such links that lead up to it."""
    depths = np.zeros(shape, np.int64)
    for _ in range(shape[1]):
        below = depths[members, sources]
        if (below < depths[members, targets]).all():
            return below
        np.maximum.at(depths, (members, targets), below + 1)
    raise ValueError("a network has a loop")
