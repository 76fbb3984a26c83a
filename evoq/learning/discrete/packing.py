"""Graphs as the arrays that kernels read.

Links from the inputs and the bias are a dense table for each eight units, [inputs + 1, 8], with the outputs
first. Links between units follow as a list, in which those into a unit come before those out of it.
"""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Array, Doubles, Integers, Mask
from evoq.learning.discrete.lanes import LANES
from evoq.networks.graph import Graph


class Packed(NamedTuple):
    """Each array has a row for each member."""

    weights: Doubles
    present: Doubles
    """1 where a weight is a link's, and 0 where it only fills a table."""
    sources: Array
    targets: Array
    sizes: Integers
    """Tables, and links between units."""


class Scratch(NamedTuple):
    """One thread's working memory. `inputs` and `values` have a row each for this step and the last."""

    inputs: Integers
    values: Doubles
    allowed: Mask
    sums: Doubles
    signals: Doubles
    slopes: Doubles
    traces: Doubles


class Pack:
    def __init__(self, graphs: list[Graph]) -> None:
        self._graphs, self._rows = graphs, graphs[0].inputs + 1
        self._tables = -(-max(len(graph.depths) for graph in graphs) // LANES)
        links = max(len(graph.inner) for graph in graphs)
        shape = len(graphs), (self._tables * self._rows + -(-links // LANES)) * LANES
        sources, targets = np.zeros((2, len(graphs), links), np.uint32)
        self.arrays = Packed(
            _aligned(*shape), _aligned(*shape), sources, targets, np.zeros((shape[0], 2), int)
        )
        self._places = [self._put(member, graph) for member, graph in enumerate(graphs)]

    def _put(self, member: int, graph: Graph) -> Integers:
        """Fill a member's rows, and give the place of each enabled gene's weight."""
        arrays, rows, tables = self.arrays, self._rows, -(-len(graph.depths) // LANES)
        sources, units = graph.places[0], graph.places[1] - rows
        places = (units // LANES * rows + sources) * LANES + units % LANES
        inner = graph.inner[graph.enabled[graph.inner]]
        senders = sources[inner] - rows
        inner = inner[np.lexsort((senders, np.array(list(graph.depths.values()))[senders]))]
        places[inner] = tables * rows * LANES + np.arange(len(inner))
        arrays.sources[member, : len(inner)] = sources[inner] - rows
        arrays.targets[member, : len(inner)] = units[inner]
        arrays.sizes[member] = tables, len(inner)
        places = places[graph.enabled]
        arrays.weights[member, places], arrays.present[member, places] = graph.weights[graph.enabled], 1.0
        return places

    def graphs(self) -> list[Graph]:
        """With the weights as they now are."""
        learned = []
        for graph, row, places in zip(self._graphs, self.arrays.weights, self._places, strict=True):
            weights = graph.weights.copy()
            weights[graph.enabled] = row[places]
            learned.append(graph.with_weights(weights))
        return learned

    def scratch(self) -> Scratch:
        seen, units = (2, self._rows - 1), _aligned(3, self._tables * LANES)
        allowed, traces = np.ones(self._graphs[0].outputs, bool), _aligned(1, self.arrays.weights.shape[1])
        return Scratch(np.zeros(seen, np.int64), np.zeros(seen), allowed, *units, traces[0])


def _aligned(rows: int, columns: int) -> Doubles:
    """Zeros that begin on a cache line, so that no load of eight spans two."""
    spare = np.zeros(rows * columns + LANES)
    first = -spare.ctypes.data // 8 % LANES
    return spare[first : first + rows * columns].reshape(rows, columns)
