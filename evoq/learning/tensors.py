"""A learner's state as PyTorch tensors, for the back ends that keep it so."""

from typing import Any

import torch

from evoq.arrays import Array
from evoq.devices import hardware
from evoq.errors import Failure
from evoq.learning.learner import Learner
from evoq.learning.spec import LearnerSpec


def torch_device(name: str) -> torch.device:
    """Torch's device for evoq's `name`. CUDA may number GPUs otherwise, so they are matched by UUID."""
    device = torch.device(name)
    if device.type != "cuda":
        return device
    number, gpus = device.index or 0, hardware.gpus()
    if number >= len(gpus):
        raise Failure(f"there is no GPU {name}")
    if not torch.cuda.is_available():
        raise Failure(f"torch {torch.__version__} cannot use the GPU")
    # Until CUDA has started, torch only guesses how many GPUs it will find.
    torch.cuda.init()  # type: ignore[no-untyped-call]
    kind, _, uuid = gpus[number].uuid.partition("-")
    for index in range(torch.cuda.device_count()):
        if str(torch.cuda.get_device_properties(index).uuid) == uuid:
            return torch.device("cuda", index)
    if kind == "MIG" and torch.cuda.device_count() == len(gpus):  # CUDA may report the whole GPU's UUID
        return torch.device("cuda", number)
    raise Failure(
        f"CUDA in this process does not see {name} ({gpus[number].name}): "
        "set CUDA_DEVICE_ORDER=PCI_BUS_ID before Python starts"
    )


class TensorLearner(Learner):
    def __init__(self, spec: LearnerSpec, device: str = "cpu") -> None:
        self.device = torch_device(device)
        super().__init__(spec)

    def _zeros(self, name: str, shape: tuple[int, ...]) -> torch.Tensor:
        return torch.zeros(shape, dtype=torch.float32, device=self.device)

    def _to_device(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, device=self.device)

    def _to_host(self, array: Any) -> Array:
        host: Array = array.cpu().numpy()
        return host
