"""Worker processes, each of which holds one object and calls functions on it.

A server is started once, with `subprocess`. It loads the libraries, never a user's code or CUDA, and
forks a supervisor for each worker. The supervisor ends the worker and its children when the worker hangs,
and when the process that asked for it lets go of it or dies.
"""

import atexit
import mmap
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from evoq.config.plugins import flush_output
from evoq.errors import Failure, Mistake, first_line

POLL_SECONDS = 0.1
CLOSING_SECONDS, INTERRUPTED_SECONDS = 10.0, 2.0
"""How long a worker has to close its object, if it was idle and if it was not."""
HANG_SECONDS = 120.0
"""How long a worker may show no progress, unless `EVOQ_TASK_TIMEOUT` says otherwise."""

_SERVER_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

progress: Any = [0]
"""In a worker, entry 0 is 0 between requests. Long work adds to it, to show that it has not hung."""


class Reply(NamedTuple):
    """A call's result, or else its error and that error's traceback."""

    result: Any
    error: Exception | None = None
    trace: str = ""

    def value(self) -> Any:
        if self.error:
            raise self.error from RuntimeError(self.trace)
        return self.result


def attempt(function: Callable[..., Any], *arguments: Any) -> Reply:
    try:
        return Reply(function(*arguments))
    except Exception as error:
        told = error if isinstance(error, Mistake | Failure) else Failure(first_line(error))
        return Reply(None, told, traceback.format_exc())


class Worker:
    """Its first request makes the object that it holds. It prints to the descriptor `output`."""

    def __init__(self, name: str, output: int) -> None:
        self._name, self._limit = name, _hang_seconds()
        (self.connection, theirs), (self.supervisor, lifeline) = Pipe(), Pipe()
        with theirs, lifeline:
            tell_server(None, theirs.fileno(), lifeline.fileno(), output)
        self.supervisor.send(self._limit)
        self.connection.send((Path.cwd(), _SERVER_ENVIRONMENT | dict(os.environ), sys.path))

    def request(self, function: Callable[..., Any], *arguments: Any, descriptors: Sequence[int] = ()) -> None:
        """Have it call function(its object, *arguments, *its copies of the descriptors)."""
        with suppress(OSError):  # `reply` says why
            self.connection.send((function, arguments, len(descriptors)))
            for descriptor in descriptors:
                send_handle(self.connection, descriptor, 0)

    def reply(self) -> Any:
        """Call this once `connection` or `supervisor` is ready."""
        with suppress(EOFError, OSError):
            if self.connection.poll():
                reply: Reply = self.connection.recv()
                return reply.value()
        status: int | None = -signal.SIGKILL
        with suppress(EOFError, OSError):
            status = self.supervisor.recv()
        if status is None:
            cure = "if it is only slow, set EVOQ_TASK_TIMEOUT to more seconds"
            raise Failure(f"{self._name} hung, and did not answer for {self._limit:g} s: {cure}")
        raise crashed(self._name, status)

    def dismiss(self) -> None:
        """Ask it to close its object and end. `supervisor` becomes ready when it has."""
        self.connection.close()
        with suppress(OSError):
            self.supervisor.send(None)


def crashed(name: str, status: int) -> Failure:
    return Failure(f"{name} crashed: {signal.strsignal(-status) if status < 0 else f'exit status {status}'}")


def _hang_seconds() -> float:
    text = os.environ.get("EVOQ_TASK_TIMEOUT") or HANG_SECONDS
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise Mistake(f"EVOQ_TASK_TIMEOUT cannot be {text!r}: give a number of seconds above 0")


_telling = threading.Lock()


def tell_server(preload: Callable[[], object] | None, *descriptors: int) -> None:
    """Have it call `preload`, so that later workers have what that loads, or else start a worker."""
    with _telling:
        if _server(os.getpid())[0].poll() is not None:
            _server.cache_clear()
        control = _server(os.getpid())[1]
        control.send(preload)
        for descriptor in descriptors:
            send_handle(control, descriptor, 0)


