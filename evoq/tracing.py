"""Records the arithmetic of a task's functions, and writes it out as source that every back end can compile.

The functions are called once with `Value`s in place of numbers. Helper functions, constants and loops are
gone from the record, so the source is a plain list of assignments.
"""

import math
import numbers
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}
_CONNECTIVES = {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_INFIX = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", **_COMPARISONS, **_CONNECTIVES}

FUNCTIONS = ("sin", "cos", "tanh", "exp", "log", "sqrt", "abs", "floor", "minimum", "maximum", "where")
"""What the source calls in `xp`, beside `xp.full(number, like)`, which is a float64 shaped like `like`."""

MOST_OPERATIONS = 20_000


class Untraceable(TypeError):
    """Python asked for the number in a `Value`, which is known only inside the kernels."""


class Value:
    """A float64 or a truth value: an input of this `name`, or the NumPy function `name` of `operands`."""

    __slots__ = ("is_truth", "name", "operands")

    def __init__(self, name: str, operands: tuple["Value | float", ...] = ()) -> None:
        self.name, self.operands = name, operands
        self.is_truth = name in _COMPARISONS or name in _CONNECTIVES

    def __add__(self, other: Any) -> Any:
        return apply("add", self, other)

    def __radd__(self, other: Any) -> Any:
        return apply("add", other, self)

    def __sub__(self, other: Any) -> Any:
        return apply("subtract", self, other)

    def __rsub__(self, other: Any) -> Any:
        return apply("subtract", other, self)

    def __mul__(self, other: Any) -> Any:
        return apply("multiply", self, other)

    def __rmul__(self, other: Any) -> Any:
        return apply("multiply", other, self)

    def __truediv__(self, other: Any) -> Any:
        return apply("divide", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return apply("divide", other, self)

    def __floordiv__(self, other: Any) -> Any:
        return apply("floor_divide", self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return apply("floor_divide", other, self)

    def __mod__(self, other: Any) -> Any:
        return apply("remainder", self, other)

    def __rmod__(self, other: Any) -> Any:
        return apply("remainder", other, self)

    def __pow__(self, other: Any) -> Any:
        return apply("power", self, other)

    def __rpow__(self, other: Any) -> Any:
        return apply("power", other, self)

    def __neg__(self) -> Any:
        return apply("negative", self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return apply("abs", self)

    def __lt__(self, other: Any) -> Any:
        return apply("less", self, other)

    def __le__(self, other: Any) -> Any:
        return apply("less_equal", self, other)

    def __gt__(self, other: Any) -> Any:
        return apply("less", other, self)

    def __ge__(self, other: Any) -> Any:
        return apply("less_equal", other, self)

    def __eq__(self, other: Any) -> Any:
        return apply("equal", self, other)

    def __ne__(self, other: Any) -> Any:
        return apply("not_equal", self, other)

    def __and__(self, other: Any) -> Any:
        return apply("bitwise_and", self, other)

    def __or__(self, other: Any) -> Any:
        return apply("bitwise_or", self, other)

    def __xor__(self, other: Any) -> Any:
        return apply("bitwise_xor", self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Any:
        return apply("invert", self)

    def __bool__(self) -> NoReturn:
        raise Untraceable(
            "`if`, `and`, `or`, `not`, `min` and `max` cannot test a value: "
            "use xp.where(condition, a, b), xp.minimum or xp.maximum, and join conditions with & and |"
        )

    def __float__(self) -> NoReturn:
        raise Untraceable("a value cannot become a Python number: use the functions of xp, not those of math")

    def __index__(self) -> NoReturn:
        raise Untraceable("a value cannot be an index or a count: choose with xp.where(condition, a, b)")

    def __array_ufunc__(self, function: Any, method: str, *operands: Any, **options: Any) -> Any:
        """NumPy's numbers hand their operators to this."""
        return apply(function.__name__, *operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return apply(function.__name__, *operands)


def apply(name: str, *operands: Any) -> Any:
    """The NumPy function of this name. It is recorded if any operand is a `Value`, and else computed."""
    if not any(isinstance(operand, Value) for operand in operands):
        return getattr(np, name)(*operands)
    if name in _DERIVED:
        return _DERIVED[name](*operands)
    if name not in _INFIX and name not in FUNCTIONS:
        raise Untraceable(f"NumPy's {name} cannot run in the kernels: write it with the functions of xp")
    if name in _CONNECTIVES:
        anchor = next(operand for operand in operands if isinstance(operand, Value))
        return Value(name, tuple(_condition(operand, anchor) for operand in operands))
    if name == "where":
        return _where(*operands)
    return Value(name, tuple(map(number, operands)))


def number(operand: Any) -> Value | float:
    """A truth value counts as 0 or 1."""
    if isinstance(operand, Value):
        return Value("where", (operand, 1.0, 0.0)) if operand.is_truth else operand
    if isinstance(operand, np.ndarray) and operand.ndim == 0:
        operand = operand.item()
    if not isinstance(operand, numbers.Real | np.bool_):
        raise Untraceable(f"a single number is needed here, not a {type(operand).__name__}")
    return float(operand)


def truth(operand: Any, anchor: Value) -> Value:
    """Whether it is not 0. A constant becomes a comparison of the anchor, so as to have its shape."""
    if isinstance(operand, Value):
        return operand if operand.is_truth else Value("not_equal", (operand, 0.0))
    return Value("not_equal", (Value("full", (number(operand), number(anchor))), 0.0))


def _condition(operand: Any, anchor: Value) -> Value:
    if isinstance(operand, float) or (isinstance(operand, Value) and not operand.is_truth):
        raise Untraceable("& and | join conditions, and bind before < and >: write (a < b) & (c < d)")
    return truth(operand, anchor)


def _where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if not isinstance(condition, Value):
        return chosen if condition else otherwise
    result = Value("where", (truth(condition, condition), number(chosen), number(otherwise)))
    truths = (
        isinstance(each, bool | np.bool_) or getattr(each, "is_truth", False) for each in (chosen, otherwise)
    )
    return truth(result, result) if all(truths) else result


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Value) or not (2 * float(exponent)).is_integer() or abs(exponent) > 64:
        return apply("where", apply("equal", exponent, 0), 1.0, apply("exp", exponent * apply("log", base)))
    if exponent < 0:
        return 1 / _power(base, -exponent)
    return math.prod([base] * int(exponent) + [apply("sqrt", base)] * bool(exponent % 1), start=1.0)


_DERIVED: dict[str, Callable[..., Any]] = {
    "negative": lambda x: apply("multiply", -1.0, x),
    "absolute": operator.abs,
    "square": lambda x: x * x,
    "power": _power,
    "floor_divide": lambda x, y: apply("floor", apply("divide", x, y)),
    "remainder": lambda x, y: x - y * apply("floor_divide", x, y),
    "greater": lambda x, y: apply("less", y, x),
    "greater_equal": lambda x, y: apply("less_equal", y, x),
    "invert": lambda x: apply("bitwise_xor", x, True),
    "clip": lambda x, low, high: apply("minimum", apply("maximum", x, low), high),
}


def inputs(name: str, count: int) -> list[Value]:
    """The entries of a function's tuple argument."""
    return [Value(f"{name}[{n}]") for n in range(count)]


def to_source(signature: str, results: Sequence[Sequence[Value | float] | Value | float], like: Value) -> str:
    """A function that returns these values and tuples of values, all with the shape of the input `like`."""
    lines: dict[str, str] = {}  # by expression, so that what is written twice is computed once
    names: dict[int, str] = {}

    def spelled(operand: Value | float, shaped: bool) -> str:
        if isinstance(operand, Value):
            return names[id(operand)]
        text = repr(operand) if math.isfinite(operand) else f"float('{operand}')"
        # Triton would round a bare number to float32.
        return f"xp.full({text}, {like.name})" if shaped else text

    groups = [result if isinstance(result, Sequence) else [result] for result in results]
    for value in _in_order([entry for group in groups for entry in group]):
        words = [spelled(operand, value.name in FUNCTIONS) for operand in value.operands]
        call = (
            f" {_INFIX[value.name]} ".join(words)
            if value.name in _INFIX
            else f"xp.{value.name}({', '.join(words)})"
        )
        names[id(value)] = lines.setdefault(call, f"v{len(lines)}") if words else value.name
    returned = [
        f"({' '.join(f'{spelled(entry, True)},' for entry in result)})"
        if isinstance(result, Sequence)
        else spelled(result, True)
        for result in results
    ]
    body = [*(f"{name} = {call}" for call, name in lines.items()), f"return {', '.join(returned)}"]
    return f"def {signature}:\n" + "".join(f"    {line}\n" for line in body)


def _in_order(results: Sequence[Value | float]) -> Iterator[Value]:
    """Every value that the results depend on, each after its operands. A long chain needs no recursion."""
    seen, pending = set[int](), [(result, False) for result in reversed(results)]
    while pending:
        value, ready = pending.pop()
        if isinstance(value, Value) and ready:
            yield value
        elif isinstance(value, Value) and id(value) not in seen:
            seen.add(id(value))
            if len(seen) > MOST_OPERATIONS:
                raise Untraceable(
                    f"it takes over {MOST_OPERATIONS:,} operations: write it as a Gymnasium task"
                )
            pending += [(value, True), *((operand, False) for operand in reversed(value.operands))]
