"""The kernels that Python calls. Each takes a range of pieces of work and one thread's workspace."""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Doubles, Floats, Integers, Mask
from evoq.jit.simd import pointer
from evoq.learning.cpu.algebra import F, clip, copy
from evoq.learning.cpu.dynamics import advance
from evoq.learning.cpu.network import Net, inputs_of, output_place
from evoq.learning.cpu.update import Population, UpdateConfig, UpdateWorkspace, learn, policy
from evoq.learning.learner import Draws

GROUP = 128
"""Episodes that one actor plays side by side."""

TRUNCATED, VOID = -1.0, -2.0
"""Ends of an episode that a simulator may report, beside the 0 of termination. A void step is not stored."""


class Workspace(NamedTuple):
    """One thread's working memory. `halt[0]` is shared, and makes every kernel return soon."""

    update: UpdateWorkspace
    one: Net  # the actor on one observation
    group: Net  # the actor on GROUP of them
    halt: Mask


class TaskArrays(NamedTuple):
    """A compiled task. `states` is each piece of work's memory for `advance`."""

    dynamics: int
    horizon: int
    states: Doubles


def act(
    first: int, last: int, workspace: Workspace, actors: Floats, observations: Floats, actions: Floats
) -> None:
    """Members' actions [members, n, actions] for observations [members, n, observations]."""
    total = observations.shape[1]
    net = workspace.one if total == 1 else workspace.group
    stride = net.values.shape[1]
    for p in range(first, last):
        for begin in range(0, total, stride):
            count = min(stride, total - begin)
            for i in range(count):
                for entry in range(observations.shape[2]):
                    net.values[entry, i] = observations[p, begin + i, entry]
            actor_out = policy(net, pointer(actors[p]), actions.shape[2], count)
            for i in range(count):
                for entry in range(actions.shape[2]):
                    actions[p, begin + i, entry] = actor_out[entry * stride + i]


def store_and_learn(
    first: int,
    last: int,
    workspace: Workspace,
    config: UpdateConfig,
    members: Population,
    rows: Floats,
    active: Mask,
    draws: Draws,
    step: int,
) -> None:
    for p in range(first, last):
        if active[p] and not workspace.halt[0]:
            slot, track = members.steps[p] % members.replay.shape[1], draws.tracks[p]
            copy(pointer(members.replay[p, slot]), pointer(rows[p]), rows.shape[1])
            members.steps[p] += 1
            replay_indices, smoothing = draws.replay_indices[track, step], draws.smoothing[track, step]
            learn(workspace.update, config, members, p, members.steps[p], replay_indices, smoothing)


def train(
    first: int,
    last: int,
    workspace: Workspace,
    config: UpdateConfig,
    members: Population,
    task: TaskArrays,
    initial_states: Doubles,
    draws: Draws,
    returns: Doubles,
) -> None:
    """Members act, store and update through an episode from each initial state [members, episodes, k]."""
    obs, action = inputs_of(workspace.one), pointer(workspace.one.values) + output_place(workspace.one)
    entries, taken = initial_states.shape[2], config.observations + config.actions
    last_obs = pointer(workspace.update.batch)  # it is free between updates
    for p in range(first, last):
        state, track = pointer(task.states[p]), draws.tracks[p]
        reward, going = state + entries, state + (entries + 1)
        stored = before = members.steps[p]  # counted apart, as other threads' members share its cache line
        for episode in range(initial_states.shape[1]):
            copy(state, pointer(initial_states[p, episode]), entries)
            advance(task.dynamics, (state, action, obs, 1, np.bool_(False)))
            total, going[0] = 0.0, 1.0
            for t in range(task.horizon):
                if workspace.halt[0]:
                    return
                step, row = stored - before, pointer(members.replay[p, stored % members.replay.shape[1]])
                policy(workspace.one, pointer(members.actor[p]), config.actions, 1)
                for a in range(config.actions):
                    greedy = F(0) if stored < config.warmup else action[a]
                    action[a] = clip(greedy + draws.noise[track, step, a], F(1))
                copy(last_obs, obs, config.observations)
                reward[0] = 0
                advance(task.dynamics, (state, action, obs, 1, np.bool_(True)))
                if going[0] == VOID:
                    break
                total += reward[0]
                copy(row, last_obs, config.observations)
                if config.critics:
                    copy(row + config.observations, action, config.actions)
                    row[taken] = reward[0]
                    cut = config.time_limit_terminal and t == task.horizon - 1
                    row[taken + 1] = 0 if cut else abs(going[0])
                    copy(row + (taken + 2), obs, config.observations)
                stored += 1
                replay_indices, smoothing = draws.replay_indices[track, step], draws.smoothing[track, step]
                learn(workspace.update, config, members, p, stored, replay_indices, smoothing)
                if going[0] <= 0:
                    break
            returns[p, episode] = total
        members.steps[p] = stored


def evaluate(
    first: int,
    last: int,
    workspace: Workspace,
    actors: Floats,
    task: TaskArrays,
    initial_states: Doubles,
    returns: Doubles,
    steps: Integers,
) -> None:
    """Returns [members, n] from initial states [members or 1, n, k]. A piece is a member on GROUP of them.

    `steps` [pieces] gets the sum of each piece's episodes' lengths.
    """
    net, (sets, total, entries) = workspace.group, initial_states.shape
    obs, actions = inputs_of(net), pointer(net.values) + output_place(net)
    groups = (total + GROUP - 1) // GROUP
    for piece in range(first, last):
        p, begin, state = piece // groups, piece % groups * GROUP, pointer(task.states[piece])
        totals, going = state + entries * GROUP, state + (entries + 1) * GROUP
        count = unfinished = min(GROUP, total - begin)
        taken = 0
        # Whole vectors of episodes are quicker than a ragged end, so the last initial state is repeated.
        width = (count + 15) // 16 * 16
        for i in range(width):
            for entry in range(entries):
                state[entry * GROUP + i] = initial_states[p % sets, begin + min(i, count - 1), entry]
        for i in range(GROUP):
            totals[i], going[i] = 0.0, 1.0 if i < count else 0.0
        advance(task.dynamics, (state, actions, obs, width, np.bool_(False)))
        for _ in range(task.horizon):
            if workspace.halt[0]:
                return
            for i in range(GROUP):  # a constant length unrolls into a few vector instructions
                taken += going[i] != 0
            policy(net, pointer(actors[p]), net.layers[-1, 1], width)
            advance(task.dynamics, (state, actions, obs, width, np.bool_(True)))
            while unfinished and not going[unfinished - 1]:
                unfinished -= 1
            if not unfinished:
                break
            width = (unfinished + 15) // 16 * 16
        copy(pointer(returns[p]) + begin, totals, count)
        steps[piece] = taken
