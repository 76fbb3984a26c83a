"""Keeps queued runs alive, and stoppable, until their turn."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from evoq.errors import Failure
from evoq.jobs.lifecycle import every_beat
from evoq.store.writer import Writer


class WaitingRuns:
    """Writers in order. One whose run is asked to stop is marked stopped, and drops out."""

    def __init__(self, writers: Iterable[Writer]) -> None:
        self._writers = deque(writers)
        self._lock = threading.Lock()

    def writers(self) -> list[Writer]:
        with self._lock:
            return list(self._writers)

    def explain(self, reasons: Mapping[Writer, str], seconds: float) -> None:
        """Record why runs wait, where that has changed, for as many as the time allows."""
        deadline = time.monotonic() + seconds
        for writer, reason in reasons.items():
            with self._lock, suppress(Failure, OSError):
                if not writer.closed and writer.status.reason != reason and time.monotonic() < deadline:
                    writer.publish(reason=reason)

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
                with suppress(Failure):  # its folder has gone, which counts as a request to stop
                    writer.beat()
                if writer.stop_requested():
                    self._dismiss(writer)

    def _dismiss(self, writer: Writer) -> None:
        self._writers.remove(writer)
        with writer, suppress(Failure, OSError):
            writer.publish(status="stopped", reason=None)
