"""Where a run goes: from the device and back end asked for to ones that exist and have room."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

from evoq.errors import Mistake, unknown
from evoq.learning.hardware import free_host_memory, has_gpu

BACKENDS = ("auto", "reference", "numba", "triton")


@dataclass(frozen=True)
class Placement:
    device: str = "auto"
    backend: str = "auto"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", self.device):
            raise Mistake(f"unknown device {self.device!r}: choose from auto, cpu, cuda, cuda:N")
        if self.backend not in BACKENDS:
            raise unknown("back end", self.backend, BACKENDS)


class Footprint(NamedTuple):
    """Bytes that a run needs: `state` on its device, and `host` beside that in main memory."""

    state: int
    host: int = 0


def place(asked: Placement, footprint: Footprint) -> list[Placement]:
    """The placements that meet the request, best first. Later ones serve if a card fails its check."""
    if asked.device.startswith("cuda"):
        if asked.backend == "numba":
            raise Mistake("the numba back end runs on the CPU: use --device cpu or --backend triton")
        card = _card(asked, footprint)
        if asked.backend == "auto":
            return [
                *([Placement(card, "triton")] if find_spec("triton") else []),
                Placement(card, "reference"),
            ]
        return [Placement(card, asked.backend)]
    if asked.backend == "triton" and os.environ.get("TRITON_INTERPRET") != "1":
        if asked.device == "cpu":
            raise Mistake("the triton back end needs a GPU: use --device cuda or --backend numba")
        return [Placement(_card(asked, footprint), "triton")]
    processor = Placement("cpu", "numba" if asked.backend == "auto" else asked.backend)
    if asked.device == "auto" and asked.backend in ("auto", "reference") and has_gpu():
        try:
            best = place(Placement("cuda", asked.backend), footprint)[0]
        except Mistake:
            pass  # the card is full, or torch cannot use it
        else:
            return [best, processor] if _needs(processor, footprint) <= free_host_memory() else [best]
    _require(_needs(processor, footprint), free_host_memory(), "memory")
    return [processor]


def _needs(placement: Placement, footprint: Footprint) -> int:
    # Autograd holds gradients and several temporary copies.
    state = footprint.state * (4 if placement.backend == "reference" else 1)
    return state + (footprint.host if placement.device == "cpu" else 0)


def _card(asked: Placement, footprint: Footprint) -> str:
    if not has_gpu():
        raise Mistake("no NVIDIA GPU is visible here: use --device cpu, or see `evoq doctor`")
    import torch

    count, number = torch.cuda.device_count(), int(asked.device.partition(":")[2] or 0)
    if not torch.cuda.is_available():
        raise Mistake(
            f"torch {torch.__version__} cannot use the GPU: install a CUDA build, or use --device cpu"
        )
    if number >= count:
        raise Mistake(f"there is no GPU cuda:{number}: the last is cuda:{count - 1}")
    if asked.backend == "triton" and not find_spec("triton"):
        raise Mistake("triton is not installed: install it, or use --backend reference")
    card = f"cuda:{number}"
    _require(
        _needs(Placement(card, asked.backend), footprint), torch.cuda.mem_get_info(card)[0], "GPU memory"
    )
    _require(footprint.state + footprint.host, free_host_memory(), "memory")  # a checkpoint passes through it
    return card


def _require(needed: int, free: int, kind: str) -> None:
    if needed > free:
        raise Mistake(
            f"this run needs about {needed / 1e9:,.1f} GB of {kind} and {free / 1e9:,.1f} GB is free: "
            "lower the population, the networks' widths or the replay"
        )
