"""The `xp` that a task's dynamics call in Numba's kernels."""

import math
from types import ModuleType

import numpy as np

from evoq.jit.compiler import inlined

_SINE_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1))


@inlined
def sin(x: float) -> float:
    """To about 1e-15 over a few turns. Unlike the C library's, it vectorises."""
    half_turns = np.floor(x * (1 / math.pi) + 0.5)
    rest = x - half_turns * math.pi
    series = 0.0
    for coefficient in _SINE_SERIES:
        series = series * (rest * rest) + coefficient
    return rest * series if half_turns == 2 * np.floor(half_turns / 2) else -rest * series


@inlined
def cos(x: float) -> float:
    return sin(x + math.pi / 2)


@inlined
def where(condition: bool, chosen: float, otherwise: float) -> float:
    return chosen if condition else otherwise


@inlined
def full(number: float, like: float) -> float:
    return number


XP = ModuleType("xp")
vars(XP).update(
    {name: getattr(np, name) for name in ("tanh", "exp", "log", "sqrt", "abs", "floor", "minimum", "maximum")}
)
vars(XP).update(sin=sin, cos=cos, where=where, full=full)
