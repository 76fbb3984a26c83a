"""One network's passes. Activations are [feature, column], so that vectors run along the batch."""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Floats, Integers
from evoq.learning.cpu.algebra import F, dot, multiply, padded, transpose
from evoq.learning.cpu.compiler import inlined, kernel
from evoq.learning.cpu.simd import GATED, LANES, PLAIN, RECTIFIED, Pointer, pointer
from evoq.learning.plan import BETA1, BETA2, EPSILON, MEAN, SQUARE, TARGET
from evoq.networks.layout import Layout

STRIP = 48
"""Rows of a gradient that exist at a time, so that it never leaves the cache."""

TINY = F(1e-30)
"""Adam's moments are zeroed below this, as subnormal numbers are slow on many processors."""


class Net(NamedTuple):
    """A layout with room for one pass.

    Each layer's inputs are rows of `values`, followed by a row of ones for the bias; outputs come last.
    `slopes` matches it. A row of `layers` is: inputs, outputs, weight offset, input row, output row.
    """

    layers: Integers
    values: Floats
    slopes: Floats


class Step(NamedTuple):
    """What `backward` does with a gradient. `tau` 0 leaves the target network alone."""

    size: np.float32
    tau: np.float32


def aligned(*shape: int, fill: float = 0.0) -> Floats:
    """An array that begins on a cache line, with a vector's worth of readable memory after its end."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 32, np.float32)
    array = memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(shape)
    if fill:
        array[:] = fill
    return array


def make_net(layout: Layout, columns: int) -> Net:
    rows = np.cumsum([0] + [layer.inputs + 1 for layer in layout.layers]).tolist()
    layers = np.array([(*layer, rows[n], rows[n + 1]) for n, layer in enumerate(layout.layers)], np.int64)
    shape = rows[-1] + layout.widths[-1] + LANES, columns
    return Net(layers, aligned(*shape, fill=1), aligned(*shape))


@inlined
def inputs_of(net: Net) -> Pointer:
    return pointer(net.values)


@inlined
def output_place(net: Net) -> int:
    place: int = net.layers[-1, 4] * net.values.shape[1]
    return place


@inlined
def action_place(critic: Net) -> int:
    """Where a critic's action lies in its values, and dQ/da in its slopes."""
    place: int = (critic.layers[0, 4] + critic.layers[0, 1]) * critic.values.shape[1]
    return place


@kernel
def forward(net: Net, weights: Pointer, columns: int) -> Pointer:
    """From the inputs in `net.values` to the outputs, before any tanh."""
    values, stride, depth = pointer(net.values), net.values.shape[1], len(net.layers)
    for n in range(depth):
        inputs, outputs, w = net.layers[n, 0], net.layers[n, 1], weights + net.layers[n, 2]
        x, y = values + net.layers[n, 3] * stride, values + net.layers[n, 4] * stride
        finish = RECTIFIED if n < depth - 1 else PLAIN, y
        if stride > 1:
            multiply((y, stride), (w, 1, outputs), (x, stride), (outputs, inputs + 1, columns), finish)
        else:  # one column: vectors run along the outputs instead, and spill over the one that follows
            multiply((y, 0), (x, 0, 1), (w, outputs), (1, inputs + 1, outputs), finish)
            y[outputs] = 1
    return values + output_place(net)


@kernel
def pass_back(net: Net, weights: Pointer, n: int, first: int, count: int, finish: int) -> None:
    """The slopes of `count` of layer n's inputs, from number `first`, given the slopes of its outputs."""
    stride, outputs, slopes = net.values.shape[1], net.layers[n, 1], pointer(net.slopes)
    at, w = (net.layers[n, 3] + first) * stride, weights + (net.layers[n, 2] + first * outputs)
    above, gates = slopes + net.layers[n, 4] * stride, pointer(net.values) + at
    multiply(
        (slopes + at, stride), (w, outputs, 1), (above, stride), (count, outputs, stride), (finish, gates)
    )


@kernel
def training_signal(critic: Net, weights: Pointer) -> Pointer:
    """From the slopes of a critic's output, those of its action."""
    for n in range(len(critic.layers) - 1, 1, -1):
        pass_back(critic, weights, n, 0, critic.layers[n, 0], GATED)
    units = critic.layers[0, 1]
    pass_back(critic, weights, 1, units, critic.layers[1, 0] - units, PLAIN)
    return pointer(critic.slopes) + action_place(critic)


@kernel
def backward(net: Net, network: Floats, batch: int, step: Step, spare: Floats) -> None:
    """From the slopes of the outputs, take one step of Adam on network [slots, size], in place."""
    weights, stride = pointer(network), net.values.shape[1]
    for n in range(len(net.layers) - 1, -1, -1):
        rows, outputs = net.layers[n, 0] + 1, net.layers[n, 1]
        x, above = (
            pointer(net.values) + net.layers[n, 3] * stride,
            pointer(net.slopes) + net.layers[n, 4] * stride,
        )
        across = pointer(spare), padded(outputs)
        gradient = pointer(spare) + stride * padded(outputs)
        if outputs > 1:
            transpose(across, (above, stride), outputs, stride)
        for first in range(0, rows, STRIP):
            count = min(STRIP, rows - first)
            if n > 0:
                pass_back(net, weights, n, first, min(count, net.layers[n - 1, 1] - first), GATED)
            strip = x + first * stride
            if outputs > 1:
                multiply((gradient, outputs), (strip, stride, 1), across, (count, batch, outputs), (PLAIN, x))
            else:
                for r in range(count):
                    gradient[r] = dot(strip + r * stride, above, batch)
            adam(
                weights + (net.layers[n, 2] + first * outputs),
                network.shape[1],
                gradient,
                count * outputs,
                step,
            )


def spare_for(layouts: list[Layout], columns: int) -> Floats:
    """Room for `backward`'s transposed slopes and its strip of gradient."""
    widest = max(max(layout.widths[1:]) for layout in layouts) + LANES
    return aligned((columns + STRIP + 1) * widest)


@inlined
def adam_step(rate: np.float32, clock: int, tau: float) -> Step:
    return Step(F(rate * np.sqrt(1 - BETA2 ** float(clock)) / (1 - BETA1 ** float(clock))), F(tau))


@kernel
def adam(w: Pointer, slot: int, gradient: Pointer, count: int, step: Step) -> None:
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
