"""One member's learning step: `reference/learner.py`, with the derivatives written out."""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Array, Floats, Integers
from evoq.learning.cpu.algebra import F, clip, copy, gather, squash
from evoq.learning.cpu.compiler import pasted
from evoq.learning.cpu.descent import Spare, adam_step, descend
from evoq.learning.cpu.network import Net, action_place, forward, inputs_of, output_place, training_signal
from evoq.learning.cpu.simd import Pointer, pointer
from evoq.learning.plan import TARGET


class Rule(NamedTuple):
    """A plan's numbers, in a form that Numba takes. `critics` is how many critics learn: 0, 1 or 2."""

    observations: int
    actions: int
    batch: int
    warmup: int
    critics: int
    delay: int
    discount: float
    tau: float
    judge_next_state: bool
    time_limit_terminal: bool


class Members(NamedTuple):
    """A learner's state."""

    actor: Floats
    critic: Floats
    twin: Floats
    replay: Floats
    rates: Floats
    steps: Integers


class Bench(NamedTuple):
    """One thread's working memory. `sample` is the batch as [row's entries, column].

    `picks`, `goal` and `share` are [column]. A column's share of a mean is zero beyond the batch.
    """

    actor: Net
    critic: Net
    sample: Floats
    picks: Array
    goal: Floats
    share: Floats
    spare: Spare


@pasted
def policy(actor: Net, weights: Pointer, actions: int, columns: int) -> Pointer:
    """A(s) for the observations among the actor's inputs."""
    out = forward(actor, weights, columns, 0)
    squash(out, actions * actor.values.shape[1])
    return out


@pasted
def quality(
    critic: Net, weights: Pointer, rule: Rule, observations: Pointer, actions: Pointer, short: int = 0
) -> Pointer:
    stride = critic.values.shape[1]
    copy(inputs_of(critic), observations, rule.observations * stride)
    copy(pointer(critic.values) + action_place(critic), actions, rule.actions * stride)
    return forward(critic, weights, stride, short)


@pasted
def learn(
    bench: Bench, rule: Rule, members: Members, p: int, stored: int, picks: Array, smoothing: Floats
) -> None:
    """Member p, which has now `stored` rows in all, updates once on those at `picks`."""
    clock = stored - rule.warmup
    if clock <= 0:
        return
    replay, sample, stride = members.replay[p], pointer(bench.sample), bench.sample.shape[1]
    share = pointer(bench.share)
    copy(pointer(bench.picks), pointer(picks), rule.batch)
    gather(
        (sample, stride), (pointer(replay), replay.shape[1]), pointer(bench.picks), stride, replay.shape[1]
    )
    states, following = sample, sample + (replay.shape[1] - rule.observations) * stride
    actor, critic, due = members.actor[p], members.critic[p], clock % rule.delay == 0
    actions_size = rule.actions * stride

    if rule.critics:
        # goal = r + γ·continues·min Q'(s', A'(s'))
        actions = sample + rule.observations * stride
        rewards, continues, goal = (
            actions + actions_size,
            actions + (actions_size + stride),
            pointer(bench.goal),
        )
        copy(inputs_of(bench.actor), following, rule.observations * stride)
        chosen = policy(bench.actor, pointer(actor[TARGET]), rule.actions, stride)
        for a in range(smoothing.shape[1]):
            for b in range(rule.batch):
                chosen[a * stride + b] = clip(chosen[a * stride + b] + smoothing[b, a], F(1))
        for n in range(rule.critics):
            network = members.twin[p] if n else critic
            q = quality(bench.critic, pointer(network[TARGET]), rule, following, chosen)
            for b in range(stride):
                aim = rewards[b] + F(rule.discount) * continues[b] * q[b]
                goal[b] = goal[b] if n and goal[b] < aim else aim

        # The loss is the mean of (Q(s, a) - goal)².
        step = adam_step(members.rates[p, 1], clock, rule.tau if due else 0.0)
        for n in range(rule.critics):
            network = members.twin[p] if n else critic
            q = quality(bench.critic, pointer(network), rule, states, actions)
            slopes = pointer(bench.critic.slopes) + output_place(bench.critic)
            for b in range(stride):
                slopes[b] = (q[b] - goal[b]) * F(2) * share[b]
            descend(bench.critic, network, step, bench.spare)

    if due:
        # The loss is the mean of -Q(s, A(s)), and tanh' = 1 - tanh².
        copy(inputs_of(bench.actor), states, rule.observations * stride)
        chosen = policy(bench.actor, pointer(actor), rule.actions, stride)
        judged = following if rule.judge_next_state else states
        quality(bench.critic, pointer(critic), rule, judged, chosen, short=1)  # Q's slope needs no Q
        slopes = pointer(bench.critic.slopes) + output_place(bench.critic)
        for b in range(stride):
            slopes[b] = -share[b]
        signal = training_signal(bench.critic, pointer(critic))
        slopes = pointer(bench.actor.slopes) + output_place(bench.actor)
        for i in range(actions_size):
            slopes[i] = signal[i] * (np.float32(1) - chosen[i] * chosen[i])
        step = adam_step(members.rates[p, 0], clock // rule.delay, rule.tau)
        descend(bench.actor, actor, step, bench.spare)
