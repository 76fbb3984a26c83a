"""A task's dynamics as a C function, so that one compiled learner serves every task."""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types

from evoq.jit.compiler import c_function, inlined, rebind
from evoq.jit.simd import Pointer, intrinsic, strided
from evoq.jit.xp import XP
from evoq.tasks.base import Dynamics

_FLOATS, _DOUBLES = types.CPointer(types.float32), types.CPointer(types.float64)
_ARGUMENTS = (_DOUBLES, _FLOATS, _FLOATS, types.int64, types.boolean)


@intrinsic
def _column(typing: Any, at: Any, stride: Any, count: Any) -> Any:
    """A constant count of numbers, `stride` apart, as a tuple of float64."""
    result = types.UniTuple(types.float64, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = [builder.load(place) for place in strided(builder, values[0], values[1], len(result))]
        widened = [context.cast(builder, number, at.dtype, types.float64) for number in loaded]
        return context.make_tuple(builder, result, widened)

    return result(at, types.int64, count), generate


@intrinsic
def _set_column(typing: Any, at: Any, stride: Any, numbers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for n, place in enumerate(strided(builder, values[0], values[1], len(numbers))):
            builder.store(
                context.cast(builder, builder.extract_value(values[2], n), numbers[n], at.dtype), place
            )

    return types.void(at, types.int64, numbers), generate


# `_advance` is a template: `compile_dynamics` rebinds these for each task.
STATES = ACTIONS = STRIDE = TERMINATES = 0
observe: Callable[..., Any]
step: Callable[..., Any]


def _advance(states: Pointer, actions: Pointer, observations: Pointer, count: int, moving: bool) -> None:
    """Step `count` episodes if `moving`, then observe them. All the arrays are [entry, STRIDE].

    The row after the states sums the rewards, and the next is 1 until an episode terminates, and then 0.
    """
    returns, going = states + STATES * STRIDE, states + (STATES + 1) * STRIDE
    if moving:
        for i in range(count):
            before, action = _column(states + i, STRIDE, STATES), _column(actions + i, STRIDE, ACTIONS)
            state, reward, terminated = step(before, action)  # noqa: F821
            _set_column(states + i, STRIDE, state)
            if TERMINATES:
                returns[i] += reward if going[i] else 0.0
                going[i] = 0.0 if terminated else going[i]
            else:
                returns[i] += reward
    for i in range(count):
        _set_column(observations + i, STRIDE, observe(_column(states + i, STRIDE, STATES)))  # noqa: F821


@cache
def compile_dynamics(dynamics: Dynamics, stride: int) -> int:
    """The address of `_advance` for these dynamics. With a constant stride, its loops vectorise."""
    functions = {name: inlined(function) for name, function in dynamics.functions(XP).items()}
    sizes = {"STATES": dynamics.states, "ACTIONS": dynamics.actions, "STRIDE": stride}
    template = rebind(_advance, **functions, **sizes, TERMINATES=dynamics.terminates)
    template.__qualname__ = f"advance_{dynamics.digest}_{stride}"  # it names the cache entry and the symbol
    return c_function(template, ("learning/cpu/dynamics.py",), _ARGUMENTS)


@intrinsic
def advance(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the function at `address` with a tuple of `_advance`'s arguments."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [context.get_value_type(argument) for argument in _ARGUMENTS])
        unpacked = [builder.extract_value(values[1], n) for n in range(len(_ARGUMENTS))]
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), unpacked)

    return types.void(types.int64, types.Tuple(_ARGUMENTS)), generate
