"""What this machine offers, found without loading torch."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import pynvml


class Card(NamedTuple):
    """A GPU that this process may use, as `cuda:number`. Memory is in bytes, and counts all users."""

    number: int
    uuid: str
    name: str
    free: int
    total: int
    busy_percent: int | None


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def host_memory() -> tuple[int, int]:
    """Free and total bytes, within the limit of a container or a cluster's job."""
    memory, limits = psutil.virtual_memory(), []
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in [group, *group.parents]:
            with suppress(OSError, ValueError):  # no such file, or "max"
                limits.append(int(Path("/sys/fs/cgroup", folder, "memory.max").read_text()))
    return min([memory.available, *limits]), min([memory.total, *limits])


def cards() -> list[Card]:
    """The cards that `CUDA_VISIBLE_DEVICES` allows, in its order. None, if there is no NVIDIA driver."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    # Make CUDA number the cards as NVML and nvidia-smi do.
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    found: list[Card] = []
    with suppress(pynvml.NVMLError):  # like CUDA, stop at the first entry that names no card
        every = ",".join(map(str, range(pynvml.nvmlDeviceGetCount())))
        for entry in os.environ.get("CUDA_VISIBLE_DEVICES", every).split(","):
            found.append(_card(len(found), _handle(entry.strip())))
    pynvml.nvmlShutdown()
    return found


def _handle(entry: str) -> Any:
    if entry.isdecimal():
        return pynvml.nvmlDeviceGetHandleByIndex(int(entry))
    return pynvml.nvmlDeviceGetHandleByUUID(entry)


def _card(number: int, handle: Any) -> Card:
    # A partition of a card reports no load, and a card that shares main memory reports no memory.
    (free, total), busy = host_memory(), None
    with suppress(pynvml.NVMLError):
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
        free, total = memory.free, memory.total
    with suppress(pynvml.NVMLError):
        busy = pynvml.nvmlDeviceGetUtilizationRates(handle).gpu
    return Card(number, pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle), free, total, busy)
