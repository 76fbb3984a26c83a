"""A packed network's forward pass and learning step. `reference.py` says the same plainly.

An observation is `shown` inputs' numbers and their values, so that inputs which are 0 cost nothing.
"""

import math
from typing import NamedTuple

from evoq.arrays import Array, Doubles, Integers, Mask
from evoq.learning.cpu.compiler import inlined
from evoq.learning.discrete.lanes import LANES, load, plus, spread, store, times
from evoq.learning.discrete.packing import Packed, Scratch

LOWEST = -1.7976931348623157e308


class Net(NamedTuple):
    """One member's part of a `Packed`. `table` is a table's length; the listed links begin at `listed`."""

    weights: Doubles
    present: Doubles
    sources: Array
    targets: Array
    tables: int
    links: int
    table: int
    listed: int


class Seen(NamedTuple):
    inputs: Integers
    values: Doubles
    shown: int


@inlined
def member_of(packed: Packed, member: int, inputs: int) -> Net:
    tables, links, table = packed.sizes[member, 0], packed.sizes[member, 1], (inputs + 1) * LANES
    weights, present = packed.weights[member], packed.present[member]
    return Net(
        weights, present, packed.sources[member], packed.targets[member], tables, links, table, tables * table
    )


@inlined
def sigmoid(total: float) -> float:
    return 1 / (1 + math.exp(700.0 if total < -700.0 else -total))


@inlined
def forward(net: Net, seen: Seen, scratch: Scratch) -> None:
    """Fill in every unit's sum, and the signals of those that feed others."""
    for table in range(net.tables):
        first = table * net.table
        sums = load(net.weights, first + net.table - LANES)
        for n in range(seen.shown):
            sums = plus(
                sums, times(spread(seen.values[n]), load(net.weights, first + seen.inputs[n] * LANES))
            )
        store(scratch.sums, table * LANES, sums)
    sender, signal = -1, 0.0
    for link in range(net.links):
        if net.sources[link] != sender:
            sender = net.sources[link]
            signal = scratch.signals[sender] = sigmoid(scratch.sums[sender])
        scratch.sums[net.targets[link]] += signal * net.weights[net.listed + link]


@inlined
def greedy(sums: Doubles, allowed: Mask, choices: int, scale: float) -> int:
    action, best, sign = 0, -math.inf, math.copysign(1.0, scale)
    for choice in range(choices):
        value = sign * sums[choice]
        value = value if value > LOWEST else LOWEST
        value = value if allowed[choice] else -math.inf
        action = choice if value > best else action
        best = value if value > best else best
    return action


@inlined
def forget(scratch: Scratch) -> None:
    for at in range(0, len(scratch.traces), LANES):
        store(scratch.traces, at, spread(0.0))


@inlined
def learn(
    net: Net, seen: Seen, scratch: Scratch, action: int, target: float, rate: float, decay: float
) -> None:
    forward(net, seen, scratch)
    output, traces = sigmoid(scratch.sums[action]), scratch.traces
    change, slope = rate * (target - output), output * (1 - output)
    # Without decay the trace is just the gradient, which can go straight to the weights.
    _add_gradient(
        traces if decay else net.weights, net, seen, scratch, action, slope if decay else slope * change
    )
    if decay:
        for at in range(0, net.listed + net.links, LANES):
            trace = load(traces, at)
            store(net.weights, at, plus(load(net.weights, at), times(spread(change), trace)))
            store(traces, at, times(spread(decay), trace))


@inlined
def _add_gradient(to: Doubles, net: Net, seen: Seen, scratch: Scratch, action: int, slope: float) -> None:
    """Add `slope` times the gradient of the action's sum. `to` may be the weights themselves."""
    slopes = scratch.slopes
    for table in range(net.tables):
        store(slopes, table * LANES, spread(0.0))
    slopes[action] = slope
    for link in range(net.links - 1, -1, -1):
        above, signal = slopes[net.targets[link]], scratch.signals[net.sources[link]]
        slopes[net.sources[link]] += above * net.weights[net.listed + link] * signal * (1 - signal)
        to[net.listed + link] += above * signal
    for table in range(net.tables):
        first, lanes = table * net.table, load(slopes, table * LANES)
        for n in range(seen.shown):
            at = first + seen.inputs[n] * LANES
            store(
                to, at, plus(load(to, at), times(times(lanes, spread(seen.values[n])), load(net.present, at)))
            )
        at = first + net.table - LANES
        store(to, at, plus(load(to, at), times(lanes, load(net.present, at))))
