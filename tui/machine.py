"""The machine's load, in words for the top bar."""

from typing import NamedTuple


class Gauge(NamedTuple):
    label: str
    share: float
    short: str
    long: str


def gauges() -> list[Gauge]:
    from evoq.jobs.machine import load

    now = load()
    cpu, used = f"{now.cpu_percent:.0f}%", 1 - now.memory_free / now.memory_total
    readings = [
        Gauge("CPU", now.cpu_percent / 100, cpu, f"{cpu} of {now.cores}"),
        Gauge("RAM", used, f"{used:.0%}", _memory(now.memory_free, now.memory_total)),
    ]
    if gpus := now.gpus:
        busy = sum(gpu.busy_percent or 0 for gpu in gpus) / len(gpus)
        each = " ".join("-" if gpu.busy_percent is None else f"{gpu.busy_percent}%" for gpu in gpus)
        memory = _memory(sum(gpu.free for gpu in gpus), sum(gpu.total for gpu in gpus))
        readings.insert(0, Gauge("GPU", busy / 100, f"{busy:.0f}%", f"{each}, {memory}"))
    return readings


def _memory(free: int, total: int) -> str:
    return f"{(total - free) / 1e9:.1f}/{total / 1e9:.0f} GB"
