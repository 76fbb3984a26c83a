"""How a worker hears that it should stop, whatever its main thread is doing."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from evoq.store.liveness import HEARTBEAT_SECONDS

GRACE_SECONDS = 2.0
"""How long a stop waits for the generation or episode under way, which can then be saved."""


class StopRequest:
    def __init__(self) -> None:
        self._deadline: float | None = None

    def make(self, *_: object) -> None:
        """Ask for a stop. Asking twice ends the grace."""
        self._deadline = time.monotonic() + (0 if self.made else GRACE_SECONDS)

    @property
    def made(self) -> bool:
        return self._deadline is not None

    @property
    def overdue(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """Let Ctrl-C, SIGTERM and a hang-up make the request. Under `nohup` a hang-up stays ignored."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        in_main = threading.current_thread() is threading.main_thread()
        usual = {number: signal.signal(number, self.make) for number in numbers if in_main}
        try:
            yield
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)


@contextmanager
def every_beat(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` from another thread at each heartbeat."""
    over = threading.Event()

    def beat() -> None:
        while not over.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # a full disk is reported by the next save
                action()

    thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
