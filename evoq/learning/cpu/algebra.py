"""Matrix products and elementwise passes over raw float32 memory."""

import numpy as np

from evoq.jit.compiler import also_in_kernels, inline_always, inlined, noinline
from evoq.jit.simd import LANES, Pointer
from evoq.learning.cpu.tiles import TALL, WIDE, dots, tiles, transpose_square

F = np.float32
Matrix = tuple[Pointer, int]
"""Where it begins, and the distance between rows."""
Stepped = tuple[Pointer, int, int]
"""A matrix, with the distance between columns too."""

SQUAT = 4 if LANES == 16 else 2
"""Rows of the squarest block of LANES dot products."""


@inlined
def vectors_in(count: int) -> int:
    return (count + LANES - 1) // LANES


@also_in_kernels
def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@noinline
def _stack(
    out: Matrix, a: Stepped, b: Matrix, shape: tuple[int, int, int, int], finish: tuple[int, Pointer]
) -> None:
    tiles(out, a, b, shape, finish)


@inline_always
def multiply(
    out: Matrix, a: Stepped, b: Matrix, shape: tuple[int, int, int], finish: tuple[int, Pointer]
) -> None:
    """out = finish(a·b), where shape is (rows, depth, columns). The other arguments are those of `tiles`.

    Rows are shared evenly among tiles, as a low tile is slow. Columns are rounded up to whole vectors, and
    tiles go right to left, so where rows of `out` lie end to end, only the last row's surplus remains.
    """
    rows, depth, columns = shape
    stack = (rows + TALL - 1) // TALL
    height = rows // stack
    taller = rows - height * stack
    for panel in range((columns - 1) // (WIDE * LANES), -1, -1):
        c, r = panel * WIDE * LANES, 0
        vectors = min(WIDE, vectors_in(columns - c))
        for count, each in (taller, height + 1), (stack - taller, height):
            if count:
                at = r * out[1] + c
                # Adding 0 hides a constant, for which Numba would compile another copy.
                _stack(
                    (out[0] + at, out[1] + 0),
                    (a[0] + r * a[1], a[1] + 0, a[2] + 0),
                    (b[0] + c, b[1]),
                    (count, each, vectors, depth),
                    (finish[0] + 0, finish[1] + at),
                )
                r += count * each


@noinline
def cross(out: Pointer, a: Pointer, b: Pointer, rows: int, columns: int, stride: int) -> None:
    """out[r, c] = Σₖ a[r, k]·b[c, k] for k < stride, with the rows of `out` end to end.

    Blocks go right to left and top to bottom, so each one's surplus is overwritten, except after the end.
    """
    vectors = stride // LANES
    if columns == 1:
        for r in range(0, rows, LANES):
            dots(LANES, (out + r, 1), (a + r * stride, stride), (b, stride), vectors)
        return
    across = LANES // SQUAT
    for r in range(0, rows, SQUAT):
        to, left = out + r * columns, (a + r * stride, stride)
        if r == rows - 1:
            for c in range(0, columns, LANES):
                dots(1, (to + c, columns), left, (b + c * stride, stride), vectors)
        else:
            for block in range((columns - 1) // across, -1, -1):
                c = block * across
                dots(SQUAT, (to + c, columns), left, (b + c * stride, stride), vectors)


@noinline
def gather(out: Matrix, source: Matrix, replay_indices: Pointer, rows: int, columns: int) -> None:
    """out[c, r] = source[picks[r], c], with rows and columns rounded up to whole vectors."""
    for r in range(0, rows, LANES):
        for c in range(0, columns, LANES):
            transpose_square(
                (out[0] + (c * out[1] + r), out[1]), (source[0] + c, source[1]), replay_indices + r
            )


@inlined
def copy(out: Pointer, source: Pointer, count: int) -> None:
    for i in range(count):
        out[i] = source[i]


@inlined
def clip(x: np.float32, limit: np.float32) -> np.float32:
    """x within ±limit. NaN stays NaN."""
    return limit if x > limit else -limit if x < -limit else x


@noinline
def tanh(x: Pointer, count: int) -> None:
    """tanh in place, to float32 precision, in a form that vectorises.

    tanh y = e/(e + 2) with e = exp(2y) - 1, from Taylor's series at 2y/32 and five doublings, e ← e(e + 2).
    """
    for i in range(count):
        y = abs(clip(x[i], F(10))) * F(1 / 16)
        tail = F(1 / 120) + y * (F(1 / 720) + y * F(1 / 5040))
        e = y + y * y * (F(1 / 2) + y * (F(1 / 6) + y * (F(1 / 24) + y * tail)))
        for _ in range(5):
            e *= e + F(2)
        size = F(1) - F(2) / (e + F(2)) if e > F(2) else e / (e + F(2))
        x[i] = size if x[i] > 0 else -size
