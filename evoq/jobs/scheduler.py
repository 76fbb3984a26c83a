"""Which waiting runs may start, where, and why the others wait.

A slot on the CPU or a GPU, and a place in the queue, are locked files in the queue's folder. The system
frees them however their holder ends, so no daemon has to keep track of them.
"""

import math
import os
import socket
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from evoq.devices import hardware
from evoq.devices.placement import compare
from evoq.jobs.limits import QUEUE, Limits
from evoq.store.liveness import is_held, try_lock

SETTLING_SECONDS = 30.0
"""How long a new run may take to claim its memory. Until then it is counted as if it had."""

BUSY_PERCENT = 50
"""A GPU this busy with none of our runs on it is someone else's."""


class Need(NamedTuple):
    """One way to do a run. `device` is cpu, cuda (any GPU) or cuda:N, and memory is in bytes.

    `seconds` is its expected time on 1, 2, ... threads, where the last entry serves for any more.
    """

    device: str
    host_bytes: int
    gpu_bytes: int
    seconds: Sequence[float] = (0.0,)

    def seconds_on(self, threads: int) -> float:
        return self.seconds[min(threads, len(self.seconds)) - 1]


class Slot(NamedTuple):
    """It is taken for as long as any process has `lock` open. `reason` says why `auto` chose it."""

    device: str
    threads: int
    lock: IO[bytes]
    reason: str | None = None


class _Taken(NamedTuple):
    """A slot in use: on "cpu" or a GPU's UUID, with the memory that its run may yet claim."""

    place: str
    host_bytes: int
    gpu_bytes: int
    seconds_left: float


class _Offer(NamedTuple):
    """What a device can do for a need now. With an `obstacle`, the run would `wait` for about so long."""

    need: Need
    threads: int
    place: str = ""
    device: str = ""
    obstacle: str = ""
    wait: float = 0.0

    @property
    def seconds(self) -> float:
        return self.wait + self.need.seconds_on(self.threads)


