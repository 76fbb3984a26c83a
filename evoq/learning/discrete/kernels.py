"""A packed network's forward pass and learning step. `reference.py` says the same plainly.

An observation is `nonzero` inputs' numbers and their values, so that inputs which are 0 cost nothing.
"""

import math
from typing import NamedTuple

from evoq.arrays import Array, Doubles, Integers, Mask
from evoq.jit.compiler import inlined
from evoq.learning.discrete.lanes import LANES, broadcast, load, plus, store, times
from evoq.learning.discrete.packing import Packed, Workspace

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


class SparseInput(NamedTuple):
    inputs: Integers
    values: Doubles
    nonzero: int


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
def forward(net: Net, seen: SparseInput, workspace: Workspace) -> None:
    """Fill in every unit's sum, and the signals of those that feed others."""
    for table in range(net.tables):
        first = table * net.table
        sums = load(net.weights, first + net.table - LANES)
        for n in range(seen.nonzero):
            sums = plus(
                sums, times(broadcast(seen.values[n]), load(net.weights, first + seen.inputs[n] * LANES))
            )
        store(workspace.sums, table * LANES, sums)
    sender, signal = -1, 0.0
    for link in range(net.links):
        if net.sources[link] != sender:
            sender = net.sources[link]
            signal = workspace.signals[sender] = sigmoid(workspace.sums[sender])
        workspace.sums[net.targets[link]] += signal * net.weights[net.listed + link]


@inlined
def greedy(sums: Doubles, action_mask: Mask, n_actions: int, scale: float) -> int:
    action, best, sign = 0, -math.inf, math.copysign(1.0, scale)
    for choice in range(n_actions):
        value = sign * sums[choice]
        value = value if value > LOWEST else LOWEST
        value = value if action_mask[choice] else -math.inf
        action = choice if value > best else action
        best = value if value > best else best
    return action


@inlined
def clear_traces(workspace: Workspace) -> None:
    for at in range(0, len(workspace.traces), LANES):
        store(workspace.traces, at, broadcast(0.0))


@inlined
def learn(
    net: Net, seen: SparseInput, workspace: Workspace, action: int, target: float, rate: float, decay: float
) -> None:
    forward(net, seen, workspace)
    output, traces = sigmoid(workspace.sums[action]), workspace.traces
    change, slope = rate * (target - output), output * (1 - output)
    # Without decay the trace is just the gradient, which can go straight to the weights.
    _add_gradient(
        traces if decay else net.weights, net, seen, workspace, action, slope if decay else slope * change
    )
    if decay:
        for at in range(0, net.listed + net.links, LANES):
            trace = load(traces, at)
            store(net.weights, at, plus(load(net.weights, at), times(broadcast(change), trace)))
            store(traces, at, times(broadcast(decay), trace))


@inlined
def _add_gradient(
    to: Doubles, net: Net, seen: SparseInput, workspace: Workspace, action: int, slope: float
) -> None:
    """Add `slope` times the gradient of the action's sum. `to` may be the weights themselves."""
    grads = workspace.grads
    for table in range(net.tables):
        store(grads, table * LANES, broadcast(0.0))
    grads[action] = slope
    for link in range(net.links - 1, -1, -1):
        above, signal = grads[net.targets[link]], workspace.signals[net.sources[link]]
        grads[net.sources[link]] += above * net.weights[net.listed + link] * signal * (1 - signal)
        to[net.listed + link] += above * signal
    for table in range(net.tables):
        first, lanes = table * net.table, load(grads, table * LANES)
        for n in range(seen.nonzero):
            at = first + seen.inputs[n] * LANES
            store(
                to,
                at,
                plus(load(to, at), times(times(lanes, broadcast(seen.values[n])), load(net.present, at))),
            )
        at = first + net.table - LANES
        store(to, at, plus(load(to, at), times(lanes, load(net.present, at))))
