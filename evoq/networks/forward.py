"""Saved networks in NumPy: an actor's actions, and a critic's Q and training signal, dQ/da."""

import numpy as np

from evoq.arrays import Array, Doubles
from evoq.networks.layout import Layout

CHUNK = 60_000
"""Activations computed at a time: few enough to stay in cache, whatever the critic's widths."""


@np.errstate(all="ignore")
def policy(layout: Layout, weights: Array, observations: Array) -> Array:
    """Actions [n, actions] in [-1, 1]."""
    *hidden, (last, last_bias) = layout.split(weights)
    for matrix, bias in hidden:
        sums = observations @ matrix
        observations = np.maximum(np.add(sums, bias, out=sums), 0, out=sums)
    return np.tanh(observations @ last + last_bias)


def evaluate(
    layout: Layout,
    weights: Array,
    observations: Array,
    actions: Array,
    along: int = 0,
    others: Array | None = None,
) -> tuple[Doubles, Doubles]:
    """Q and dQ/da, each [n, m], at observations [n, k] and actions [m] or [n, m].

    Those are values of action number `along`. The rest are 0, or as in `others` [n, all actions].
    """
    (first, first_bias), (joint, joint_bias), *rest = layout.split(np.asarray(weights, np.float64))
    actions = np.broadcast_to(actions, (len(observations), np.shape(actions)[-1]))
    # The state's path is the same for every action, so it is taken once. Activations are [unit, point].
    of_state, of_actions = np.split(joint, [-layout.joined])
    state = (np.maximum(observations @ first + first_bias, 0) @ of_state + joint_bias).T
    if others is not None:
        state += (np.delete(others, along, axis=1) @ np.delete(of_actions, along, axis=0)).T
    q, signal = np.empty(actions.shape), np.empty(actions.shape)
    stride = max(8, CHUNK // (max(layout.widths[2:]) * actions.shape[1]))
    for start in range(0, len(q), stride):
        rows = slice(start, start + stride)
        sums = np.repeat(state[:, rows], actions.shape[1], axis=1)
        slopes = of_actions[along][:, None]
        sums += slopes * actions[rows].ravel()
        for matrix, bias in rest:
            slopes = matrix.T @ (slopes * (sums > 0))
            sums = matrix.T @ np.maximum(sums, 0, out=sums) + bias.T
        q[rows], signal[rows] = sums.reshape(-1, actions.shape[1]), slopes.reshape(-1, actions.shape[1])
    return q, signal
