"""Matrix products and elementwise passes over raw float32 memory."""

import numpy as np

from evoq.learning.cpu.compiler import inlined, kernel, summing
from evoq.learning.cpu.simd import LANES, REGISTERS, Pointer, tile, transpose_square

F = np.float32
Matrix = tuple[Pointer, int]
"""Where it begins, and the distance between rows."""

WIDE = REGISTERS // 8
"""Vectors across the widest tile. Six rows of it, its factors and one spread number fill the registers."""


@inlined
def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@kernel
def multiply(
    out: Matrix,
    a: tuple[Pointer, int, int],
    b: Matrix,
    shape: tuple[int, int, int],
    finish: tuple[int, Pointer],
) -> None:
    """out = finish(a·b), where shape is (rows, depth, columns). The other arguments are those of `tile`.

    Columns are rounded up to whole vectors. Tiles go right to left and top to bottom, so where rows of
    `out` lie end to end, each one's surplus is overwritten, and only the last row's remains.
    """
    rows, depth, columns = shape
    end = padded(columns)
    while end > 0:
        vectors = WIDE if end >= WIDE * LANES else 2 if end >= 2 * LANES else 1
        end -= vectors * LANES
        panel, r = (b[0] + end, b[1]), 0
        while r < rows:
            at, left = r * out[1] + end, rows - r
            to, strip, then = (
                (out[0] + at, out[1]),
                (a[0] + r * a[1], a[1], a[2]),
                (finish[0], finish[1] + at),
            )
            if vectors == WIDE:
                if left >= 6:
                    tile(6, WIDE, to, strip, panel, depth, then)
                    r += 6
                elif left >= 2:
                    tile(2, WIDE, to, strip, panel, depth, then)
                    r += 2
                else:
                    tile(1, WIDE, to, strip, panel, depth, then)
                    r += 1
            elif vectors == 2:
                if left >= 4:
                    tile(4, 2, to, strip, panel, depth, then)
                    r += 4
                else:
                    tile(1, 2, to, strip, panel, depth, then)
                    r += 1
            elif left >= 8:
                tile(8, 1, to, strip, panel, depth, then)
                r += 8
            elif left >= 4:
                tile(4, 1, to, strip, panel, depth, then)
                r += 4
            else:
                tile(1, 1, to, strip, panel, depth, then)
                r += 1


@kernel
def transpose(out: Matrix, source: Matrix, rows: int, columns: int) -> None:
    """out[c, r] = source[r, c], with rows and columns rounded up to whole vectors."""
    for r in range(0, rows, LANES):
        for c in range(0, columns, LANES):
            transpose_square(out[0] + (c * out[1] + r), out[1], source[0] + (r * source[1] + c), source[1])


@summing
def dot(a: Pointer, b: Pointer, count: int) -> np.float32:
    total = F(0)
    for i in range(count):
        total += a[i] * b[i]
    return total


@inlined
def copy(out: Pointer, source: Pointer, count: int) -> None:
    for i in range(count):
        out[i] = source[i]


@inlined
def clip(x: np.float32, limit: np.float32) -> np.float32:
    """x within ±limit. NaN stays NaN."""
    return limit if x > limit else -limit if x < -limit else x


@kernel
def squash(x: Pointer, count: int) -> None:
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
