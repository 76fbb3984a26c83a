"""The kernels one call at a time, for tasks that are stepped in Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evoq.arrays import Doubles, Mask
from evoq.jit import OnTick
from evoq.jit.compiler import cached, entry_point
from evoq.learning.discrete.kernels import SparseInput, forward, greedy, learn, member_of, sigmoid
from evoq.learning.discrete.packing import Pack, Packed, Workspace
from evoq.networks.graph import Graph

SOURCES = ("learning/discrete/*.py",)


def _best(
    packed: Packed, workspace: Workspace, values: Doubles, action_mask: Mask, scale: float
) -> tuple[int, float]:
    forward(
        member_of(packed, 0, len(values)), SparseInput(workspace.inputs[0], values, len(values)), workspace
    )
    action = greedy(workspace.sums, action_mask, len(action_mask), scale)
    return action, sigmoid(workspace.sums[action])


def _learn(
    packed: Packed,
    workspace: Workspace,
    values: Doubles,
    action: int,
    target: float,
    rate: float,
    decay: float,
) -> None:
    net, seen = member_of(packed, 0, len(values)), SparseInput(workspace.inputs[0], values, len(values))
    learn(net, seen, workspace, action, target, rate, decay)


def _unchecked(kernel: Any) -> Callable[..., Any]:
    """Numba's check of the arguments' types would take many times as long as the kernel."""
    return kernel.get_overload(kernel.signatures[0])


class Kernels:
    """Makes networks that share the two compiled kernels."""

    def __init__(self, on_tick: OnTick) -> None:
        pack = Pack([Graph.layered(1, 0, 1, 0.0, np.random.default_rng(0))])
        example = pack.arrays, pack.workspace(), np.zeros(1)
        with cached(SOURCES, on_tick):
            self.best = _unchecked(entry_point(_best, SOURCES, *example, np.ones(1, bool), 0.0))
            self.learn = _unchecked(entry_point(_learn, SOURCES, *example, 0, 0.0, 0.0, 0.0))

    def network(self, graph: Graph) -> "DenseNetwork":
        return DenseNetwork(graph, self)


class DenseNetwork:
    def __init__(self, graph: Graph, kernels: Kernels) -> None:
        self._pack, self._kernels = Pack([graph]), kernels
        self._workspace = self._pack.workspace()
        self._workspace.inputs[0] = np.arange(graph.inputs)

    def graph(self) -> Graph:
        return self._pack.graphs()[0]

    def best(self, observation: Doubles, action_mask: Mask, scale: float) -> tuple[int, float]:
        return self._kernels.best(self._pack.arrays, self._workspace, observation, action_mask, scale)

    def clear_traces(self) -> None:
        self._workspace.traces[:] = 0

    def learn(self, observation: Doubles, action: int, target: float, rate: float, decay: float) -> None:
        self._kernels.learn(self._pack.arrays, self._workspace, observation, action, target, rate, decay)
