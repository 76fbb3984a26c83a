"""Eight float64 numbers as one value. Numba's own loops are slow over so few units as these networks have."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _load(typing: Any, array: Any, at: Any) -> Any:
    """load(array, at): the numbers from array[at] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=8)

    return _LANES(array, types.int64), generate


def _store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """store(array, at, lanes)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=8)

    return types.void(array, types.int64, _LANES), generate


def _spread(typing: Any, number: Any) -> Any:
    """spread(number): it, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), values[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)([0] * LANES))

    return _LANES(types.float64), generate


def _times(typing: Any, first: Any, second: Any) -> Any:
    """times(first, second)."""
    return _LANES(_LANES, _LANES), lambda context, builder, signature, values: builder.fmul(*values)


def _plus(typing: Any, first: Any, second: Any) -> Any:
    """plus(first, second)."""
    return _LANES(_LANES, _LANES), lambda context, builder, signature, values: builder.fadd(*values)


load, store, spread, times, plus = map(intrinsic, (_load, _store, _spread, _times, _plus))
