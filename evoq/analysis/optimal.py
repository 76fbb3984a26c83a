"""The true Q and a near-optimal controller, by value iteration on a pendulum's own dynamics."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from evoq.analysis.critics import Critic
from evoq.analysis.space import PENDULUM, Axis, Space, held_out_angles_and_speeds, space_of
from evoq.arrays import Array, Doubles, Floats, Integers
from evoq.tasks.base import Environment

GRID = (201, 161, 7)
"""Points across, held and of the action. They are odd, so that rest at the goal is exactly on the grid."""
TOLERANCE = 0.01
MOST_SWEEPS = 400


@dataclass(frozen=True, eq=False)
class Optimum:
    """The optimal value of each of `grid.states()`, for an endless episode."""

    grid: Space
    discount: float
    values: Floats

    def q(self, across: Array, held: Array, actions: Array) -> Doubles:
        """The true Q [n, m] at states [n] and actions [m]."""
        corners, shares, rewards = _transitions(self.grid, across[:, None], held[:, None], actions)
        return rewards + self.discount * (self.values[corners] * shares).sum(axis=-1)

    def play(self, states: Doubles, steps: int) -> tuple[Doubles, Floats]:
        """The greedy controller's returns [n] and observations [n, steps, 3], from `states` [n, (θ, ω)]."""
        episodes = self.grid.reset(states)
        actions, active = self.grid.action.resized(21).points, np.ones(len(states), bool)
        returns, seen = np.zeros(len(states)), []
        for _ in range(steps):
            seen.append(episodes.observations)
            best = actions[self.q(*self.grid.locate(seen[-1]), actions).argmax(axis=1)]
            returns += episodes.step(best[:, None].astype(np.float32), active).rewards
        return returns, np.stack(seen, axis=1)

    def visited(self, task: Environment, count: int = 1000, episodes: int = 50) -> Floats:
        """Observations spread evenly over the controller's episodes, as a run samples its replay buffer."""
        seen = np.concatenate(self.play(held_out_angles_and_speeds()[:episodes], task.info.horizon)[1])
        return seen[np.linspace(0, len(seen) - 1, count).astype(int)]


class TrueCritic(Critic):
    """The true Q of a critic's task and discount, to be mapped like any other."""

    @classmethod
    def beside(cls, critic: Critic) -> "TrueCritic":
        space = space_of(critic.task)
        which = "" if space == PENDULUM else f" of {space.task}"
        return cls(**vars(replace(critic, name=f"true Q{which}, γ = {critic.discount:g}", group="")))

    def evaluate(
        self, observations: Array, actions: Array, along: int = 0, others: Array | None = None
    ) -> tuple[Doubles, Doubles]:
        """The signal is a finite difference, so `actions` [m] must be at least two, and in order."""
        space = space_of(self.task)
        q = solve(space, self.discount).q(*space.locate(observations), actions)
        return q, np.gradient(q, actions, axis=1)


@lru_cache(maxsize=32)
def solve(space: Space, discount: float) -> Optimum:
    """V(s) ← max over a of r(s, a) + γ V(s'), with V interpolated between grid points."""
    from scipy.sparse import csr_array

    across, held, action = map(Axis.resized, (space.across, space.held, space.action), GRID)
    grid = Space(space.task, across, held, action)
    corners, shares, rewards = _transitions(grid, *grid.states(), action.points[:, None])
    rewards, values = rewards.astype(np.float32), np.zeros(rewards.shape[1], np.float32)
    row_starts = np.arange(0, corners.size + 1, corners.shape[-1], dtype=np.int32)
    onward = csr_array(
        ((discount * shares).astype(np.float32).ravel(), corners.astype(np.int32).ravel(), row_starts),
        shape=(rewards.size, len(values)),
    )
    for _ in range(MOST_SWEEPS):
        before, values = values, (rewards + (onward @ values).reshape(rewards.shape)).max(axis=0)
        if np.abs(values - before).max() < TOLERANCE:
            break
    return Optimum(grid, discount, values)


def _transitions(grid: Space, across: Array, held: Array, action: Array) -> tuple[Integers, Doubles, Doubles]:
    """One step: the four grid states around where it lands [..., 4], their shares, and the reward."""
    across, held, rewards = grid.step(across, held, action)
    x, y = grid.across, grid.held
    column = (across - x.low) / (x.high - x.low) % 1 * (x.count - 1)
    row = (held - y.low) / (y.high - y.low) * (y.count - 1)
    left, below = (
        np.minimum(column.astype(np.int64), x.count - 2),
        np.minimum(row.astype(np.int64), y.count - 2),
    )
    right, up = column - left, row - below
    corners = (below * x.count + left)[..., None] + np.array([0, 1, x.count, x.count + 1])
    shares = np.stack([(1 - up) * (1 - right), (1 - up) * right, up * (1 - right), up * right], axis=-1)
    return corners, shares, rewards