class Scheduler:
    """Finds slots for one batch of runs, in turn with batches that came earlier."""

    def __init__(self, root: Path, arrival: str = "", markers: Mapping[str, int] | None = None) -> None:
        """A batch that another process has already `join`ed to the queue brings its arrival and markers."""
        self._folder = root / QUEUE / socket.gethostname()
        self.arrival = arrival or f"{time.time_ns():020}"
        self.markers: dict[str, IO[bytes]] = {
            key: os.fdopen(number, "ab") for key, number in (markers or {}).items()
        }

    def join(self, needs: Iterable[Need]) -> None:
        """Take a place in line at once, so that a later batch whose process starts sooner cannot pass."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with try_lock(self._folder / "door", seconds=5) or nullcontext():
            self._mark(map(_device_key, needs))

    def _mark(self, keys: Iterable[str]) -> None:
        held = {
            key: self.markers.get(key) or try_lock(self._folder / f"{self.arrival}.{key}")
            for key in set(keys)
        }
        self.markers = {key: marker for key, marker in held.items() if marker}

    def assign(self, waiting: Sequence[Sequence[Need]], limits: Limits) -> list[Slot | str]:
        """For each run, given the ways to do it: a slot, or why it waits. Empty while another batch chooses.

        A run takes the device on which it should finish first, counting the wait. One that lacks memory
        holds up no other.
        """
        self._folder.mkdir(parents=True, exist_ok=True)
        mutex = try_lock(self._folder / "door")
        if mutex is None:
            return []
        with mutex:
            machine = _Machine(limits, self._taken(), self._awaited_devices())
            answers: list[Slot | str] = []
            for n, needs in enumerate(waiting):
                offers = [machine.offer(need, len(waiting) - n) for need in needs]
                best, *others = sorted(offers, key=lambda offer: offer.seconds)
                if best.obstacle:
                    machine.enqueue(best)
                    answers.append(f"waiting: {best.obstacle}")
                else:
                    answers.append(self._take(machine.occupy(best), best, _why(best, others)))
            self._mark(machine.backlog)
            return answers

    def _awaited_devices(self) -> set[str]:
        """The devices for which an earlier batch waits."""
        return {path.suffix[1:] for path in self._live("[0-9]*.c*") if path.stem < self.arrival}

    def _live(self, pattern: str) -> list[Path]:
        paths = {path: is_held(path) for path in self._folder.glob(pattern)}
        for path in (path for path, held in paths.items() if not held):
            path.unlink(missing_ok=True)
        return [path for path, held in paths.items() if held]

    def _taken(self) -> list[_Taken]:
        taken = []
        for path in self._live("*.seat"):
            place, since, host, gpu = path.stem.rsplit("_", 3)
            age = (time.time_ns() - int(since)) / 1e9
            settling = age < SETTLING_SECONDS
            # The longer a run is overdue, the longer it is likely to go on.
            left = abs(float(path.read_bytes() or 0) - age)
            taken.append(_Taken(place, int(host) * settling, int(gpu) * settling, left))
        return taken

    def _take(self, taken: _Taken, offer: _Offer, reason: str | None) -> Slot:
        lock = try_lock(
            self._folder / f"{taken.place}_{time.time_ns()}_{taken.host_bytes}_{taken.gpu_bytes}.seat"
        )
        assert lock is not None  # only the holder of the mutex makes or probes slots
        lock.write(f"{taken.seconds_left}".encode())
        lock.flush()
        return Slot(offer.device, offer.threads, lock, reason)


def _why(chosen: _Offer, others: list[_Offer]) -> str | None:
    if not others:
        return None
    if math.isinf(others[0].wait):
        return f"auto takes {'the CPU' if chosen.device == 'cpu' else chosen.device}, as {others[0].obstacle}"
    return compare(chosen.device, chosen.seconds, others[0].need.device, others[0].seconds)


class _Machine:
    """This host at one moment, with the slots given out and the work that waits ahead, by device."""

    def __init__(self, limits: Limits, taken: list[_Taken], earlier: set[str]) -> None:
        self.limits, self.taken, self.earlier = limits, taken, earlier
        self.backlog: dict[str, float] = {}
        self.memory, self.cores = hardware.host_memory()[0], hardware.core_count()

    @cached_property
    def gpus(self) -> list[hardware.Gpu]:
        return hardware.gpus()

    def offer(self, need: Need, waiting: int) -> _Offer:
        offer = self._on_cpu(need, waiting) if need.device == "cpu" else self._on_gpu(need)
        if need.host_bytes > self.memory - sum(slot.host_bytes for slot in self.taken):
            return offer._replace(
                obstacle=f"{_gigabytes(need.host_bytes)} of memory is not free", wait=math.inf
            )
        return offer

    def occupy(self, offer: _Offer) -> _Taken:
        self.taken.append(_Taken(offer.place, offer.need.host_bytes, offer.need.gpu_bytes, offer.seconds))
        return self.taken[-1]

    def enqueue(self, offer: _Offer) -> None:
        if math.isfinite(offer.wait):
            key = _device_key(offer.need)
            self.backlog[key] = self.backlog.get(key, 0.0) + offer.need.seconds_on(offer.threads)

    def _on_cpu(self, need: Need, waiting: int) -> _Offer:
        ours, slots = [slot for slot in self.taken if slot.place == "cpu"], self.limits.cpu_runs or self.cores
        threads = self.limits.threads or max(1, self.cores // min(slots, len(ours) + waiting))
        if len(ours) < slots and _device_key(need) not in self.earlier:
            return _Offer(need, threads, "cpu", "cpu")
        return self._waiting(_Offer(need, threads), ours, slots, f"the CPU is full (cpu_runs is {slots})")

    def _on_gpu(self, need: Need) -> _Offer:
        """Of the GPUs with room: the one with fewest of our runs, then not busy, then with most free."""
        limits, offer = self.limits, _Offer(need, self.limits.threads or 1)
        counts = Counter(slot.place for slot in self.taken if slot.place != "cpu")
        named = [gpu for gpu in self.gpus if need.device in ("cuda", f"cuda:{gpu.number}")]
        roomy = [
            gpu
            for gpu in named
            if need.gpu_bytes
            <= gpu.free - sum(slot.gpu_bytes for slot in self.taken if slot.place == gpu.uuid)
        ]
        usable = [
            gpu
            for gpu in roomy
            if counts[gpu.uuid] < limits.gpu_runs
            and (gpu.uuid in counts or not limits.gpus or len(counts) < limits.gpus)
        ]
        if usable and _device_key(need) not in self.earlier:
            gpu = min(usable, key=lambda c: (counts[c.uuid], (c.busy_percent or 0) >= BUSY_PERCENT, -c.free))
            return offer._replace(place=gpu.uuid, device=f"cuda:{gpu.number}")
        if not roomy and not any(gpu.uuid in counts for gpu in named):
            return offer._replace(obstacle=f"no GPU has {_gigabytes(need.gpu_bytes)} free", wait=math.inf)
        ours = [slot for slot in self.taken if slot.place != "cpu"]
        return self._waiting(offer, ours, max(1, len(ours)), "the GPUs are full of this folder's runs")

    def _waiting(self, offer: _Offer, ours: list[_Taken], slots: int, obstacle: str) -> _Offer:
        key = _device_key(offer.need)
        work = sum(slot.seconds_left for slot in ours) + self.backlog.get(key, 0.0)
        return offer._replace(
            obstacle="earlier runs go first" if key in self.earlier else obstacle, wait=work / slots
        )


def _device_key(need: Need) -> str:
    return need.device.replace(":", "")


def _gigabytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB"
