"""A network's gradient, and Adam's step down it."""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Array, Floats
from evoq.jit.compiler import inline_always, inlined, noinline
from evoq.jit.simd import LANES, Pointer, aligned, pointer
from evoq.learning.cpu.algebra import F, cross, gather, multiply, padded, vectors_in
from evoq.learning.cpu.network import Net, backward
from evoq.learning.cpu.tiles import GATED, LONG, add_parts, nonzero, sparse_row
from evoq.learning.spec import BETA1, BETA2, EPSILON, MEAN, SQUARE, TARGET, adam_corrections
from evoq.networks.layout import Layout

SPARSE_FROM = 128
"""Outputs from which a hidden layer gains by visiting only the samples at which each input is not zero."""

STRIP, SAMPLES = 48, 64
"""Rows of such a layer's gradient that exist at a time, and the samples that one word has bits for."""

TINY = F(1e-30)
"""Adam's moments are zeroed below this, as subnormal numbers are slow on many processors."""

CORRECTIONS = adam_corrections()


class AdamStep(NamedTuple):
    """What `backward_adam` does with a gradient. `tau` 0 leaves the target network alone."""

    size: np.float32
    tau: np.float32


class GradientWorkspace(NamedTuple):
    """Room for a gradient, for slopes as [sample, output], and for unfinished sums. `rows` counts from 0."""

    gradient: Floats
    across: Floats
    parts: Floats
    rows: Array


@inlined
def is_sparse(n: int, outputs: int) -> bool:
    return n > 0 and outputs >= SPARSE_FROM


def gradient_workspace(layouts: list[Layout], columns: int) -> GradientWorkspace:
    widest = max(width for layout in layouts for width in layout.widths[1:]) + LANES
    gradient = aligned(max(layout.size for layout in layouts) + LANES * widest)
    return GradientWorkspace(
        gradient, aligned(columns * widest), aligned(SAMPLES * LANES), np.arange(widest, dtype=np.int32)
    )


@inlined
def adam_step(rate: np.float32, step: int, tau: float) -> AdamStep:
    return AdamStep(F(rate * CORRECTIONS[min(step, len(CORRECTIONS) - 1)]), F(tau))


@inlined
def backward_adam(net: Net, network: Floats, step: AdamStep, room: GradientWorkspace) -> None:
    """From the slopes of the outputs, take one step of Adam on network [slots, size], in place.

    Columns beyond the batch must have slopes of zero.
    """
    weights, size, stride, layers = pointer(network), network.shape[1], net.values.shape[1], net.layers
    for n in range(len(layers) - 1, 0, -1):
        if is_sparse(n, layers[n, 1]):
            _backward_sparse(net, weights, size, n, step, room)
        else:
            backward(net, weights, n, 0, layers[n - 1, 1], GATED)

    # Neighbouring dense layers share one pass of Adam, which is slow to start and stop.
    gradient, first = pointer(room.gradient), 0
    for n in range(len(layers)):
        rows, outputs, offset = layers[n, 0] + 1, layers[n, 1], layers[n, 2]
        if is_sparse(n, outputs):
            adam(weights + first, size, gradient, offset - first, step)
            first = offset + rows * outputs
        else:
            x, above = (
                pointer(net.values) + layers[n, 3] * stride,
                pointer(net.grads) + layers[n, 4] * stride,
            )
            _dense_gradient(gradient + (offset - first), x, above, (rows, stride, outputs), room)
    adam(weights + first, size, gradient, size - first, step)


@inline_always
def _dense_gradient(
    out: Pointer, x: Pointer, above: Pointer, shape: tuple[int, int, int], room: GradientWorkspace
) -> None:
    """x·aboveᵀ. Transposing pays if many rows use the result, and the outputs nearly fill their vectors."""
    rows, stride, outputs = shape
    span = padded(outputs)
    if min(rows, outputs) > LANES and 3 * span < 4 * outputs:
        across = pointer(room.across), span
        gather(across, (above, stride), pointer(room.rows), outputs, stride)
        multiply((out, outputs), (x, stride, 1), across, shape, (0, x))
    else:
        cross(out, x, above, rows, outputs, stride)


