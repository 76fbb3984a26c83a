"""Keeps queued runs alive, and stoppable, until their turn."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from evoq.store.writer import Writer
from evoq.worker.stopping import every_beat


class Line:
    """Writers in order. One whose run is asked to stop is marked stopped, and drops out."""

    def __init__(self, writers: Iterable[Writer]) -> None:
        self._writers = deque(writers)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._writers)

    def first(self) -> Writer | None:
        with self._lock:
            return self._writers[0] if self._writers else None

    def take(self, writer: Writer) -> bool:
        """Take a run out, to be started. False if it has been stopped."""
        self._tend([writer])
        with self._lock, suppress(ValueError):
            self._writers.remove(writer)
            return True
        return False

    @contextmanager
    def tended(self) -> Iterator[None]:
        """Whatever still waits at the end is stopped."""
        try:
            with every_beat(lambda: self._tend(self._writers)):
                yield
        finally:
            for writer in list(self._writers):
                self._dismiss(writer)

    def _tend(self, writers: Iterable[Writer]) -> None:
        with self._lock:
            for writer in [writer for writer in writers if not writer.closed]:
                writer.beat()
                if writer.stop_requested():
                    self._dismiss(writer)

    def _dismiss(self, writer: Writer) -> None:
        self._writers.remove(writer)
        with writer, suppress(OSError):
            writer.publish(status="stopped")
