"""Eight float64 numbers as one value. Numba's own loops are slow over so few units as these networks have."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from evoq.jit import simd

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _place(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


@simd.intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """The numbers from array[at] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return simd.load(builder, _place(context, builder, array, *values), kind=_VECTOR)

    return _LANES(array, types.int64), generate


@simd.intrinsic
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        simd.store(builder, values[2], _place(context, builder, array, *values[:2]))

    return types.void(array, types.int64, _LANES), generate


@simd.intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    return _LANES(types.float64), lambda context, builder, _, values: simd.broadcast(
        builder, values[0], LANES
    )


@simd.intrinsic
def times(typing: Any, first: Any, second: Any) -> Any:
    return _LANES(_LANES, _LANES), lambda context, builder, _, values: builder.fmul(*values)


@simd.intrinsic
def plus(typing: Any, first: Any, second: Any) -> Any:
    return _LANES(_LANES, _LANES), lambda context, builder, _, values: builder.fadd(*values)
