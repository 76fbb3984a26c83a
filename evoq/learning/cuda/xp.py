"""The `xp` that a task's dynamics call in Triton. It computes in float64, and treats NaN as NumPy does."""

from typing import Any

import triton.language as tl

from evoq.learning.cuda.context import jit
from evoq.tracing import FUNCTIONS


def __getattr__(name: str) -> Any:
    """The other functions are Triton's own. They are looked up late, as the interpreter replaces them."""
    if name not in FUNCTIONS:
        raise AttributeError(name)
    return getattr(tl, name)


@jit
def full(number: tl.constexpr, like: tl.tensor) -> tl.tensor:
    return tl.full(like.shape, number, tl.float64)


@jit
def tanh(x: tl.tensor) -> tl.tensor:
    """Triton has none of its own. Near 0, where 1 - exp(-2|x|) cancels, a series takes over."""
    decay, square = tl.exp(-2.0 * tl.abs(x)), x * x
    series = x + x * square * (-1 / 3 + square * (2 / 15 - 17 / 315 * square))
    return tl.where(square < 2**-13, series, tl.where(x < 0.0, decay - 1.0, 1.0 - decay) / (1.0 + decay))


@jit
def minimum(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return tl.where((x < y) | (x != x), x, y)


@jit
def maximum(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    return tl.where((x > y) | (x != x), x, y)
