"""Pictures of a critic, at any resolution."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evoq.analysis.critics import Critic
from evoq.analysis.space import Axis, space_of
from evoq.arrays import Doubles
from evoq.errors import Mistake, unknown

ROUNDING = 1e-11
"""Differences below this share of a map's largest value are rounding errors."""


class Kind(NamedTuple):
    """A `signed` kind needs a diverging scale. A `sliced` one is drawn at one ω; the others span all ω."""

    title: str
    signed: bool
    sliced: bool


KINDS = {
    "q": Kind("Q", signed=False, sliced=True),
    "signal": Kind("training signal dQ/da", signed=True, sliced=True),
    "advantage": Kind("advantage", signed=True, sliced=True),
    "greedy": Kind("greedy action", signed=True, sliced=False),
    "value": Kind("value of the greedy action", signed=False, sliced=False),
}


@dataclass(frozen=True, eq=False)
class Picture:
    """`values[row, column]` lies at `y.points[row]` and `x.points[column]`, so row 0 is the lowest."""

    kind: Kind
    values: Doubles
    x: Axis
    y: Axis


def picture(
    critic: Critic, kind: str = "q", omega: float = 0.0, columns: int | None = None, rows: int | None = None
) -> Picture:
    """θ against the action at one ω, or for "greedy" and "value", θ against ω."""
    if kind not in KINDS:
        raise unknown("kind of map", kind, KINDS)
    space = space_of(critic.task)
    held, x = space.held, space.across.resized(columns)
    if not held.low <= omega <= held.high:
        raise Mistake(f"{held.word} cannot be {omega:g}: choose from {held.low:g} to {held.high:g}")
    if KINDS[kind].sliced:
        y = space.action.resized(rows)
        q, signal = critic.evaluate(space.observe(x.points, np.full(x.count, omega)), y.points)
        values = {"q": q, "signal": signal, "advantage": advantage(q)}[kind].T
    else:
        y = held.resized(rows or 81)
        states = replace(space, across=x, held=y).states()
        q, _ = critic.evaluate(space.observe(*states), space.action.points)
        best = greedy(q, space.action.points) if kind == "greedy" else q.max(axis=1)
        values = best.reshape(y.count, x.count)
    return Picture(KINDS[kind], values, x, y)


def advantage(q: Doubles) -> Doubles:
    """Q [states, actions] less each state's mean over actions."""
    centred = q - q.mean(axis=1, keepdims=True)
    centred[np.abs(centred) <= ROUNDING * np.abs(q).max()] = 0
    return centred


def greedy(q: Doubles, actions: Doubles) -> Doubles:
    """Each state's best action, from Q [states, actions]. Where several tie, their mean."""
    best = q >= q.max(axis=1, keepdims=True) - ROUNDING * np.abs(q).max()
    return np.round(best @ actions / best.sum(axis=1), 12) + 0.0
