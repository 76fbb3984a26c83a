"""The plain network that the kernels are held to."""

import numpy as np

from evoq.arrays import Doubles, Mask
from evoq.networks.graph import Graph, greedy, sigmoid


class ReferenceNetwork:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph.with_weights(graph.weights.copy())
        self._traces = np.zeros_like(graph.weights)

    def graph(self) -> Graph:
        return self._graph.with_weights(self._graph.weights.copy())

    def best(self, observation: Doubles, action_mask: Mask, scale: float) -> tuple[int, float]:
        sums = self._graph.output_sums(observation)
        action = int(greedy(sums, action_mask, scale))
        return action, float(sigmoid(sums[action]))

    def clear_traces(self) -> None:
        self._traces[:] = 0

    @np.errstate(all="ignore")
    def learn(self, observation: Doubles, action: int, target: float, rate: float, decay: float) -> None:
        """TD(λ) with accumulating traces: e ← γλ·e + ∇output, then w ← w + α·(target - output)·e."""
        graph = self._graph
        signals = graph.signals(observation)[1]
        grads = np.zeros_like(signals)  # of the action's output, against each unit's sum
        played = graph.inputs + 1 + action
        for unit, genes in reversed(graph.arrivals):
            grads[unit] = (grads[unit] + (unit == played)) * signals[unit] * (1 - signals[unit])
            grads[graph.places[0, genes]] += grads[unit] * graph.weights[genes]
        gradient = graph.enabled * signals[graph.places[0]] * grads[graph.places[1]]
        self._traces = decay * self._traces + gradient
        graph.weights[:] += rate * (target - signals[played]) * self._traces
