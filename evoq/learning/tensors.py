"""A learner's state as PyTorch tensors, for the back ends that keep it so."""

from typing import Any

import torch

from evoq.arrays import Array
from evoq.learning.learner import Learner
from evoq.learning.plan import Plan


class TensorLearner(Learner):
    def __init__(self, plan: Plan, device: str = "cpu") -> None:
        self.device = torch.device(device)
        super().__init__(plan)

    def _zeros(self, shape: tuple[int, ...]) -> torch.Tensor:
        return torch.zeros(shape, dtype=torch.float32, device=self.device)

    def _to_device(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, device=self.device)

    def _to_host(self, array: Any) -> Array:
        host: Array = array.cpu().numpy()
        return host
