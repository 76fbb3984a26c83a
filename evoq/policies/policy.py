"""A saved champion or snapshot of any method: from raw observations to its task's own actions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evoq.arrays import Array, Doubles, Floats, Integers, Mask
from evoq.config.task_names import identity_of
from evoq.errors import Mistake, brief
from evoq.networks.forward import policy
from evoq.networks.graph import Graph, greedy
from evoq.networks.layout import Layout
from evoq.tasks.base import TaskInfo
from evoq.tasks.scheduling import JobScheduling


@dataclass(frozen=True, eq=False)
class ActorPolicy:
    """A flat actor, whose first layer holds any scaling.

    Policies and their exports take float32 but compute in float64, so that they agree closely.
    """

    task: TaskInfo
    layout: Layout
    weights: Doubles

    def act(self, observations: Array) -> Floats:
        """Actions [n, actions] in the task's units."""
        return self.task.scale(policy(self.layout, self.weights, observations)).astype(np.float32)

    def act_in(self, task: TaskInfo, observations: Array, action_mask: Mask | None) -> Floats:
        """The same actions as `task` takes them: clipped to its bounds, which are then -1 and 1."""
        low, high = np.array(task.action_low), np.array(task.action_high)
        span = np.where(high > low, high - low, 1.0)
        return np.clip((2 * self.act(observations) - (low + high)) / span, -1, 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class GraphPolicy:
    """A graph that takes the allowed action of highest value, which is `value_scale` times its output."""

    task: TaskInfo
    graph: Graph
    value_scale: float

    @property
    def is_masked(self) -> bool:
        """Whether an action is allowed only while the observation of the same number is positive."""
        return identity_of(self.task.name) == JobScheduling.info.name

    @property
    def first_action(self) -> int:
        return int(self.task.action_low[0])

    def sums(self, observations: Array) -> Doubles:
        """The outputs [n, n_actions] before their sigmoid."""
        return self.graph.output_sums(self.task.scaled(observations).astype(np.float32).astype(np.float64))

    def act(self, observations: Array) -> Integers:
        """Actions [n]."""
        return self.first_action + self._greedy(observations, None)

    def act_in(self, task: TaskInfo, observations: Array, action_mask: Mask | None) -> Floats:
        """The actions' indices [n, 1], among those that `action_mask` allows."""
        return self._greedy(observations, action_mask)[:, None].astype(np.float32)

    def _greedy(self, observations: Array, action_mask: Mask | None) -> Integers:
        if action_mask is None:
            action_mask = observations > 0 if self.is_masked else np.ones(1, bool)
        return greedy(self.sums(observations), action_mask, self.value_scale)


Policy = ActorPolicy | GraphPolicy


def act(policy: Policy, observations: Any) -> Array:
    """Actions for one row of observations, or for a batch of any shape."""
    rows = as_rows(observations, policy.task.observations, "observations", np.float32)
    actions = policy.act(rows.reshape(-1, rows.shape[-1]))
    return actions.reshape(rows.shape[:-1] + actions.shape[1:])[()]


def as_rows(given: Any, size: int, what: str, dtype: type = np.float64) -> Array:
    """A user's numbers as [..., size]. Where `size` is 1, they may lack that last axis."""
    try:
        with np.errstate(over="ignore"):
            rows: Array = np.asarray(given).astype(dtype, casting="same_kind")
    except (TypeError, ValueError, RuntimeError):
        raise Mistake(f"{what} must be an array of numbers, not {brief(given)}") from None
    if size == 1 and rows.ndim < 2 and rows.shape != (1,):
        rows = rows[..., None]
    if rows.shape[-1:] != (size,):
        raise Mistake(
            f"{what} have shape {rows.shape}: give ({size},) for one row, or (n, {size}) for a batch"
        )
    if not np.isfinite(rows).all():
        raise Mistake(f"{what} must be finite, and these hold NaN or infinity")
    return rows
