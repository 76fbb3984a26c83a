"""Networks of any shape without loops, as NEAT evolves them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from evoq.arrays import Arrays, Doubles, Integers, Mask

_GENES = ("ids", "sources", "targets", "weights", "enabled")


def sigmoid(sums: Doubles) -> Doubles:
    return 1 / (1 + np.exp(np.minimum(-sums, 700.0)))


@dataclass(frozen=True, eq=False)
class Graph:
    """Sigmoid units joined by links, one a gene, in the order of their ids (NEAT's innovation numbers).

    Nodes are numbered: the inputs, a bias that is always 1, the outputs, then hidden units.
    There is no loop even through links that are not enabled. Arrays are shared, so never changed.
    """

    inputs: int
    outputs: int
    ids: Integers
    sources: Integers
    targets: Integers
    weights: Doubles
    enabled: Mask

    @classmethod
    def layered(cls, inputs: int, hidden: int, outputs: int, scale: float, rng: np.random.Generator) -> Self:
        """Every link from layer to layer, and from the bias, with weights N(0, scale²)."""
        first, last = np.arange(inputs + 1), inputs + 1 + np.arange(outputs)
        middle = last[-1] + 1 + np.arange(hidden)
        layers = [(first, middle), (np.append(inputs, middle), last)] if hidden else [(first, last)]
        sources = np.concatenate([np.repeat(below, len(above)) for below, above in layers])
        targets = np.concatenate([np.tile(above, len(below)) for below, above in layers])
        count = len(sources)
        weights = scale * rng.standard_normal(count)
        return cls(inputs, outputs, np.arange(count), sources, targets, weights, np.ones(count, bool))

    def with_weights(self, weights: Doubles) -> Self:
        return replace(self, weights=weights)

    @property
    def output_nodes(self) -> range:
        return range(self.inputs + 1, self.inputs + 1 + self.outputs)

    @cached_property
    def hidden(self) -> list[int]:
        return sorted(set(self.targets[self.targets >= self.output_nodes.stop].tolist()))

    @cached_property
    def depths(self) -> dict[int, int]:
        """For each unit, outputs first, the most units that a signal passes through to reach it."""
        depths = dict.fromkeys([*self.output_nodes, *self.hidden], 0)
        inner = self.sources > self.inputs
        links = list(zip(self.sources[inner].tolist(), self.targets[inner].tolist(), strict=True))
        for _ in depths:
            late = [(source, target) for source, target in links if depths[target] <= depths[source]]
            if not late:
                return depths
            for source, target in late:
                depths[target] = max(depths[target], depths[source] + 1)
        raise ValueError("the network has a loop")

    @cached_property
    def places(self) -> Integers:
        """Each gene's source and target [2, genes], with nodes renumbered so as to leave no gaps."""
        nodes = [*range(self.output_nodes.stop), *self.hidden]
        return np.searchsorted(nodes, np.array([self.sources, self.targets]))

    @cached_property
    def arrivals(self) -> list[tuple[int, Integers]]:
        """Each unit's place and the enabled genes that lead to it, in an order fit for computing."""
        units = self.inputs + 1 + np.argsort(list(self.depths.values()), kind="stable")
        return [(unit, (self.enabled & (self.places[1] == unit)).nonzero()[0]) for unit in units.tolist()]

    @np.errstate(all="ignore")
    def signals(self, observations: Doubles) -> tuple[Doubles, Doubles]:
        """What each node takes in and gives out [..., places], given observations [..., inputs]."""
        signals = np.ones((*observations.shape[:-1], self.inputs + 1 + len(self.depths)))
        signals[..., : self.inputs] = observations
        sums = signals.copy()
        for unit, genes in self.arrivals:
            sums[..., unit] = signals[..., self.places[0, genes]] @ self.weights[genes]
            signals[..., unit] = sigmoid(sums[..., unit])
        return sums, signals

    def output_sums(self, observations: Doubles) -> Doubles:
        """The outputs [..., outputs] before their sigmoid."""
        return self.signals(observations)[0][..., self.output_nodes]

    def dense_layers(self) -> list[tuple[Doubles, Doubles]]:
        """The same network as (W, b) pairs, of which the last gives the `output_sums`.

        Each takes the inputs, followed by the sigmoids of all the layers before it.
        """
        depths = np.array(list(self.depths.values()))
        matrix = np.zeros((self.inputs + 1 + len(depths),) * 2)
        np.add.at(matrix, tuple(self.places[:, self.enabled]), self.weights[self.enabled])
        known, layers = list(range(self.inputs)), []
        groups = [(self.inputs + 1 + np.flatnonzero(depths == n)).tolist() for n in range(depths.max())]
        for units in [*groups, list(self.output_nodes)]:
            layers.append((matrix[np.ix_(known, units)], matrix[self.inputs, units]))
            known += units
        return layers


def greedy(sums: Doubles, action_mask: Mask, scale: float) -> Integers:
    """The first allowed action [...] of highest value, which is `scale` times its output.

    Sums [..., actions] are compared, since outputs that differ can both round to 1.
    """
    lowest = np.finfo(np.float64).min
    return np.where(action_mask, np.fmax(np.sign(scale) * sums, lowest), -np.inf).argmax(axis=-1)


def to_arrays(graphs: list[Graph]) -> Arrays:
    """One or more graphs of the same inputs and outputs, end to end."""
    genes = {name: np.concatenate([getattr(graph, name) for graph in graphs]) for name in _GENES}
    lengths = np.array([len(graph.ids) for graph in graphs])
    return {**genes, "lengths": lengths, "ends": np.array([graphs[0].inputs, graphs[0].outputs])}


def from_arrays(arrays: Arrays) -> list[Graph]:
    inputs, outputs = arrays["ends"].tolist()
    genes, edges = [arrays[name] for name in _GENES], [0, *np.cumsum(arrays["lengths"]).tolist()]
    return [
        Graph(inputs, outputs, *(array[first:last] for array in genes)) for first, last in pairwise(edges)
    ]
