"""Networks and update rules as pure functions. Weights are [members, size]; data is [members, n, ...]."""

from collections.abc import Callable

import torch
from torch import Tensor

from evoq.learning.plan import BETA1, BETA2, EPSILON, MEAN, SQUARE, WEIGHTS
from evoq.networks.layout import Layout


def policy(layout: Layout, actor: Tensor, observations: Tensor) -> Tensor:
    """A(s): [members, n, actions]."""
    *hidden, (w, b) = layout.split(actor)
    x = observations
    for w_hidden, b_hidden in hidden:
        x = torch.relu(x @ w_hidden + b_hidden)
    return torch.tanh(x @ w + b)


def quality(layout: Layout, critic: Tensor, observations: Tensor, actions: Tensor) -> Tensor:
    """Q(s, a): [members, n, 1]. The action joins the first hidden layer."""
    (w_first, b_first), *hidden, (w, b) = layout.split(critic)
    x = torch.cat([torch.relu(observations @ w_first + b_first), actions], dim=-1)
    for w_hidden, b_hidden in hidden:
        x = torch.relu(x @ w_hidden + b_hidden)
    q: Tensor = x @ w + b
    return q


def adam_step(network: Tensor, loss: Callable[[Tensor], Tensor], rate: Tensor, clock: Tensor) -> None:
    """Move network [members, slots, size] down its mean loss, in place (Kingma and Ba 2015, section 2)."""
    weights = network[:, WEIGHTS].clone().requires_grad_()
    with torch.enable_grad():
        (gradient,) = torch.autograd.grad(loss(weights).mean(dim=1).sum(), weights)
    network[:, MEAN] = BETA1 * network[:, MEAN] + (1 - BETA1) * gradient
    network[:, SQUARE] = BETA2 * network[:, SQUARE] + (1 - BETA2) * gradient**2
    size = (rate * (1 - BETA2 ** clock.double()).sqrt() / (1 - BETA1 ** clock.double())).float()
    network[:, WEIGHTS] -= size[:, None] * network[:, MEAN] / (network[:, SQUARE].sqrt() + EPSILON)
