"""Workers that each hold an instance of one task, and the sharing of work among them."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from multiprocessing.connection import wait
from typing import Any

from evoq.errors import Failure, Mistake
from evoq.tasks.processes import CLOSING_SECONDS, POLL_SECONDS, Worker, tell_server
from evoq.tasks.simulator import preload

MOST_OUTPUT = 2**20
"""Bytes of a task's output that are logged."""


class Output:
    """A pipe that takes what workers print, for `log`."""

    def __init__(self) -> None:
        self.log: Callable[[str], None] = lambda line: None
        self.source, self.sink = os.pipe()
        os.set_blocking(self.source, False)
        self._room, self._partial = MOST_OUTPUT, b""
        for descriptor in (self.source, self.sink):
            weakref.finalize(self, os.close, descriptor).atexit = False

    def drain(self, to_the_end: bool = False) -> None:
        with suppress(BlockingIOError):
            content, room = os.read(self.source, 2**16), self._room
            self._room -= len(content)
            self._partial += content[: max(room, 0)]
            if self._room < 0 <= room:
                self._partial += b"\nthe rest of the task's output is left out\n"
        lines, _, self._partial = (self._partial + b"\n" * to_the_end).rpartition(b"\n")
        if lines.strip():
            self.log(lines.decode(errors="replace").rstrip())


class Pool:
    """After any error or interruption its workers are closed, and `grow` starts new ones."""

    def __init__(self, name: str) -> None:
        self.name, self.output, self.workers = name, Output(), list[Worker]()
        self.on_tick: Callable[[], None] = lambda: None
        self._most: int | None = None
        weakref.finalize(self, _close, self.workers, self.output)

    def close(self) -> None:
        _close(self.workers, self.output)

    def grow(self, count: int, make: Callable[[], Any]) -> int:
        """Have `count` workers hold what `make` gives, or as many as can be open at once. Says how many."""
        with self._closed_on_error():
            if not self.workers:
                self._reply(self._start(make))
            for worker in [
                self._start(make) for _ in range(len(self.workers), min(count, self._most or count))
            ]:
                try:
                    self._reply(worker)
                except (Mistake, Failure) as error:
                    self.workers.remove(worker)
                    _close([worker], self.output)
                    self._most = len(self.workers)
                    self.output.log(f"going on with fewer instances at once: {error}")
        return min(count, len(self.workers))

    def call(
        self, function: Callable[..., Any], calls: dict[int, tuple[Any, ...]], descriptors: Sequence[int] = ()
    ) -> list[Any]:
        """The results of function(held, *arguments), for the arguments that each worker's number has."""
        with self._closed_on_error():
            for number, arguments in calls.items():
                self.workers[number].request(function, *arguments, descriptors=descriptors)
            return [self._reply(self.workers[number]) for number in calls]

    def map(self, function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], count: int) -> Iterator[Any]:
        """The results of function(held, *job) in order. Each job goes to one of the first `count` workers."""
        waiting, busy, results, due = enumerate(jobs), dict[Worker, int](), dict[int, Any](), 0
        with self._closed_on_error():
            free = self.workers[:count]
            while True:
                for worker, (number, job) in zip(free, waiting, strict=False):
                    busy[worker] = number
                    worker.request(function, *job)
                while due in results:
                    yield results.pop(due)
                    due += 1
                if not busy:
                    return
                free = self._ready(list(busy))
                results |= {busy.pop(worker): worker.reply() for worker in free}

    def _start(self, make: Callable[[], Any]) -> Worker:
        tell_server(preload)
        self.workers.append(worker := Worker(self.name, self.output.sink))
        worker.request(make)
        return worker

    def _reply(self, worker: Worker) -> Any:
        return self._ready([worker])[0].reply()

    def _ready(self, workers: list[Worker]) -> list[Worker]:
        owners: dict[Any, Worker] = {
            end: each for each in workers for end in (each.connection, each.supervisor)
        }
        while True:
            self.on_tick()
            ready = wait([*owners, self.output.source], POLL_SECONDS)
            if self.output.source in ready:
                self.output.drain()
            if found := list(dict.fromkeys(owners[end] for end in ready if end in owners)):
                return found

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def _close(workers: list[Worker], output: Output) -> None:
    for worker in workers:
        worker.dismiss()
    while workers:
        with workers.pop().supervisor as supervisor:
            ends: list[Any] = [supervisor, output.source]
            while wait(ends, 2 * CLOSING_SECONDS) == [output.source]:
                output.drain()
    output.drain(to_the_end=True)


def ranges(pieces: int, workers: int) -> list[tuple[int, int]]:
    """Ranges that cover the pieces. They shrink toward the end, so that workers finish together."""
    edges = [0]
    while edges[-1] < pieces:
        edges.append(edges[-1] + max(1, (pieces - edges[-1]) // (2 * workers - 1 if workers > 1 else 2)))
    return list(pairwise(edges))
