"""The states of a run or a study: running, with a heartbeat, and then finished, stopped or failed."""

import shlex
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

from evoq.errors import Failure, Mistake, Stopped, first_line
from evoq.store.liveness import HEARTBEAT_SECONDS
from evoq.store.status import Status
from evoq.store.writer import Writer

GRACE_SECONDS = 2.0
"""How long a stop waits for the generation or episode under way, which can then be saved."""

STUCK_SECONDS = 5.0
"""How much longer it waits before it breaks in."""


class Progress:
    """Shows how a run or a study is going. This base class shows nothing."""

    def update(self, status: Status) -> None:
        pass

    def notice(self, line: str) -> None:
        pass

    def extend(self, row: dict[str, Any]) -> bool:
        """Add any metrics to a generation's or episode's row, and say whether the run is to go on."""
        return True


class Stuck(KeyboardInterrupt):
    """Work was broken off at some unknown point, so nothing of it can be saved."""


class StopRequest:
    """How a worker hears that it should stop, whatever its main thread is doing."""

    def __init__(self) -> None:
        self._deadline: float | None = None
        self._patience: float | None = None
        self._hears_signals = False

    def make(self) -> None:
        """Ask for a stop. Asking twice ends the grace."""
        now = time.monotonic()
        self._deadline = now + GRACE_SECONDS if self._deadline is None else min(self._deadline, now)

    @property
    def made(self) -> bool:
        return self._deadline is not None

    def is_overdue(self, by: float = 0.0) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline + by

    def _is_stuck(self) -> bool:
        return (patience := self._patience) is not None and self.is_overdue(patience)

    def insist(self) -> None:
        """From another thread, break in on work that has long ignored the request, such as a hung task."""
        if self._is_stuck() and self._hears_signals:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    @contextmanager
    def breakable(self, at_once: bool = False) -> Iterator[None]:
        """The work inside writes nothing, and so may be broken in on."""
        self._patience = -GRACE_SECONDS if at_once else STUCK_SECONDS
        try:
            yield
        finally:
            self._patience = None

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """Let Ctrl-C, SIGTERM and a hang-up make the request. Under `nohup` a hang-up stays ignored."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        self._hears_signals = threading.current_thread() is threading.main_thread()
        with ExitStack() as usual:
            for number in numbers if self._hears_signals else []:
                usual.callback(signal.signal, number, signal.signal(number, self._on_signal))
            yield

    def _on_signal(self, *_: object) -> None:
        self.make()
        if self._is_stuck():
            raise Stuck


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


def resume_command(name: str) -> str:
    return f"`evoq resume {shlex.quote(name)}`"


def stopped(name: str, status: Status) -> Stopped:
    return Stopped(f"{name} stopped at {status.progress}; go on with {resume_command(name)}")


class Lifecycle:
    """One process's time on a run or a study. Its seconds count as compiling until `training` is set."""

    def __init__(self, writer: Writer, progress: Progress | None = None) -> None:
        self.writer, self.status, self.progress = writer, writer.status, progress or Progress()
        self.stop, self.heartbeat = StopRequest(), ExitStack()
        self.training, self._measured_at = False, time.monotonic()

    @contextmanager
    def _running(self) -> Iterator[None]:
        """However the work inside is broken off, the folder says so. The writer is closed afterwards."""
        with self.writer, self.stop.on_signals():
            try:
                with self.heartbeat:
                    self.heartbeat.enter_context(every_beat(self._beat))
                    yield
            except (KeyboardInterrupt, Exception) as error:
                self._break_off(error)

    def _beat(self) -> None:
        if not self.stop.made and self.writer.stop_requested():
            self.stop.make()
        self.stop.insist()
        self.writer.publish()

    def _break_off(self, error: BaseException) -> NoReturn:
        """Record the ending, and raise `Stopped`, `Failure` or `Mistake`."""
        self.writer.require_folder()  # if it is gone, that is what went wrong
        name, reason = self.writer.run.name, str(error)
        if isinstance(error, KeyboardInterrupt):
            with suppress(OSError, Failure):  # if even this cannot be written, it shows as crashed
                self._end("stopped")
            raise stopped(name, self.status) from None
        expected = isinstance(error, Failure | Mistake)
        if error.__cause__ or not expected:
            self.writer.log(traceback.format_exc())
        if isinstance(error, OSError):
            reason = f"cannot save: {error.strerror or error}; put that right, then {resume_command(name)}"
        elif not expected:
            reason = f"{first_line(error)}; its log.txt has more"
        with suppress(OSError, Failure):
            self._end("failed", reason)
        if expected:
            raise error
        raise Failure(reason) from error

    def _end(self, status: str, error: str | None = None) -> None:
        self.heartbeat.close()
        self._measure(self.status.progress.done)
        progress = self.status.progress
        self.writer.log(f"{status} after {progress.unit} {progress.done}" + (f": {error}" if error else ""))
        self.writer.publish(status=status, error=error)

    def _measure(self, done: int, fraction: float = 0.0, seconds_left: float | None = None) -> None:
        """Bring the status's times and progress up to date. The heartbeat writes them out."""
        progress, now = self.status.progress, time.monotonic()
        if self.training:
            self.status.seconds.train += now - self._measured_at
        else:
            self.status.seconds.compile += now - self._measured_at
        self._measured_at = now
        progress.done, progress.fraction, progress.seconds_left = done, fraction, seconds_left
        self.progress.update(self.status)

    def _notice(self, line: str) -> None:
        self.writer.log(line)
        self.progress.notice(line)
