"""The functions that a `Task` computes with. On numbers and arrays they are NumPy's of the same names."""

import math
from typing import Any

from evoq.tracing import apply as _apply

pi = math.pi


def sin(x: Any) -> Any:
    return _apply("sin", x)


def cos(x: Any) -> Any:
    return _apply("cos", x)


def tanh(x: Any) -> Any:
    return _apply("tanh", x)


def exp(x: Any) -> Any:
    return _apply("exp", x)


def log(x: Any) -> Any:
    return _apply("log", x)


def sqrt(x: Any) -> Any:
    return _apply("sqrt", x)


def abs(x: Any) -> Any:
    return _apply("abs", x)


def floor(x: Any) -> Any:
    return _apply("floor", x)


def minimum(x: Any, y: Any) -> Any:
    return _apply("minimum", x, y)


def maximum(x: Any, y: Any) -> Any:
    return _apply("maximum", x, y)


def clip(x: Any, low: Any, high: Any) -> Any:
    return _apply("clip", x, low, high)


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where the condition holds, and `otherwise` elsewhere. Both are always computed."""
    return _apply("where", condition, chosen, otherwise)
