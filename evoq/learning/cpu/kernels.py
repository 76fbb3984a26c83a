"""The kernels that Python calls. Each takes a range of pieces of work and one thread's desk."""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Doubles, Floats, Mask
from evoq.learning.cpu.algebra import F, clip, copy
from evoq.learning.cpu.network import Net, inputs_of, output_place
from evoq.learning.cpu.physics import advance
from evoq.learning.cpu.simd import pointer
from evoq.learning.cpu.update import Bench, Members, Rule, learn, policy
from evoq.learning.learner import Script

GROUP = 128
"""Episodes that one actor plays side by side."""


class Desk(NamedTuple):
    """One thread's working memory. `halt[0]` is shared, and makes every kernel return soon."""

    bench: Bench
    one: Net  # the actor on one observation
    group: Net  # the actor on GROUP of them
    halt: Mask


class World(NamedTuple):
    """A task with physics. `states` is a piece of work's room: [pieces, (state's entries + 1) × columns]."""

    physics: int
    horizon: int
    parameters: Doubles
    states: Doubles


def act(first: int, last: int, desk: Desk, actors: Floats, observations: Floats, actions: Floats) -> None:
    """Members' actions [members, n, actions] for observations [members, n, observations]."""
    total = observations.shape[1]
    net = desk.one if total == 1 else desk.group
    stride = net.values.shape[1]
    for p in range(first, last):
        for begin in range(0, total, stride):
            count = min(stride, total - begin)
            for i in range(count):
                for entry in range(observations.shape[2]):
                    net.values[entry, i] = observations[p, begin + i, entry]
            chosen = policy(net, pointer(actors[p]), actions.shape[2], count)
            for i in range(count):
                for entry in range(actions.shape[2]):
                    actions[p, begin + i, entry] = chosen[entry * stride + i]


def store_and_learn(
    first: int,
    last: int,
    desk: Desk,
    rule: Rule,
    members: Members,
    rows: Floats,
    active: Mask,
    script: Script,
    step: int,
) -> None:
    for p in range(first, last):
        if active[p] and not desk.halt[0]:
            slot, track = members.steps[p] % members.replay.shape[1], script.tracks[p]
            copy(pointer(members.replay[p, slot]), pointer(rows[p]), rows.shape[1])
            members.steps[p] += 1
            picks, smoothing = script.picks[track, step], script.smoothing[track, step]
            learn(desk.bench, rule, members, p, members.steps[p], picks, smoothing)


def live(
    first: int,
    last: int,
    desk: Desk,
    rule: Rule,
    members: Members,
    world: World,
    starts: Doubles,
    script: Script,
    returns: Doubles,
) -> None:
    """Members act, store and update through every episode of starts [members, episodes, entries]."""
    seen, action = inputs_of(desk.one), pointer(desk.one.values) + output_place(desk.one)
    entries, taken = starts.shape[2], rule.observations + rule.actions
    for p in range(first, last):
        state, parameters, track = pointer(world.states[p]), pointer(world.parameters[p]), script.tracks[p]
        stored = members.steps[p]  # counted apart, as other threads' members share its cache line
        for episode in range(starts.shape[1]):
            copy(state, pointer(starts[p, episode]), entries)
            advance(world.physics, (state, action, parameters, seen, 1, 1, np.bool_(False)))
            total = 0.0
            for t in range(world.horizon):
                if desk.halt[0]:
                    return
                step, row = (
                    episode * world.horizon + t,
                    pointer(members.replay[p, stored % members.replay.shape[1]]),
                )
                policy(desk.one, pointer(members.actor[p]), rule.actions, 1)
                for a in range(rule.actions):
                    chosen = F(0) if stored < rule.warmup else action[a]
                    action[a] = clip(chosen + script.noise[track, step, a], F(1))
                copy(row, seen, rule.observations)
                state[entries] = 0
                advance(world.physics, (state, action, parameters, seen, 1, 1, np.bool_(True)))
                total += state[entries]
                if rule.critics:
                    copy(row + rule.observations, action, rule.actions)
                    row[taken] = state[entries]
                    row[taken + 1] = 0 if rule.time_limit_terminal and t == world.horizon - 1 else 1
                    copy(row + (taken + 2), seen, rule.observations)
                stored += 1
                picks, smoothing = script.picks[track, step], script.smoothing[track, step]
                learn(desk.bench, rule, members, p, stored, picks, smoothing)
            returns[p, episode] = total
        members.steps[p] = stored


def assess(
    first: int, last: int, desk: Desk, actors: Floats, world: World, starts: Doubles, returns: Doubles
) -> None:
    """Returns [members, n] from starts [n, entries]. A piece of work is one member on one group of starts."""
    net, (total, entries) = desk.group, starts.shape
    seen, actions = inputs_of(net), pointer(net.values) + output_place(net)
    groups = (total + GROUP - 1) // GROUP
    for piece in range(first, last):
        p, begin = piece // groups, piece % groups * GROUP
        state, parameters = pointer(world.states[piece]), pointer(world.parameters[p])
        count = min(GROUP, total - begin)
        # Whole vectors of episodes are quicker than a ragged end, so the last start is repeated.
        width = (count + 15) // 16 * 16
        for i in range(width):
            for entry in range(entries):
                state[entry * GROUP + i] = starts[begin + min(i, count - 1), entry]
            state[entries * GROUP + i] = 0
        advance(world.physics, (state, actions, parameters, seen, width, GROUP, np.bool_(False)))
        for _ in range(world.horizon):
            if desk.halt[0]:
                return
            policy(net, pointer(actors[p]), net.layers[-1, 1], width)
            advance(world.physics, (state, actions, parameters, seen, width, GROUP, np.bool_(True)))
        copy(pointer(returns[p]) + begin, state + entries * GROUP, count)
