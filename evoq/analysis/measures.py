"""Measures, in one pass, the similarity of each pair of critics and the metrics of each critic."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evoq.analysis.critics import Critic
from evoq.analysis.dimensions import dimensions_of
from evoq.analysis.maps import ROUNDING, advantage, greedy
from evoq.analysis.optimal import solve
from evoq.analysis.space import PENDULUM, Space, space_of
from evoq.analysis.statistics import ratio
from evoq.arrays import Array, Doubles, Floats

MEASURES = {
    "q": "Q-maps",
    "signal": "training signals",
    "advantage": "advantages",
    "greedy": "greedy actions",
    "sign": "sign agreement",
    "q_spearman": "Q-maps, Spearman",
    "signal_spearman": "training signals, Spearman",
    "q_visited": "Q-maps, visited states",
    "signal_visited": "training signals, visited states",
}
"""Ways to compare two critics. All but "sign" are correlations."""

POOLED_STATES = 1000
STRIPE = 8000
"""Points of a map multiplied at a time. Sums within a stripe are float32, and over stripes float64."""

CriticMetrics = dict[str, float | None]


def measure_critics(
    critics: Sequence[Critic], space: Space | None, visited: Floats
) -> tuple[dict[str, Doubles], list[CriticMetrics]]:
    """A matrix [critics, critics] for each measure, NaN where it is undefined, and each critic's metrics.

    It takes 1.6 MB a critic, since only the maps' float32 unit vectors are kept.
    On the grid of a `space`, each critic is also held to the true Q of its own pendulum. With none, maps
    cover the visited states.
    """
    visited = visited[: max(1, POOLED_STATES // critics[0].task.actions)]
    states, actions = space.observe(*space.states()) if space else visited, PENDULUM.action.points
    axes = dimensions_of(critics[0].task, visited).actions
    reaches = np.repeat([axis.reach for axis in axes], len(states))[:, None]
    rows: dict[str, Array] = {}
    metrics = []
    for n, critic in enumerate(critics):
        q, signal = _sweeps(critic, states, actions)
        vectors = _vectors(q, signal, *_sweeps(critic, visited, actions), actions)
        for name, vector in vectors.items():
            if n == 0:
                rows[name] = np.empty((len(critics), vector.size), vector.dtype)
            rows[name][n] = vector
        metrics.append(_ranges(q, signal / reaches))
        if space:
            own = space_of(critic.task)
            metrics[-1] |= _accuracy(q, vectors, _truth(own, critic.discount)) | _bellman(critic, own)
    matrices = {name: (agreement if name == "sign" else correlation)(rows.pop(name)) for name in MEASURES}
    return matrices, metrics


def _sweeps(critic: Critic, states: Array, actions: Doubles) -> tuple[Doubles, Doubles]:
    """Q and dQ/da along each action in turn, with the others at 0: [task's actions × states, actions]."""
    q, signal = zip(
        *(critic.evaluate(states, actions, along) for along in range(critic.task.actions)), strict=True
    )
    return np.concatenate(q), np.concatenate(signal)


def pooled_states(critics: Sequence[Critic]) -> Floats:
    """States from all the critics' samples alike, whatever their order. An import's rows count once."""
    samples = sorted({critic.visited.tobytes(): critic.visited for critic in critics}.items())
    states = np.concatenate([sample for _, sample in samples])
    return states[np.random.default_rng(0).permutation(len(states))[:POOLED_STATES]]


def unit(values: Array) -> Floats:
    """Flat, centred and of length 1, so that a dot product is Pearson's r. All zero if they are constant."""
    low, high = values.min(), values.max()
    if not high - low > ROUNDING * max(abs(low), abs(high)):
        return np.zeros(values.size, np.float32)
    centred = (values.ravel() - values.mean()) / (high - low)
    return (centred / np.sqrt(centred @ centred)).astype(np.float32)


def ranks(flat: Floats) -> Doubles:
    """Ranks from 1, with ties sharing their mean."""
    bits = flat.view(np.int32)
    keys = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits).astype(np.int64)
    # Sorting integers that carry their own position is several times as fast as an argsort.
    ordered = np.sort(keys << 32 | np.arange(len(flat)))
    edges = np.concatenate([[0], np.flatnonzero(np.diff(ordered >> 32)) + 1, [len(flat)]])
    ranked = np.empty(len(flat))
    ranked[ordered & 0xFFFFFFFF] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    return ranked


