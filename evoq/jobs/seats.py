"""Who may start next, and where.

A seat on the CPU or a card, and a place in line, are locked files in the queue's folder. The system
frees them however their holder ends, so no daemon keeps the books.
"""

import socket
import time
from collections import Counter
from pathlib import Path
from typing import IO, NamedTuple

from evoq.jobs.limits import QUEUE, Limits
from evoq.learning import hardware
from evoq.store.liveness import is_held, try_lock

SETTLING_SECONDS = 30.0
"""How long a new run may take to claim its memory. Until then it is counted as if it had."""

BUSY_PERCENT = 50
"""A card this busy with none of our runs on it is someone else's."""


class Need(NamedTuple):
    """`device` is cpu, cuda (any card) or cuda:N. Memory is in bytes."""

    device: str
    host_bytes: int
    card_bytes: int


class Seat(NamedTuple):
    """It is taken for as long as any process has `lock` open."""

    device: str
    threads: int
    lock: IO[bytes]


class Usher:
    """Finds seats for one batch of runs, in turn with batches that came earlier."""

    def __init__(self, root: Path) -> None:
        self._folder = root / QUEUE / socket.gethostname()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._arrival = f"{time.time_ns():020}"
        self._tickets: dict[str, IO[bytes] | None] = {}

    def seat(self, need: Need, limits: Limits, waiting: int) -> Seat | None:
        """A seat for the next of `waiting` runs, or None for now."""
        door = try_lock(self._folder / "door")
        if door is None:
            return None
        with door:
            if not self._is_first(need.device):
                return None
            taken = self._taken()
            if need.host_bytes > hardware.host_memory()[0] - sum(new.host_bytes for _, new in taken):
                return None
            counts, cores = Counter(place for place, _ in taken), hardware.core_count()
            if need.device == "cpu":
                seats = limits.cpu_runs or cores
                threads = limits.threads or max(1, cores // min(seats, counts["cpu"] + waiting))
                return self._take("cpu", "cpu", threads, need) if counts["cpu"] < seats else None
            card = _free_card(need, limits, taken)
            return card and self._take(card.uuid, f"cuda:{card.number}", limits.threads or 1, need)

    def _is_first(self, device: str) -> bool:
        """Join the line for this device, and leave any other."""
        line = device.replace(":", "")
        mine = self._folder / f"{self._arrival}.{line}"
        if line not in self._tickets:
            self._tickets = {line: try_lock(mine)}
        return min(self._live(f"*.{line}"), default=mine) >= mine

    def _live(self, pattern: str) -> list[Path]:
        paths = {path: is_held(path) for path in self._folder.glob(pattern)}
        for path in (path for path, held in paths.items() if not held):
            path.unlink(missing_ok=True)
        return [path for path, held in paths.items() if held]

    def _taken(self) -> list[tuple[str, Need]]:
        """Each taken seat's place, with the memory that its run may yet claim."""
        taken = []
        for path in self._live("*.seat"):
            place, since, host, card = path.stem.rsplit("_", 3)
            settling = time.time_ns() - int(since) < SETTLING_SECONDS * 1e9
            taken.append((place, Need(place, int(host) * settling, int(card) * settling)))
        return taken

    def _take(self, place: str, device: str, threads: int, need: Need) -> Seat | None:
        lock = try_lock(self._folder / f"{place}_{time.time_ns()}_{need.host_bytes}_{need.card_bytes}.seat")
        return Seat(device, threads, lock) if lock else None


def _free_card(need: Need, limits: Limits, taken: list[tuple[str, Need]]) -> hardware.Card | None:
    """Of the cards with room, the one with fewest of our runs, then not busy, then with most memory free."""
    ours = Counter(place for place, _ in taken if place != "cpu")
    usable = [
        card
        for card in hardware.cards()
        if need.device in ("cuda", f"cuda:{card.number}")
        and ours[card.uuid] < limits.gpu_runs
        and (card.uuid in ours or not limits.gpus or len(ours) < limits.gpus)
        and need.card_bytes <= card.free - sum(new.card_bytes for place, new in taken if place == card.uuid)
    ]

    def crowding(card: hardware.Card) -> tuple[int, bool, int]:
        return ours[card.uuid], (card.busy_percent or 0) >= BUSY_PERCENT, -card.free

    return min(usable, key=crowding, default=None)
