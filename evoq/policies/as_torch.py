"""A policy as a `torch.export` program, which runs without evoq."""

import io

import numpy as np
import torch
from torch import Tensor

from evoq.arrays import Array
from evoq.learning.reference import rules
from evoq.policies.policy import ActorPolicy, GraphPolicy, Policy


def _buffer(values: Array | tuple[float, ...]) -> Tensor:
    return torch.nn.Buffer(torch.from_numpy(np.array(values)))


class Actor(torch.nn.Module):
    def __init__(self, policy: ActorPolicy) -> None:
        super().__init__()
        self.layout, self.weights = policy.layout, _buffer(policy.weights)
        self.low, self.high = _buffer(policy.task.action_low), _buffer(policy.task.action_high)

    def forward(self, observations: Tensor) -> Tensor:
        actions = rules.policy(self.layout, self.weights, observations.double())
        return torch.lerp(self.low, self.high, (actions + 1) / 2).float()


class Greedy(torch.nn.Module):
    def __init__(self, policy: GraphPolicy) -> None:
        super().__init__()
        self.policy, self.layers = policy, policy.graph.dense_layers()
        for n, (weights, bias) in enumerate(self.layers):
            setattr(self, f"weights{n}", _buffer(weights))
            setattr(self, f"bias{n}", _buffer(bias))
        self.shift, self.scale = (
            _buffer(policy.task.input_shift or (0.0,)),
            _buffer(policy.task.input_scale or (1.0,)),
        )

    def forward(self, observations: Tensor) -> Tensor:
        x = ((observations.double() - self.shift) / self.scale).float().double()
        for n in range(len(self.layers)):
            sums = x @ getattr(self, f"weights{n}") + getattr(self, f"bias{n}")
            x = torch.cat([x, torch.sigmoid(sums)], dim=1)
        values = sums if self.policy.value_scale > 0 else -sums
        if self.policy.is_masked:
            values = torch.where(observations > 0, values, -torch.inf)
        return self.policy.first_action + values.argmax(dim=1)


def as_program(policy: Policy) -> bytes:
    """From float32 observations [n, observations] to float32 actions [n, actions], or int64 ones [n]."""
    module = Actor(policy) if isinstance(policy, ActorPolicy) else Greedy(policy)
    example, any_count = torch.zeros(2, policy.task.observations), {0: torch.export.Dim("n")}
    program = torch.export.export(module, (example,), dynamic_shapes=[any_count])
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # it names folders on this machine
    buffer = io.BytesIO()
    torch.export.save(program, buffer)
    return buffer.getvalue()