@cache
def _server(owner: int) -> tuple["subprocess.Popen[bytes]", Connection]:
    control, theirs = Pipe()
    code = (
        f"import sys; sys.path[:] = {[str(Path(entry).absolute()) for entry in sys.path]!r}; "
        f"from {__name__} import serve; serve({theirs.fileno()}, {owner})"
    )
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=_SERVER_ENVIRONMENT | dict(os.environ),
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    atexit.register(lambda: os.getpid() == owner and (process.kill(), process.wait()))  # type: ignore[func-returns-value]
    return process, control


def serve(descriptor: int, owner: int) -> None:
    """The server's life. A scheduler may signal every process of a job, and only the owner is to act."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == owner or os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, 1, 1)  # a fork does not inherit it
    control = Connection(descriptor)
    while True:
        if preload := control.recv():
            attempt(preload)  # if it fails, so will a worker, which says why
            continue
        descriptors = [recv_handle(control) for _ in range(3)]
        with suppress(OSError):  # the owner then finds that its worker has gone
            if os.fork() == 0:
                control.close()
                run_and_exit(_supervise, *descriptors)
        for each in descriptors:
            os.close(each)


def run_and_exit(function: Callable[..., None], *arguments: Any) -> NoReturn:
    """The whole life of a forked process. It waits for no thread."""
    status = 1
    try:
        function(*arguments)
        status = 0
    except SystemExit as error:
        status = error.code if isinstance(error.code, int) else 1
    except Exception:
        traceback.print_exc()
    finally:
        try:
            flush_output()
        finally:
            os._exit(status)


def _supervise(requests: int, descriptor: int, output: int) -> None:
    """Tells the owner the worker's exit status, or None if it hung."""
    global progress
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    lifeline, progress = Connection(descriptor), memoryview(mmap.mmap(-1, 8)).cast("q")
    limit = lifeline.recv()
    if (worker := os.fork()) == 0:
        lifeline.close()
        run_and_exit(_work, Connection(requests), output)
    os.close(requests)
    last, still, status = 0, 0.0, None
    while not lifeline.poll(POLL_SECONDS) and still < limit and (status := _status(worker)) is None:
        last, still = progress[0], still + POLL_SECONDS if last == progress[0] != 0 else 0.0
    if status is None:
        deadline = time.monotonic() + (INTERRUPTED_SECONDS if progress[0] else CLOSING_SECONDS)
        os.kill(worker, signal.SIGINT)
        while (status := _status(worker)) is None and time.monotonic() < deadline:
            time.sleep(0.002)
    with suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    if status is None:
        status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    with suppress(OSError):
        lifeline.send(None if still >= limit else status)


def _status(child: int) -> int | None:
    ended, status = os.waitpid(child, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def _work(connection: Connection, output: int) -> None:
    os.setpgid(0, 0)
    os.set_inheritable(connection.fileno(), False)
    for descriptor in (1, 2):
        os.dup2(output, descriptor)
    sys.stdout, sys.stderr = (open(n, "w", 1, "utf-8", "replace", closefd=False) for n in (1, 2))  # noqa: SIM115
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    folder, environment, sys.path[:] = connection.recv()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    answer_requests(connection)


def answer_requests(connection: Connection, *first: Any) -> None:
    """Until the connection ends or SIGINT breaks in on a request. The object held is then closed.

    The first request is given the arguments `first` in place of the object that it is to make.
    """
    held: list[Any] = []

    def interrupt(*_: object) -> None:
        if progress[0]:
            progress[0] = 0
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        with suppress(EOFError, ConnectionError):
            while True:
                function, arguments, count = connection.recv()
                descriptors = [recv_handle(connection) for _ in range(count)]
                progress[0] = time.monotonic_ns()
                reply = attempt(function, *(held or first), *arguments, *descriptors)
                progress[0] = 0
                if not (held or reply.error):
                    held, reply = [reply.result], Reply(None)
                connection.send(reply)
    finally:
        for each in held:
            each.close()
