"""A champion's Q(s, a) and training signal, dQ/da, in its task's own units."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoq.arrays import Array, Doubles, Floats
from evoq.errors import Mistake
from evoq.networks.forward import evaluate
from evoq.networks.graph import sigmoid
from evoq.networks.layout import Layout
from evoq.policies.policy import GraphPolicy, as_rows
from evoq.tasks.base import TaskInfo


@dataclass(frozen=True, eq=False)
class CriticValues:
    """`weights` are one critic's [size], or an import's [critics, size], as its results then are."""

    task: TaskInfo
    layout: Layout
    weights: Floats

    def q(self, observations: Any, actions: Any) -> Doubles:
        """Q [...] for observations [..., observations] and actions [..., actions]."""
        return self._evaluate(observations, actions, 0)[0][()]

    def signal(self, observations: Any, actions: Any) -> Doubles:
        """dQ/da [..., actions]."""
        slopes = [self._evaluate(observations, actions, along)[1] for along in range(self.task.actions)]
        return np.stack(slopes, axis=-1) / self._reach

    @property
    def _reach(self) -> Doubles:
        reach = np.subtract(self.task.action_high, self.task.action_low) / 2
        return np.where(reach > 0, reach, 1.0)

    def _evaluate(self, observations: Any, actions: Any, along: int) -> Doubles:
        """Q and its slope along one of the network's own actions, which lie in [-1, 1]."""
        shape, seen, taken = _pairs(self.task, observations, actions)
        taken = (taken - np.add(self.task.action_low, self.task.action_high) / 2) / self._reach
        results = [
            evaluate(self.layout, critic, seen, taken[:, [along]], along, taken)
            for critic in np.atleast_2d(self.weights)
        ]
        return np.swapaxes(results, 0, 1).reshape(2, *self.weights.shape[:-1], *shape)


@dataclass(frozen=True, eq=False)
class GraphValues:
    """The values of a graph that was trained by Q-learning."""

    policy: GraphPolicy

    def q(self, observations: Any, actions: Any) -> Doubles:
        task, first = self.policy.task, self.policy.first_action
        shape, seen, taken = _pairs(task, observations, actions)
        if not np.isin(taken - first, range(task.n_actions)).all():
            raise Mistake(
                f"{task.name}'s actions are the whole numbers from {first} to {first + task.n_actions - 1}"
            )
        sums = np.take_along_axis(self.policy.sums(seen), taken.astype(int) - first, axis=1)
        return (self.policy.value_scale * sigmoid(sums)).reshape(shape)[()]

    def signal(self, observations: Any, actions: Any) -> Doubles:
        raise Mistake(
            f"{self.policy.task.name}'s actions are discrete, so there is no dQ/da: compare their `q`"
        )


Values = CriticValues | GraphValues


def _pairs(task: TaskInfo, observations: Any, actions: Any) -> tuple[tuple[int, ...], Array, Array]:
    """The batch's shape, then its observations and actions as tables. A single row is repeated."""
    both = as_rows(observations, task.observations, "observations"), as_rows(actions, task.actions, "actions")
    try:
        shape = np.broadcast_shapes(*(rows.shape[:-1] for rows in both))
    except ValueError:
        problem = f"observations of shape {both[0].shape} do not pair with actions of shape {both[1].shape}"
        raise Mistake(f"{problem}: give as many rows of each, or one row of either") from None
    seen, taken = (
        np.broadcast_to(rows, (*shape, rows.shape[-1])).reshape(math.prod(shape), rows.shape[-1])
        for rows in both
    )
    return shape, seen, taken
