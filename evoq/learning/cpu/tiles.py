"""Pieces of matrix products that are held in registers, which Numba on its own cannot do."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from evoq.jit.simd import (
    INT64,
    LANES,
    POINTER,
    REGISTERS,
    ZERO,
    add_product,
    broadcast,
    cases,
    intrinsic,
    lane_sums,
    load,
    running_sum,
    shuffle,
    store,
    strided,
)

WIDE, TALL = REGISTERS // 8, 6
"""Vectors across the largest tile, and its rows. With its factors, it nearly fills the registers."""

LONG = REGISTERS // 3
"""Vectors in the longest piece of a row that `sparse_row` takes. The shortest is half as long."""

BIASED, RECTIFIED, GATED = 1, 2, 4
"""Flags for `tiles`: add a[r, depth]; apply ReLU; zero a sum wherever its gate is not positive."""

_MATRIX = types.Tuple([POINTER, types.int64])


def _unpacked(builder: Any, *tuples: Any) -> list[Any]:
    return [entry for packed in tuples for entry in cgutils.unpack_tuple(builder, packed)]


def _row(builder: Any, at: Any, stride: Any, number: Any) -> Any:
    return builder.gep(at, [builder.mul(number, stride)])


@intrinsic
def tiles(typing: Any, out: Any, a: Any, b: Any, shape: Any, finish: Any) -> Any:
    """out[r, c] = finish(Σₖ a[r, k]·b[k, c]), summed in order of k, for a stack of equal tiles.

    `out` and `b` are (pointer, row stride); `a` is (pointer, stride of r, stride of k); `shape` is (tiles,
    rows in each, vectors across, depth); `finish` is (flags, pointer to gates laid out as `out`).
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("noinline")  # a caller's loop would work out every case's addresses
        out, out_stride, a, a_stride, a_step, b, b_stride = _unpacked(builder, *values[:3])
        count, rows, vectors, depth, flags, gates = _unpacked(builder, *values[3:])

        def flagged(flag: int) -> Any:
            return builder.if_then(cgutils.is_true(builder, builder.and_(flags, INT64(flag))))

        def tile(top: Any, height: int, width: int) -> None:
            a_rows, gate_rows, out_rows = (
                strided(builder, _row(builder, at, stride, top), stride, height)
                for at, stride in [(a, a_stride), (gates, out_stride), (out, out_stride)]
            )
            sums = {(r, v): running_sum(builder) for r in range(height) for v in range(width)}
            with flagged(BIASED):
                for (r, _), total in sums.items():
                    builder.store(
                        broadcast(builder, builder.load(_row(builder, a_rows[r], a_step, depth))), total
                    )
            with cgutils.for_range(builder, depth) as k:
                factors = [load(builder, _row(builder, b, b_stride, k.index), v) for v in range(width)]
                for r, a_row in enumerate(a_rows):
                    number = broadcast(builder, builder.load(_row(builder, a_row, a_step, k.index)))
                    for v, factor in enumerate(factors):
                        add_product(builder, sums[r, v], number, factor)
            for flag in RECTIFIED, GATED:
                with flagged(flag):
                    for (r, v), total in sums.items():
                        value = builder.load(total)
                        test = ("<", value) if flag == RECTIFIED else ("<=", load(builder, gate_rows[r], v))
                        off = builder.fcmp_ordered(*test, ZERO)  # NaN passes, as in PyTorch
                        builder.store(builder.select(off, ZERO, value), total)
            for (r, v), total in sums.items():
                store(builder, builder.load(total), out_rows[r], v)

        for width in cases(builder, vectors, range(1, WIDE + 1)):
            for height in cases(builder, rows, range(1, TALL + 1)):
                with cgutils.for_range(builder, count) as number:
                    tile(builder.mul(number.index, INT64(height)), height, width)

    stepped, finishing = types.Tuple([POINTER, types.int64, types.int64]), types.Tuple([types.int64, POINTER])
    return types.void(_MATRIX, stepped, _MATRIX, types.UniTuple(types.int64, 4), finishing), generate


