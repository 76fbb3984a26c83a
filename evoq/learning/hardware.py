"""What this machine offers, found without loading torch."""

import os
from contextlib import suppress
from pathlib import Path

import psutil
import pynvml


def free_host_memory() -> int:
    """Bytes that a new run may use, within the limit of a container or a cluster's job."""
    limits = [psutil.virtual_memory().available]
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in [group, *group.parents]:
            with suppress(OSError, ValueError):  # no such file, or "max"
                limits.append(int(Path("/sys/fs/cgroup", folder, "memory.max").read_text()))
    return min(limits)


def has_gpu() -> bool:
    """Whether the NVIDIA driver sees a card that this process is allowed."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return False
    try:
        return bool(pynvml.nvmlDeviceGetCount())
    finally:
        pynvml.nvmlShutdown()
