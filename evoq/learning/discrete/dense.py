"""The kernels one call at a time, for tasks that are stepped in Python."""

from collections.abc import Callable

import numpy as np

from evoq.arrays import Doubles, Mask
from evoq.learning.cpu.compiler import cached, entry_point
from evoq.learning.discrete.kernels import Seen, forward, greedy, learn, member_of, sigmoid
from evoq.learning.discrete.packing import Pack, Packed, Scratch
from evoq.learning.learner import Pulse
from evoq.networks.graph import Graph

SOURCES = ("learning/discrete/*.py",)


def _best(
    packed: Packed, scratch: Scratch, values: Doubles, allowed: Mask, scale: float
) -> tuple[int, float]:
    forward(member_of(packed, 0, len(values)), Seen(scratch.inputs[0], values, len(values)), scratch)
    action = greedy(scratch.sums, allowed, len(allowed), scale)
    return action, sigmoid(scratch.sums[action])


def _learn(
    packed: Packed, scratch: Scratch, values: Doubles, action: int, target: float, rate: float, decay: float
) -> None:
    net, seen = member_of(packed, 0, len(values)), Seen(scratch.inputs[0], values, len(values))
    learn(net, seen, scratch, action, target, rate, decay)


class Kernels:
    """Makes networks that share the two compiled kernels."""

    def __init__(self, pulse: Pulse) -> None:
        pack = Pack([Graph.layered(1, 0, 1, 0.0, np.random.default_rng(0))])
        example = pack.arrays, pack.scratch(), np.zeros(1)
        with cached(SOURCES, pulse):
            self.best: Callable[..., tuple[int, float]] = entry_point(
                _best, SOURCES, *example, np.ones(1, bool), 0.0
            )
            self.learn = entry_point(_learn, SOURCES, *example, 0, 0.0, 0.0, 0.0)

    def network(self, graph: Graph) -> "DenseNetwork":
        return DenseNetwork(graph, self)


class DenseNetwork:
    def __init__(self, graph: Graph, kernels: Kernels) -> None:
        self._pack, self._kernels = Pack([graph]), kernels
        self._scratch = self._pack.scratch()
        self._scratch.inputs[0] = np.arange(graph.inputs)

    def graph(self) -> Graph:
        return self._pack.graphs()[0]

    def best(self, observation: Doubles, allowed: Mask, scale: float) -> tuple[int, float]:
        return self._kernels.best(self._pack.arrays, self._scratch, observation, allowed, scale)

    def forget(self) -> None:
        self._scratch.traces[:] = 0

    def learn(self, observation: Doubles, action: int, target: float, rate: float, decay: float) -> None:
        self._kernels.learn(self._pack.arrays, self._scratch, observation, action, target, rate, decay)
