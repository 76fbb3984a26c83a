"""How children are made: crossover, and mutations that move weights or add structure."""

from dataclasses import replace

import numpy as np

from evoq.config.neat import NeatSettings
from evoq.networks.graph import Graph

STAYS_DISABLED = 0.75
"""The chance that a gene which either parent has disabled is disabled in their child."""


class Breeder:
    """Makes one generation. Children that gain the same structure get the same ids for it.

    `next_gene` and `next_node` are the first ids that the run has not used.
    """

    def __init__(
        self, settings: NeatSettings, next_gene: int, next_node: int, rng: np.random.Generator
    ) -> None:
        self.settings, self.next_gene, self.next_node, self.rng = settings, next_gene, next_node, rng
        self._genes: dict[tuple[int, int], int] = {}
        self._nodes: dict[int, int] = {}

    def cross(self, fitter: Graph, other: Graph) -> Graph:
        """The fitter parent's genes. Those that the other has too are averaged, or taken from either."""
        places = np.minimum(np.searchsorted(other.ids, fitter.ids), len(other.ids) - 1)
        matched = other.ids[places] == fitter.ids
        coins, switches = self.rng.random((2, len(places)))
        taken = matched & (coins < 0.5)
        share = 0.5 * matched if self.rng.random() < self.settings.averaging else taken
        weights = (1.0 - share) * fitter.weights + share * other.weights[places]
        disabled = matched & ~(fitter.enabled & other.enabled[places]) & (switches < STAYS_DISABLED)
        enabled = np.where(taken, other.enabled[places], fitter.enabled) & ~disabled
        return replace(fitter, weights=weights, enabled=enabled)

    def mutate(self, graph: Graph) -> Graph:
        settings, (move, split, join) = self.settings, self.rng.random(3)
        if move < settings.mutate_weights:
            moves = self.rng.uniform(-settings.mutation_power, settings.mutation_power, len(graph.ids))
            graph = graph.with_weights(graph.weights + moves)
        if split < settings.add_node:
            graph = self.add_node(graph)
        return self.add_link(graph) if join < settings.add_link else graph

    def add_node(self, graph: Graph) -> Graph:
        """Split a link that is not the bias's: a weight of 1 leads in, and the old weight leads out."""
        candidates = (graph.enabled & (graph.sources != graph.inputs)).nonzero()[0]
        if not len(candidates):
            return graph
        gene = self.rng.choice(candidates)
        node = self._nodes.setdefault(int(graph.ids[gene]), self.next_node)
        self.next_node += node == self.next_node
        source, target, weight = int(graph.sources[gene]), int(graph.targets[gene]), graph.weights[gene]
        graph = replace(graph, enabled=graph.enabled & (graph.ids != graph.ids[gene]))
        return self._linked(self._linked(graph, source, node, 1.0), node, target, weight)

    def add_link(self, graph: Graph) -> Graph:
        """Join two nodes, if one of a few tries finds a pair that is not joined and makes no loop."""
        nodes = np.array([*range(graph.output_nodes.stop), *graph.hidden])
        links = set(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
        tries = self.rng.integers([0, graph.inputs + 1], len(nodes), (self.settings.link_tries, 2))
        for source, target in nodes[tries].tolist():
            if (source, target) not in links and not _reaches(graph, target, source):
                return self._linked(graph, source, target, self.rng.normal(0, self.settings.initial_weights))
        return graph

    def _linked(self, graph: Graph, source: int, target: int, weight: float) -> Graph:
        gene = self._genes.setdefault((source, target), self.next_gene)
        self.next_gene += gene == self.next_gene
        place = np.searchsorted(graph.ids, gene)
        new = {"ids": gene, "sources": source, "targets": target, "weights": weight, "enabled": True}
        grown = (np.insert(getattr(graph, name), place, value) for name, value in new.items())
        return Graph(graph.inputs, graph.outputs, *grown)


def _reaches(graph: Graph, start: int, end: int) -> bool:
    reached, frontier = {start}, [start]
    while frontier:
        fresh = set(graph.targets[graph.sources == frontier.pop()].tolist()) - reached
        reached |= fresh
        frontier += fresh
    return end in reached