@noinline
def _backward_sparse(
    net: Net, weights: Pointer, size: int, n: int, step: AdamStep, room: GradientWorkspace
) -> None:
    """Layer n's step, and the slopes of its inputs.

    Where ReLU left an input at zero, that sample adds nothing to its row of the gradient, and its slope is
    zero too. So is everything at a sample whose own slopes are, as under a saturated tanh. Both are skipped.
    """
    stride, rows, outputs = net.values.shape[1], net.layers[n, 0] + 1, net.layers[n, 1]
    x, below = (
        pointer(net.values) + net.layers[n, 3] * stride,
        pointer(net.grads) + net.layers[n, 3] * stride,
    )
    w, above = weights + net.layers[n, 2], pointer(net.grads) + net.layers[n, 4] * stride
    gradient, across, parts = pointer(room.gradient), pointer(room.across), pointer(room.parts)
    length = vectors_in(outputs)
    pieces, span = (length + LONG - 1) // LONG, length * LANES

    gather((across, span), (above, stride), pointer(room.rows), outputs, stride)
    for b in range(stride):
        _clear(across + (b * span + outputs), span - outputs)
    _clear(below, rows * stride)

    for top in range(0, rows, STRIP):
        count = min(STRIP, rows - top)
        _clear(gradient, count * outputs)
        for b in range(0, stride, SAMPLES):
            vectors = min(SAMPLES, stride - b) // LANES
            moving = _with_gradient(net, b, vectors)
            for piece in range(pieces):  # one piece of these samples' slopes fits the first cache
                begin, end = piece * length // pieces, (piece + 1) * length // pieces
                grads = across + (b * span + begin * LANES), span
                for r in range(top, top + count):
                    at, c = r * stride + b, r * outputs + begin * LANES
                    bits = nonzero(x + at, vectors) & moving
                    if bits:
                        row = w + c, gradient + (c - top * outputs), end - begin
                        _sparse_row(bits, x + at, grads, row, parts)
                        for v in range(vectors):
                            add_parts(below + (at + v * LANES), parts + v * LANES * LANES, bits >> v * LANES)
        adam(w + top * outputs, size, gradient, count * outputs, step)


@noinline
def _sparse_row(
    bits: int, x: Pointer, above: tuple[Pointer, int], row: tuple[Pointer, Pointer, int], parts: Pointer
) -> None:
    sparse_row(bits, x, above, row, parts)


@inlined
def _with_gradient(net: Net, first: int, vectors: int) -> int:
    """A bit for each sample from `first` at which some output of the network has a slope."""
    bits = 0
    for output in range(net.layers[-1, 1]):
        bits |= nonzero(pointer(net.grads[net.layers[-1, 4] + output]) + first, vectors)
    return bits


@inlined
def _clear(at: Pointer, count: int) -> None:
    for i in range(count):
        at[i] = 0


@noinline
def adam(w: Pointer, slot: int, gradient: Pointer, count: int, step: AdamStep) -> None:
    """`w` points into a network's weights, and its other slots follow `slot` numbers apart."""
    means, squares, target = w + MEAN * slot, w + SQUARE * slot, w + TARGET * slot
    for i in range(count):
        mean = F(BETA1) * means[i] + F(1 - BETA1) * gradient[i]
        square = F(BETA2) * squares[i] + F(1 - BETA2) * gradient[i] * gradient[i]
        mean, square = F(0) if abs(mean) < TINY else mean, F(0) if square < TINY else square
        means[i], squares[i] = mean, square
        w[i] -= step.size * mean / (np.sqrt(square) + F(EPSILON))
    if step.tau:
        for i in range(count):
            target[i] += step.tau * (w[i] - target[i])
