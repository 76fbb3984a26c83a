"""One member's learning step: `reference/learner.py`, with the derivatives written out."""

from typing import NamedTuple

import numpy as np

from evoq.arrays import Array, Floats, Integers
from evoq.jit.compiler import inline_always
from evoq.jit.simd import Pointer, pointer
from evoq.learning.cpu.algebra import F, clip, copy, gather, tanh
from evoq.learning.cpu.backward import GradientWorkspace, adam_step, backward_adam
from evoq.learning.cpu.network import Net, action_place, forward, inputs_of, output_place, training_signal
from evoq.learning.spec import TARGET


class UpdateConfig(NamedTuple):
    """A spec's numbers, in a form that Numba takes. `critics` is how many critics learn: 0, 1 or 2."""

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


class Population(NamedTuple):
    """A learner's state."""

    actor: Floats
    critic: Floats
    twin: Floats
    replay: Floats
    rates: Floats
    steps: Integers


class UpdateWorkspace(NamedTuple):
    """One thread's working memory. `batch` is [row's entries, column].

    `replay_indices`, `td_target` and `share` are [column]. A column's share is zero beyond the batch.
    """

    actor: Net
    critic: Net
    batch: Floats
    replay_indices: Array
    td_target: Floats
    share: Floats
    gradients: GradientWorkspace


@inline_always
def policy(actor: Net, weights: Pointer, actions: int, columns: int) -> Pointer:
    """A(s) for the observations among the actor's inputs."""
    out = forward(actor, weights, columns, 0)
    tanh(out, actions * actor.values.shape[1])
    return out


@inline_always
def q_value(
    critic: Net,
    weights: Pointer,
    config: UpdateConfig,
    observations: Pointer,
    actions: Pointer,
    short: int = 0,
) -> Pointer:
    stride = critic.values.shape[1]
    copy(inputs_of(critic), observations, config.observations * stride)
    copy(pointer(critic.values) + action_place(critic), actions, config.actions * stride)
    return forward(critic, weights, stride, short)


@inline_always
def learn(
    workspace: UpdateWorkspace,
    config: UpdateConfig,
    members: Population,
    p: int,
    stored: int,
    replay_indices: Array,
    smoothing: Floats,
) -> None:
    """Member p, which has now `stored` rows in all, updates once on those at `replay_indices`."""
    step = stored - config.warmup
    if step <= 0:
        return
    replay, batch, stride = members.replay[p], pointer(workspace.batch), workspace.batch.shape[1]
    share = pointer(workspace.share)
    copy(pointer(workspace.replay_indices), pointer(replay_indices), config.batch)
    gather(
        (batch, stride),
        (pointer(replay), replay.shape[1]),
        pointer(workspace.replay_indices),
        stride,
        replay.shape[1],
    )
    obs, next_obs = batch, batch + (replay.shape[1] - config.observations) * stride
    actor, critic, due = members.actor[p], members.critic[p], step % config.delay == 0
    actions_size = config.actions * stride

    if config.critics:
        # goal = r + γ·continues·min Q'(s', A'(s'))
        actions = batch + config.observations * stride
        rewards, continues, td_target = (
            actions + actions_size,
            actions + (actions_size + stride),
            pointer(workspace.td_target),
        )
        copy(inputs_of(workspace.actor), next_obs, config.observations * stride)
        actor_out = policy(workspace.actor, pointer(actor[TARGET]), config.actions, stride)
        for a in range(smoothing.shape[1]):
            for b in range(config.batch):
                actor_out[a * stride + b] = clip(actor_out[a * stride + b] + smoothing[b, a], F(1))
        for n in range(config.critics):
            network = members.twin[p] if n else critic
            q = q_value(workspace.critic, pointer(network[TARGET]), config, next_obs, actor_out)
            for b in range(stride):
                target = rewards[b] + F(config.discount) * continues[b] * q[b]
                td_target[b] = td_target[b] if n and td_target[b] < target else target

        # The loss is the mean of (Q(s, a) - goal)².
        adam = adam_step(members.rates[p, 1], step, config.tau if due else 0.0)
        for n in range(config.critics):
            network = members.twin[p] if n else critic
            q = q_value(workspace.critic, pointer(network), config, obs, actions)
            grads = pointer(workspace.critic.grads) + output_place(workspace.critic)
            for b in range(stride):
                grads[b] = (q[b] - td_target[b]) * F(2) * share[b]
            backward_adam(workspace.critic, network, adam, workspace.gradients)

    if due:
        # The loss is the mean of -Q(s, A(s)), and tanh' = 1 - tanh².
        copy(inputs_of(workspace.actor), obs, config.observations * stride)
        actor_out = policy(workspace.actor, pointer(actor), config.actions, stride)
        critic_obs = next_obs if config.judge_next_state else obs
        q_value(
            workspace.critic, pointer(critic), config, critic_obs, actor_out, short=1
        )  # Q's slope needs no Q
        grads = pointer(workspace.critic.grads) + output_place(workspace.critic)
        for b in range(stride):
            grads[b] = -share[b]
        signal = training_signal(workspace.critic, pointer(critic))
        grads = pointer(workspace.actor.grads) + output_place(workspace.actor)
        for i in range(actions_size):
            grads[i] = signal[i] * (np.float32(1) - actor_out[i] * actor_out[i])
        adam = adam_step(members.rates[p, 0], step // config.delay, config.tau)
        backward_adam(workspace.actor, actor, adam, workspace.gradients)
