"""Pointers and vector registers for Numba, which on its own cannot hold a tile of a product in registers.

Vectors are LLVM's portable ones, so the same code serves AVX-512, AVX2 and NEON.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import overload

from evoq.learning.cpu.compiler import FEATURES

Pointer = Any
"""To float32. It can be indexed, and moved by adding a count of elements."""

_flags = FEATURES.split(",")
LANES = 16 if "+avx512f" in _flags else 8 if "+avx" in _flags else 4
REGISTERS = 32 if "+avx512f" in _flags or "+sse2" not in _flags else 16

PLAIN, RECTIFIED, GATED = range(3)
"""What `tile` does to a sum: nothing; ReLU; or zero it wherever its gate is not positive."""

_FLOAT, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_ZERO = _VECTOR([0.0] * LANES)
_POINTER = types.CPointer(types.float32)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Kernels call it without `typing`, the first parameter. It returns a signature and a code generator."""
    return cast(Callable[..., Any], numba_intrinsic(prefer_literal=True)(definition))


@intrinsic
def pointer(typing: Any, array: Any) -> Any:
    """Where a contiguous array's data begins."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def _moved(typing: Any, at: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return at(at, types.int64), generate


def _add(at: Any, count: Any) -> Any:
    if isinstance(at, types.CPointer) and isinstance(count, types.Integer):

        def move(at: Any, count: Any) -> Any:
            return _moved(at, count)

        return move
    return None


overload(operator.add, jit_options={"forceinline": True, "no_cpython_wrapper": True})(_add)


def strided(builder: Any, at: Any, stride: Any, count: int) -> list[Any]:
    return [builder.gep(at, [builder.mul(stride, _INT64(row))]) for row in range(count)]


def _vector_at(builder: Any, at: Any, number: int) -> Any:
    return builder.bitcast(builder.gep(at, [_INT64(number * LANES)]), _VECTOR.as_pointer())


def _load(builder: Any, at: Any, number: int = 0) -> Any:
    return builder.load(_vector_at(builder, at, number), align=4)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, LANES)(order))


@intrinsic
def tile(typing: Any, height: Any, vectors: Any, out: Any, a: Any, b: Any, depth: Any, finish: Any) -> Any:
    """out[r, c] = finish(Σₖ a[r, k]·b[k, c]) for r < height and c < vectors·LANES, summed in order of k.

    `height` and `vectors` are constants. `out` and `b` are (pointer, row stride); `a` is (pointer,
    stride of r, stride of k); `finish` is (PLAIN, RECTIFIED or GATED, pointer to gates laid out as `out`).
    """
    cells = [(r, v) for r in range(height.literal_value) for v in range(vectors.literal_value)]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (out, out_stride), (a, a_stride, a_step), (b, b_stride), (mode, gates) = (
            cgutils.unpack_tuple(builder, values[n]) for n in (2, 3, 4, 6)
        )
        sums = {cell: cgutils.alloca_once_value(builder, _ZERO) for cell in cells}
        a_rows = strided(builder, a, a_stride, height.literal_value)
        with cgutils.for_range(builder, values[5]) as loop:
            b_row = builder.gep(b, [builder.mul(loop.index, b_stride)])
            factors = [_load(builder, b_row, v) for v in range(vectors.literal_value)]
            for r, a_row in enumerate(a_rows):
                scalar = builder.load(builder.gep(a_row, [builder.mul(loop.index, a_step)]))
                spread = _shuffle(
                    builder, builder.insert_element(_ZERO, scalar, _INT32(0)), _ZERO, [0] * LANES
                )
                for v, factor in enumerate(factors):
                    product = builder.fmul(spread, factor, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(sums[r, v]), product, flags=["contract"]), sums[r, v]
                    )

        def zero_unless_positive(when: int, test: Callable[[int, int], Any]) -> None:
            with builder.if_then(builder.icmp_signed("==", mode, _INT64(when))):
                for (r, v), total in sums.items():
                    off = builder.fcmp_ordered("<=", test(r, v), _ZERO)  # NaN passes, as in PyTorch
                    builder.store(builder.select(off, _ZERO, builder.load(total)), total)

        gate_rows, out_rows = (strided(builder, at, out_stride, height.literal_value) for at in (gates, out))
        zero_unless_positive(RECTIFIED, lambda r, v: builder.load(sums[r, v]))
        zero_unless_positive(GATED, lambda r, v: _load(builder, gate_rows[r], v))
        for (r, v), total in sums.items():
            builder.store(builder.load(total), _vector_at(builder, out_rows[r], v), align=4)

    matrix = types.Tuple([_POINTER, types.int64])
    stepped = types.Tuple([_POINTER, types.int64, types.int64])
    finishing = types.Tuple([types.int64, _POINTER])
    return types.void(height, vectors, matrix, stepped, matrix, types.int64, finishing), generate


@intrinsic
def transpose_square(typing: Any, out: Any, out_stride: Any, source: Any, stride: Any) -> Any:
    """out[c, r] = source[r, c] for r, c < LANES, by interleaving the halves log₂ LANES times."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        half = LANES // 2
        orders = [[first + n // 2 + n % 2 * LANES for n in range(LANES)] for first in (0, half)]
        rows = [_load(builder, at) for at in strided(builder, values[2], values[3], LANES)]
        for _ in range(half.bit_length()):
            rows = [
                _shuffle(builder, rows[r], rows[r + half], order) for r in range(half) for order in orders
            ]
        for row, at in zip(rows, strided(builder, values[0], values[1], LANES), strict=True):
            builder.store(row, _vector_at(builder, at, 0), align=4)

    return types.void(_POINTER, types.int64, _POINTER, types.int64), generate
