"""Where a run goes: from the device and back end asked for to ones that exist and have room."""

import os
import re
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from itertools import product
from typing import Protocol

from evoq.config.words import duration
from evoq.devices import hardware
from evoq.errors import Mistake, unknown

BACKENDS = ("auto", "reference", "numba", "triton")
CUDA_CONTEXT = 800_000_000
"""Bytes that a process takes on a GPU before it holds any tensor, with a margin."""


GPU_START = 20.0
"""Seconds to load torch, and to compile and check the kernels."""


class Work(Protocol):
    def cpu_seconds(self, threads: int) -> float: ...

    def gpu_seconds(self) -> float: ...


@dataclass(frozen=True)
class Placement:
    """A `patient` request will wait in the queue, so memory need only exist, not be free now.

    `reason` tells the user why `auto` chose it, where there was a choice.
    """

    device: str = "auto"
    backend: str = "auto"
    patient: bool = False
    reason: str = field(default="", compare=False)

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
    work: tuple[Work, ...] = ()
    backends: frozenset[tuple[str, str]] = frozenset(product(("cpu", "cuda"), BACKENDS))
    """The kinds of device, and the back ends on them, that can do the work."""

    def __add__(self, other: "Footprint") -> "Footprint":
        return Footprint(
            self.state + other.state,
            self.host + other.host,
            self.work + other.work,
            self.backends & other.backends,
        )

    def at(self, placement: Placement) -> tuple[int, int]:
        """Bytes of main memory and of a GPU's. Checkpoints pass through main memory wherever a run is."""
        # Autograd holds gradients and several temporary copies.
        working = self.state * (4 if placement.backend == "reference" else 1)
        if placement.device == "cpu":
            return working + self.host, 0
        return self.state + self.host, working + CUDA_CONTEXT

    def seconds(self, device: str, threads: int = 1) -> float:
        """Roughly how long the work takes on "cpu" or a GPU."""
        if device == "cpu":
            return sum(work.cpu_seconds(threads) for work in self.work)
        return GPU_START + sum(work.gpu_seconds() for work in self.work)


def place(asked: Placement, footprint: Footprint, method: str = "this method") -> list[Placement]:
    """The placements that meet the request, best first. The CPU follows a GPU, which may fail its check."""
    asked = _supported(asked, footprint, method)
    compiled_triton = asked.backend == "triton" and os.environ.get("TRITON_INTERPRET") != "1"
    if asked.device == "cpu" and compiled_triton:
        raise Mistake("the triton back end needs a GPU: use --device cuda or --backend numba")
    cpu = Placement("cpu", "numba" if asked.backend == "auto" else asked.backend)
    if asked.device.startswith("cuda") or compiled_triton:
        return [_on_gpu(asked, footprint), *([cpu] if asked.backend == "auto" else [])]
    may_choose = asked.device == "auto" and asked.backend in ("auto", "reference") and hardware.gpus()
    placements = _sooner_first(asked, footprint, cpu) if may_choose else [cpu]
    if placements[0] == cpu:
        _require(footprint.at(cpu)[0], hardware.host_memory()[asked.patient], "memory")
    return placements


def _supported(asked: Placement, footprint: Footprint, method: str) -> Placement:
    """The request, with `auto` narrowed to what the work can run on."""
    devices, backends = zip(*footprint.backends, strict=True)
    if "cuda" not in devices:
        if asked.device.startswith("cuda") or asked.backend == "triton":
            raise Mistake(f"{method} runs only on the CPU: use --device cpu and --backend auto")
        asked = replace(asked, device="cpu")
    if asked.backend not in ("auto", *backends):
        raise Mistake(f"the {asked.backend} back end has no kernels for {method}: use --backend auto")
    return asked if "numba" in backends else replace(asked, backend="reference")


def compare(chosen: str, seconds: float, other: str, other_seconds: float) -> str:
    """Why `auto` takes one device and not the other."""
    times = f"about {duration(seconds)} there, and {duration(other_seconds)} on {_spoken(other)}"
    return f"auto takes {_spoken(chosen)}, which should finish sooner: {times}"


def _spoken(device: str) -> str:
    return {"cpu": "the CPU", "cuda": "a GPU"}.get(device, device)


def _sooner_first(asked: Placement, footprint: Footprint, cpu: Placement) -> list[Placement]:
    threads = os.environ.get("NUMBA_NUM_THREADS", "")
    on_cpu = footprint.seconds("cpu", max(1, int(threads)) if threads.isdecimal() else hardware.core_count())
    on_gpu = footprint.seconds("cuda")
    cpu = replace(cpu, reason=compare("cpu", on_cpu, "cuda", on_gpu))
    # In the queue a run may get a single core, or have to wait for one, so a GPU stays an option.
    if on_cpu <= on_gpu and not (asked.patient and footprint.seconds("cpu") > GPU_START):
        return [cpu]
    try:
        gpu = _on_gpu(asked, footprint)
    except Mistake as obstacle:
        return [replace(cpu, reason=f"auto takes the CPU, as {str(obstacle).rpartition(': ')[0]}")]
    if on_cpu <= on_gpu:
        return [cpu, gpu]
    return [replace(gpu, reason=compare(gpu.device, on_gpu, "cpu", on_cpu)), cpu]


def _on_gpu(asked: Placement, footprint: Footprint) -> Placement:
    if asked.backend == "numba":
        raise Mistake("the numba back end runs on the CPU: use --device cpu or --backend triton")
    gpus, number = hardware.gpus(), asked.device.partition(":")[2]
    if not gpus:
        raise Mistake("no NVIDIA GPU is visible here: use --device cpu, or see `evoq doctor`")
    if number and int(number) >= len(gpus):
        raise Mistake(f"there is no GPU {asked.device}: the last is cuda:{len(gpus) - 1}")
    if asked.backend != "reference" and not find_spec("triton"):
        raise Mistake("triton is not installed: install it, or use --backend reference")
    gpu = gpus[int(number)] if number else max(gpus, key=lambda gpu: gpu.free)
    placement = Placement(f"cuda:{gpu.number}", "triton" if asked.backend == "auto" else asked.backend)
    on_host, on_gpu = footprint.at(placement)
    largest = gpu.total if number else max(gpu.total for gpu in gpus)
    _require(on_gpu, largest if asked.patient else gpu.free, "GPU memory")
    _require(on_host, hardware.host_memory()[asked.patient], "memory")
    _require_cuda_torch()
    return placement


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
