"""Networks and update rules as pure functions. Weights are [members, size], and data is [members, n, ...]."""

from collections.abc import Sequence

import torch
from torch import Tensor

from evoq.learning.spec import BETA1, BETA2, EPSILON
from evoq.networks.layout import Layout


def policy(layout: Layout, actor: Tensor, observations: Tensor) -> Tensor:
    """A(s): [members, n, actions]."""
    *hidden, (w, b) = layout.split(actor)
    x = observations
    for w_hidden, b_hidden in hidden:
        x = torch.relu(x @ w_hidden + b_hidden)
    return torch.tanh(x @ w + b)


def q_value(layout: Layout, critic: Tensor, observations: Tensor, actions: Tensor) -> Tensor:
    """Q(s, a): [members, n, 1]. The action joins the first hidden layer."""
    (w_first, b_first), *hidden, (w, b) = layout.split(critic)
    x = torch.cat([torch.relu(observations @ w_first + b_first), actions], dim=-1)
    for w_hidden, b_hidden in hidden:
        x = torch.relu(x @ w_hidden + b_hidden)
    return x @ w + b


def actor_loss(q: Tensor) -> Tensor:
    """-Q(s, A(s)), whose gradient is the deterministic policy gradient (Silver et al. 2014)."""
    return -q


def td_target(rewards: Tensor, continues: Tensor, next_q: Sequence[Tensor], discount: float) -> Tensor:
    """r + γ·Q'(s', A'(s')), with the least Q' of the target critics (Fujimoto et al. 2018)."""
    return rewards + discount * continues * torch.stack(list(next_q)).amin(0)


def td_loss(q: Tensor, target: Tensor) -> Tensor:
    return (q - target) ** 2


def soft_update(target: Tensor, weights: Tensor, tau: float) -> Tensor:
    """A target network's next weights (Lillicrap et al. 2016)."""
    return target + tau * (weights - target)


def adam(
    weights: Tensor, mean: Tensor, square: Tensor, grads: Tensor, rate: Tensor, step: Tensor
) -> list[Tensor]:
    """The next weights and moments, given each member's `rate` and `step` (Kingma and Ba 2015, section 2)."""
    mean, square = BETA1 * mean + (1 - BETA1) * grads, BETA2 * square + (1 - BETA2) * grads**2
    size = (rate * (1 - BETA2 ** step.double()).sqrt() / (1 - BETA1 ** step.double())).float()
    return [weights - size[:, None] * mean / (square.sqrt() + EPSILON), mean, square]
