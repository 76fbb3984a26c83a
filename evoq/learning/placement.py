"""Where a run goes: from the device and back end asked for to ones that exist and have room."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec

from evoq.errors import Mistake, unknown
from evoq.learning import hardware
from evoq.learning.workload import Workload

BACKENDS = ("auto", "reference", "numba", "triton")
CUDA_CONTEXT = 800_000_000
"""Bytes that a process takes on a card before it holds any tensor, with a margin."""


@dataclass(frozen=True)
class Placement:
    """A `patient` request will wait in the queue, so memory need only exist, not be free now."""

    device: str = "auto"
    backend: str = "auto"
    patient: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4})?", self.device):
            raise Mistake(f"unknown device {self.device!r}: choose from auto, cpu, cuda, cuda:N")
        if self.backend not in BACKENDS:
            raise unknown("back end", self.backend, BACKENDS)


@dataclass(frozen=True)
class Footprint:
    """Bytes that a run needs, `state` on its device and `host` beside that in main memory, and its work."""

    state: int = 0
    host: int = 0
    work: tuple[Workload, ...] = ()

    def __add__(self, other: "Footprint") -> "Footprint":
        return Footprint(self.state + other.state, self.host + other.host, self.work + other.work)

    def at(self, placement: Placement) -> tuple[int, int]:
        """Bytes of main memory and of a card's. Checkpoints pass through main memory wherever a run is."""
        # Autograd holds gradients and several temporary copies.
        working = self.state * (4 if placement.backend == "reference" else 1)
        if placement.device == "cpu":
            return working + self.host, 0
        return self.state + self.host, working + CUDA_CONTEXT


def place(asked: Placement, footprint: Footprint) -> list[Placement]:
    """The placements that meet the request, best first. Later ones serve if a card fails its check."""
    compiled_triton = asked.backend == "triton" and os.environ.get("TRITON_INTERPRET") != "1"
    if asked.device == "cpu" and compiled_triton:
        raise Mistake("the triton back end needs a GPU: use --device cuda or --backend numba")
    if asked.device.startswith("cuda") or compiled_triton:
        return _on_card(asked, footprint)
    best = []
    if asked.device == "auto" and asked.backend in ("auto", "reference"):
        with suppress(Mistake):  # there is no card, or it is full, or torch cannot use it
            best = _on_card(asked, footprint)[:1]
    processor = Placement("cpu", "numba" if asked.backend == "auto" else asked.backend)
    _require(footprint.at(processor)[0], hardware.host_memory()[asked.patient], "memory")
    return [*best, processor]


def _on_card(asked: Placement, footprint: Footprint) -> list[Placement]:
    if asked.backend == "numba":
        raise Mistake("the numba back end runs on the CPU: use --device cpu or --backend triton")
    cards, number = hardware.cards(), asked.device.partition(":")[2]
    if not cards:
        raise Mistake("no NVIDIA GPU is visible here: use --device cpu, or see `evoq doctor`")
    if number and int(number) >= len(cards):
        raise Mistake(f"there is no GPU {asked.device}: the last is cuda:{len(cards) - 1}")
    if asked.backend != "reference" and not find_spec("triton"):
        raise Mistake("triton is not installed: install it, or use --backend reference")
    _require_cuda_torch()
    card = cards[int(number)] if number else max(cards, key=lambda card: card.free)
    backends = ["triton", "reference"] if asked.backend == "auto" else [asked.backend]
    placements = [Placement(f"cuda:{card.number}", backend) for backend in backends]
    on_host, on_card = footprint.at(placements[0])
    _require(on_card, card.total if asked.patient else card.free, "GPU memory")
    _require(on_host, hardware.host_memory()[asked.patient], "memory")
    return placements


def _require_cuda_torch() -> None:
    import torch

    if not torch.cuda.is_available():
        raise Mistake(
            f"torch {torch.__version__} cannot use the GPU: install a CUDA build, or use --device cpu"
        )


def _require(needed: int, room: int, kind: str) -> None:
    if needed > room:
        raise Mistake(
            f"this run needs about {needed / 1e9:,.1f} GB of {kind}, and there is room for "
            f"{room / 1e9:,.1f} GB: lower the population, the networks' widths or the replay"
        )
