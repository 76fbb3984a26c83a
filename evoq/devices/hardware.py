"""What this machine offers, found without loading torch."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import pynvml


class Gpu(NamedTuple):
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


def gpus() -> list[Gpu]:
    """The working GPUs that `CUDA_VISIBLE_DEVICES` allows, in its order or else in nvidia-smi's."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:  # there is no NVIDIA driver
        return []
    # Unless CUDA has started, this makes it read the numbers in CUDA_VISIBLE_DEVICES as nvidia-smi does.
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    try:
        found = _working()
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            found = _chosen(visible, found)
        return [gpu._replace(number=number) for number, gpu in enumerate(found.values())]
    finally:
        pynvml.nvmlShutdown()


def _working() -> dict[str, Gpu]:
    """By the whole GPU's UUID. Of a GPU that is split by MIG, CUDA takes the first partition."""
    found = {}
    with suppress(pynvml.NVMLError):
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):  # the GPU is lost, or belongs to another job
                handle = pynvml.nvmlDeviceGetHandleByIndex(index)
                for usable in _partitions(handle)[:1]:
                    found[pynvml.nvmlDeviceGetUUID(handle)] = _gpu(usable)
    return found


def _partitions(handle: Any) -> list[Any]:
    """The MIG partitions that this process may use, or the GPU itself if it is not split."""
    try:
        if pynvml.nvmlDeviceGetMigMode(handle)[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
            return [handle]
    except pynvml.NVMLError:  # most GPUs have no such mode
        return [handle]
    found = []
    for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
        with suppress(pynvml.NVMLError):
            found.append(pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, index))
    return found


def _chosen(visible: str, working: dict[str, Gpu]) -> dict[str, Gpu]:
    """Entries are numbers, UUIDs or their beginnings. Like CUDA, stop at the first that names no one GPU."""
    chosen = {}
    for entry in map(str.strip, visible.split(",")):
        named = []
        if entry.isdecimal():
            named = list(working.values())[int(entry) : int(entry) + 1]
        elif entry.startswith("GPU-"):
            named = [gpu for uuid, gpu in working.items() if uuid.startswith(entry)]
        elif entry.startswith("MIG-"):
            with suppress(pynvml.NVMLError):
                named = [_gpu(pynvml.nvmlDeviceGetHandleByUUID(entry))]
        if len(named) != 1:
            break
        chosen[named[0].uuid] = named[0]
    return chosen


def _gpu(handle: Any) -> Gpu:
    try:
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
        free, total = memory.free, memory.total
    except pynvml.NVMLError_NotSupported:  # the GPU shares main memory
        free, total = host_memory()
    busy = None
    with suppress(pynvml.NVMLError):  # a partition reports no load
        busy = pynvml.nvmlDeviceGetUtilizationRates(handle).gpu
    return Gpu(0, pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle), free, total, busy)
