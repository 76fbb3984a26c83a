"""An actor as a `torch.export` program, which runs without evoq."""

import io

import torch

from evoq.arrays import Floats
from evoq.learning.reference.rules import policy
from evoq.networks.layout import Layout
from evoq.tasks.base import TaskInfo


class Actor(torch.nn.Module):
    """From float32 observations [n, observations] to actions [n, actions] in the task's own units."""

    def __init__(self, layout: Layout, weights: Floats, task: TaskInfo) -> None:
        super().__init__()
        self.layout = layout
        self.weights = torch.nn.Parameter(torch.tensor(weights), requires_grad=False)
        self.low, self.high = (
            torch.nn.Buffer(torch.tensor(bound)) for bound in (task.action_low, task.action_high)
        )

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.lerp(self.low, self.high, (policy(self.layout, self.weights, observations) + 1) / 2)


def as_program(hidden: list[int], weights: Floats, task: TaskInfo) -> bytes:
    actor = Actor(Layout.actor(task.observations, hidden, task.actions), weights, task)
    example, any_count = torch.zeros(2, task.observations), {0: torch.export.Dim("n")}
    buffer = io.BytesIO()
    torch.export.save(torch.export.export(actor, (example,), dynamic_shapes=[any_count]), buffer)
    return buffer.getvalue()