@intrinsic
def dots(typing: Any, height: Any, out: Any, a: Any, b: Any, vectors: Any) -> Any:
    """out[r, c] = Σₖ a[r, k]·b[c, k] for r < height and c < LANES/height. `height` is a constant.

    The matrices are (pointer, row stride), and k runs over whole vectors.
    """
    rows, columns = height.literal_value, LANES // height.literal_value

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, out_stride, a, a_stride, b, b_stride = _unpacked(builder, *values[1:4])
        sums = [running_sum(builder) for _ in range(LANES)]
        with cgutils.for_range(builder, values[4]) as k:
            left, right = (
                [
                    load(builder, row)
                    for row in strided(builder, _row(builder, at, INT64(LANES), k.index), *how)
                ]
                for at, *how in [(a, a_stride, rows), (b, b_stride, columns)]
            )
            for n, total in enumerate(sums):
                add_product(builder, total, left[n // columns], right[n % columns])
        results = lane_sums(builder, [builder.load(total) for total in sums])
        if columns == 1:  # only for an `out` of one column
            store(builder, results, out)
            return
        for r, row in enumerate(strided(builder, out, out_stride, rows)):
            store(builder, shuffle(builder, results, ZERO, range(r * columns, (r + 1) * columns)), row)

    return types.void(height, _MATRIX, _MATRIX, _MATRIX, types.int64), generate


@intrinsic
def nonzero(typing: Any, at: Any, vectors: Any) -> Any:
    """A bit for each number of up to 64/LANES vectors, set unless it is zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = cgutils.alloca_once_value(builder, INT64(0))
        with cgutils.for_range(builder, values[1]) as v:
            lanes = builder.fcmp_unordered(
                "!=", load(builder, _row(builder, values[0], INT64(LANES), v.index)), ZERO
            )
            word = builder.zext(builder.bitcast(lanes, ir.IntType(LANES)), INT64)
            placed = builder.shl(word, builder.mul(v.index, INT64(LANES)))
            builder.store(builder.or_(builder.load(bits), placed), bits)
        return builder.load(bits)

    return types.int64(POINTER, types.int64), generate


@intrinsic
def sparse_row(typing: Any, bits: Any, x: Any, above: Any, row: Any, parts: Any) -> Any:
    """For each sample b whose bit is set: gradient += x[b]·above[b], and parts[b] = weights·above[b].

    `above` is (pointer, row stride), and `row` is (weights, gradient, their length in vectors).
    parts[b] is a vector whose lanes are still to be summed, by `add_parts`.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("noinline")
        bits, x, parts = values[0], values[1], values[4]
        above, stride, weights, gradient, vectors = _unpacked(builder, *values[2:4])
        for length in cases(builder, vectors, range(LONG // 2, LONG + 1)):
            held = [load(builder, weights, v) for v in range(length)]
            sums = [running_sum(builder, load(builder, gradient, v)) for v in range(length)]
            left = cgutils.alloca_once_value(builder, bits)
            with cgutils.for_range(builder, builder.ctpop(bits)):
                word = builder.load(left)
                builder.store(builder.and_(word, builder.sub(word, INT64(1))), left)
                b = builder.cttz(word, cgutils.true_bit)
                number, halves = (
                    broadcast(builder, builder.load(builder.gep(x, [b]))),
                    [running_sum(builder) for _ in range(2)],
                )
                for v in range(length):
                    grads = load(builder, _row(builder, above, stride, b), v)
                    add_product(builder, sums[v], number, grads)
                    add_product(builder, halves[v % 2], held[v], grads)
                store(
                    builder, builder.fadd(*map(builder.load, halves)), _row(builder, parts, INT64(LANES), b)
                )
            for v, total in enumerate(sums):
                store(builder, builder.load(total), gradient, v)

    row = types.Tuple([POINTER, POINTER, types.int64])
    return types.void(types.int64, POINTER, _MATRIX, row, POINTER), generate


@intrinsic
def add_parts(typing: Any, out: Any, parts: Any, bits: Any) -> Any:
    """out[n] += the sum across vector n of `parts`, for each n < LANES whose bit is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, parts, bits = values
        sums = lane_sums(builder, [load(builder, parts, n) for n in range(LANES)])
        actor_out = builder.bitcast(
            builder.trunc(bits, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES)
        )
        store(builder, builder.fadd(load(builder, out), builder.select(actor_out, sums, ZERO)), out)

    return types.void(POINTER, POINTER, types.int64), generate


@intrinsic
def transpose_square(typing: Any, out: Any, source: Any, replay_indices: Any) -> Any:
    """out[c, r] = source[picks[r], c] for r, c < LANES, by interleaving the halves log₂ LANES times."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, out_stride, source, stride = _unpacked(builder, *values[:2])
        half = LANES // 2
        orders = [[first + n // 2 + n % 2 * LANES for n in range(LANES)] for first in (0, half)]
        replay_indices = [
            builder.sext(builder.load(at), INT64) for at in strided(builder, values[2], INT64(1), LANES)
        ]
        rows = [load(builder, _row(builder, source, stride, pick)) for pick in replay_indices]
        for _ in range(half.bit_length()):
            rows = [shuffle(builder, rows[r], rows[r + half], order) for r in range(half) for order in orders]
        for row, at in zip(rows, strided(builder, out, out_stride, LANES), strict=True):
            store(builder, row, at)

    return types.void(_MATRIX, _MATRIX, types.CPointer(types.int32)), generate
