"""Aligned arrays and pointers for Numba, and the LLVM helpers with which kernels write vector code.

Vectors are LLVM's portable ones, so the same code serves AVX-512, AVX2 and NEON.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import overload

from evoq.arrays import Array
from evoq.jit.compiler import FEATURES

Pointer = Any
"""To float32. It can be indexed, and moved by adding a count of elements."""

_flags = FEATURES.split(",")
LANES = 16 if "+avx512f" in _flags else 8 if "+avx" in _flags else 4
REGISTERS = 32 if "+avx512f" in _flags or "+sse2" not in _flags else 16

CACHE_LINE = 128

INT32, INT64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
ZERO = _VECTOR([0.0] * LANES)
POINTER = types.CPointer(types.float32)


def aligned(*shape: int, fill: float = 0.0, dtype: type = np.float32) -> Array:
    """An array on cache lines of its own, with a vector's worth of readable memory after its end."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * CACHE_LINE, np.uint8)
    array: Array = memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)
    if fill:
        array[:] = fill
    return array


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
    return [builder.gep(at, [builder.mul(stride, INT64(row))]) for row in range(count)]


def _vector_at(builder: Any, at: Any, number: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(at, [INT64(number * kind.count)]), kind.as_pointer())


def load(builder: Any, at: Any, number: int = 0, kind: Any = _VECTOR) -> Any:
    return builder.load(_vector_at(builder, at, number, kind), align=4)


def store(builder: Any, vector: Any, at: Any, number: int = 0) -> None:
    builder.store(vector, _vector_at(builder, at, number, vector.type), align=4)


def shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    lanes = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))


def broadcast(builder: Any, number: Any, lanes: int = LANES) -> Any:
    """One number in every lane."""
    zeros = ir.VectorType(number.type, lanes)(None)
    return shuffle(builder, builder.insert_element(zeros, number, INT32(0)), zeros, [0] * lanes)


def running_sum(builder: Any, start: Any = ZERO) -> Any:
    """A variable for `add_product`, which LLVM keeps in a register."""
    return cgutils.alloca_once_value(builder, start)


def add_product(builder: Any, total: Any, a: Any, b: Any) -> None:
    product = builder.fmul(a, b, flags=["contract"])
    builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)


def lane_sums(builder: Any, vectors: list[Any]) -> Any:
    """Of LANES vectors, one whose lane n is the sum across vector n."""
    for level in range(LANES.bit_length() - 1):
        bit = 1 << level
        kept = [n + LANES * bool(n & bit) for n in range(LANES)]
        halves = kept, [n ^ bit for n in kept]
        vectors = [
            builder.fadd(*(shuffle(builder, u, v, order) for order in halves))
            for u, v in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def cases(builder: Any, value: Any, numbers: Iterable[int]) -> Iterator[int]:
    """A switch: what is written for each number runs if `value` equals it."""
    after = builder.append_basic_block()
    switch = builder.switch(value, after)
    for number in numbers:
        block = builder.append_basic_block()
        switch.add_case(INT64(number), block)
        builder.position_at_end(block)
        yield number
        builder.branch(after)
    builder.position_at_end(after)
