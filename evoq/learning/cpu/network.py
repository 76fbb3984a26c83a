"""One network's passes. Activations are [feature, column], so that vectors run along the batch."""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Floats, Integers
from evoq.jit.compiler import inline_always, inlined
from evoq.jit.simd import LANES, Pointer, aligned, pointer
from evoq.learning.cpu.algebra import multiply
from evoq.learning.cpu.tiles import BIASED, GATED, RECTIFIED
from evoq.networks.layout import Layout


class Net(NamedTuple):
    """A layout with room for one pass.

    Each layer's inputs are rows of `values`, followed by a row of ones for the bias; outputs come last.
    `grads` matches it. A row of `layers` is: inputs, outputs, weight offset, input row, output row.
    """

    layers: Integers
    values: Floats
    grads: Floats


def make_net(layout: Layout, columns: int) -> Net:
    rows = np.cumsum([0] + [layer.inputs + 1 for layer in layout.layers]).tolist()
    layers = np.array([(*layer, rows[n], rows[n + 1]) for n, layer in enumerate(layout.layers)], np.int64)
    shape = rows[-1] + sum(layout.widths[-1:]) + LANES, columns
    return Net(layers.reshape(-1, 5), aligned(*shape, fill=1), aligned(*shape))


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


@inlined
def forward(net: Net, weights: Pointer, columns: int, short: int) -> Pointer:
    """From the inputs in `net.values` to the outputs, before any tanh, or to `short` layers before them."""
    values, stride, depth = pointer(net.values), net.values.shape[1], len(net.layers)
    for n in range(depth - short):
        inputs, outputs, w = net.layers[n, 0], net.layers[n, 1], weights + net.layers[n, 2]
        x, y = values + net.layers[n, 3] * stride, values + net.layers[n, 4] * stride
        flags = RECTIFIED if n < depth - 1 else 0
        if stride > 1:
            multiply(
                (y, stride), (w, 1, outputs), (x, stride), (outputs, inputs, columns), (flags | BIASED, y)
            )
        else:  # one column: vectors run along the outputs instead, and spill over the one that follows
            multiply((y, 0), (x, 0, 1), (w, outputs), (1, inputs + 1, outputs), (flags, y))
            y[outputs] = 1
    return values + output_place(net)


@inlined
def backward(net: Net, weights: Pointer, n: int, first: int, count: int, flags: int) -> None:
    """The slopes of `count` of layer n's inputs, from number `first`, given the slopes of its outputs."""
    stride, outputs, grads = net.values.shape[1], net.layers[n, 1], pointer(net.grads)
    at, w = (net.layers[n, 3] + first) * stride, weights + (net.layers[n, 2] + first * outputs)
    above, gates = grads + net.layers[n, 4] * stride, pointer(net.values) + at
    multiply((grads + at, stride), (w, outputs, 1), (above, stride), (count, outputs, stride), (flags, gates))


@inline_always
def training_signal(critic: Net, weights: Pointer) -> Pointer:
    """From the slopes of a critic's output, those of its action."""
    for n in range(len(critic.layers) - 1, 1, -1):
        backward(critic, weights, n, 0, critic.layers[n, 0], GATED)
    units = critic.layers[0, 1]
    backward(critic, weights, 1, units, critic.layers[1, 0] - units, 0)
    return pointer(critic.grads) + action_place(critic)
