"""A task's physics as a C function, so that one compiled learner serves every task."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from evoq.jit.compiler import c_function, inlined
from evoq.jit.fingerprint import fingerprint
from evoq.jit.simd import Pointer, intrinsic, strided
from evoq.tasks.base import Environment, rebind

_FLOATS, _DOUBLES = types.CPointer(types.float32), types.CPointer(types.float64)
_ARGUMENTS = (_DOUBLES, _FLOATS, _DOUBLES, _FLOATS, types.int64, types.int64, types.boolean)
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


_XP = ModuleType("xp")
vars(_XP).update(sin=sin, cos=cos, floor=np.floor, minimum=np.minimum, maximum=np.maximum)


@intrinsic
def _column(typing: Any, at: Any, stride: Any, count: Any) -> Any:
    """A constant count of numbers, `stride` apart, as a tuple of float64."""
    result = types.UniTuple(types.float64, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = [builder.load(place) for place in strided(builder, values[0], values[1], len(result))]
        widened = [context.cast(builder, number, at.dtype, types.float64) for number in loaded]
        return context.make_tuple(builder, result, widened)

    return result(at, types.int64, count), generate


# `_advance` is a template: `compile_dynamics` rebinds these for each task.
STATES = ACTIONS = PARAMETERS = OBSERVATIONS = 0
observe: Callable[..., Any]
step: Callable[..., Any]


def _advance(
    states: Pointer,
    actions: Pointer,
    parameters: Pointer,
    observations: Pointer,
    count: int,
    stride: int,
    moving: bool,
) -> None:
    """Step `count` episodes if `moving`, then observe them. All but `parameters` are [entry, stride].

    The row after the states collects the rewards.
    """
    fixed = _column(parameters, 1, PARAMETERS)
    if moving:
        for i in range(count):
            before, action = _column(states + i, stride, STATES), _column(actions + i, stride, ACTIONS)
            state, reward = step(before, action, fixed)  # noqa: F821
            for entry in range(STATES):
                states[entry * stride + i] = state[entry]
            states[STATES * stride + i] += reward
    for i in range(count):
        obs = observe(_column(states + i, stride, STATES))  # noqa: F821
        for entry in range(OBSERVATIONS):
            observations[entry * stride + i] = obs[entry]


def compile_dynamics(task: Environment) -> int:
    """The address of `_advance` for this task, which `advance` calls."""
    dynamics = task.dynamics
    assert dynamics is not None
    template = rebind(
        _advance,
        observe=inlined(rebind(dynamics.observe, xp=_XP)),
        step=inlined(rebind(dynamics.step, xp=_XP)),
        STATES=dynamics.states,
        OBSERVATIONS=task.info.observations,
        ACTIONS=task.info.actions,
        PARAMETERS=len(task.parameters),
    )
    template.__qualname__ = f"advance_{fingerprint(template)}"  # it names the cache entry and the symbol
    return c_function(template, ("learning/cpu/*.py",), _ARGUMENTS)


@intrinsic
def advance(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the function at `address` with a tuple of `_advance`'s arguments."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [context.get_value_type(argument) for argument in _ARGUMENTS])
        unpacked = [builder.extract_value(values[1], n) for n in range(len(_ARGUMENTS))]
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), unpacked)

    return types.void(types.int64, types.Tuple(_ARGUMENTS)), generate
