"""How busy this machine is."""

import socket
from typing import NamedTuple

import psutil

from evoq.devices import hardware


class Load(NamedTuple):
    """Memory is in bytes. `cpu_percent` is of all cores, since the previous call in this thread."""

    host: str
    cores: int
    cpu_percent: float
    memory_free: int
    memory_total: int
    gpus: list[hardware.Gpu]


def load() -> Load:
    free, total = hardware.host_memory()
    return Load(
        socket.gethostname(), hardware.core_count(), psutil.cpu_percent(), free, total, hardware.gpus()
    )