def correlation(units: Floats) -> Doubles:
    """Pearson's r between unit vectors."""
    products = _products(units)
    lengths = np.sqrt(products.diagonal())
    matrix = np.clip(ratio(products, np.outer(lengths, lengths)), -1, 1)
    np.fill_diagonal(matrix, np.where(lengths > 0, 1.0, np.nan))
    return matrix


def agreement(signs: Array) -> Doubles:
    """Of the points where two critics both push, the share where they push the same way."""
    return (1 + ratio(_products(signs), _products(np.abs(signs)))) / 2


def _products(rows: Array) -> Doubles:
    total = np.zeros((len(rows), len(rows)))
    for start in range(0, rows.shape[1], STRIPE):
        stripe = rows[:, start : start + STRIPE].astype(np.float32)
        total += stripe @ stripe.T
    return total


def _vectors(
    q: Doubles, signal: Doubles, q_visited: Doubles, signal_visited: Doubles, actions: Doubles
) -> dict[str, Array]:
    vectors: dict[str, Array] = {
        "q": unit(q),
        "signal": unit(signal),
        "advantage": unit(advantage(q)),
        "greedy": unit(greedy(q, actions)),
        "sign": np.sign(signal).astype(np.int8).ravel(),
        "q_visited": unit(q_visited),
        "signal_visited": unit(signal_visited),
    }
    return vectors | {f"{name}_spearman": unit(ranks(vectors[name])) for name in ("q", "signal")}


class _Truth(NamedTuple):
    q: Doubles
    unit: Floats
    sign: Array
    regret: Doubles


@lru_cache(maxsize=8)
def _truth(space: Space, discount: float) -> _Truth:
    q = solve(space, discount).q(*space.states(), space.action.points)
    sign = np.sign(np.gradient(q, axis=1)).astype(np.int8).ravel()
    return _Truth(q, unit(q), sign, q.max(axis=1, keepdims=True) - q)


def _ranges(q: Doubles, signal: Doubles) -> CriticMetrics:
    return {
        "q_min": float(q.min()),
        "q_max": float(q.max()),
        "signal_min": float(signal.min()),
        "signal_max": float(signal.max()),
        "signal_magnitude": float(np.abs(signal).mean()),
    }


def _accuracy(q: Doubles, vectors: dict[str, Array], truth: _Truth) -> CriticMetrics:
    varies, pushes = vectors["q"].any(), vectors["sign"] * truth.sign
    best = q == q.max(axis=1, keepdims=True)
    return {
        "true_q_r": _pearson(vectors["q"], truth.unit) if varies else None,
        "true_q_rmse": _rms(q - truth.q),
        "true_sign": float(np.count_nonzero(pushes > 0) / np.count_nonzero(pushes)) if pushes.any() else None,
        "regret": float(((truth.regret * best).sum(axis=1) / best.sum(axis=1)).mean()),
    }


def _bellman(critic: Critic, space: Space) -> CriticMetrics:
    """Q(s, a) - γ max Q(s', ·) is the reward that a critic implies, and the residual is its error."""
    states, actions = critic.visited.astype(np.float64), space.action.points
    tried = np.resize(actions, len(states))
    across, held, rewards = space.step(*space.locate(states), tried)
    onward = critic.evaluate(space.observe(across, held), actions)[0].max(axis=1)
    implied = critic.evaluate(states, tried[:, None])[0][:, 0] - critic.discount * onward
    shapes = unit(implied), unit(rewards)
    return {
        "bellman_residual": _rms(implied - rewards),
        "implied_reward_r": _pearson(*shapes) if all(shape.any() for shape in shapes) else None,
    }


def _pearson(first: Floats, second: Floats) -> float:
    return float(np.clip(first.astype(np.float64) @ second, -1, 1))


def _rms(values: Doubles) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
