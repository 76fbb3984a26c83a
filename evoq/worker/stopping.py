"""How a worker hears that it should stop, whatever its main thread is doing."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from evoq.errors import Failure
from evoq.store.liveness import HEARTBEAT_SECONDS

GRACE_SECONDS = 2.0
"""How long a stop waits for the generation or episode under way, which can then be saved."""

STUCK_SECONDS = 5.0
"""How much longer it waits before it breaks in."""


class Stuck(KeyboardInterrupt):
    """Work was broken off at some unknown point, so nothing of it can be saved."""


class StopRequest:
    def __init__(self) -> None:
        self._deadline: float | None = None
        self._hears_signals = self._may_break_in = False

    def make(self, *_: object) -> None:
        """Ask for a stop. Asking twice ends the grace."""
        if self._is_stuck:
            raise Stuck
        now = time.monotonic()
        self._deadline = now + GRACE_SECONDS if self._deadline is None else min(self._deadline, now)

    @property
    def _is_stuck(self) -> bool:
        late = self._deadline is not None and time.monotonic() > self._deadline + STUCK_SECONDS
        return late and self._may_break_in

    def insist(self) -> None:
        """From another thread: break in on work that has long ignored the request, such as a hung task."""
        if self._is_stuck and self._hears_signals:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    @contextmanager
    def breakable(self) -> Iterator[None]:
        """Work that writes nothing, and so may be broken in on."""
        self._may_break_in = True
        try:
            yield
        finally:
            self._may_break_in = False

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
        self._hears_signals = threading.current_thread() is threading.main_thread()
        usual = {number: signal.signal(number, self.make) for number in numbers if self._hears_signals}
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
            with suppress(OSError, Failure):  # a full disk or a lost folder is reported by the next save
                action()

    thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
