"""Whether a run has a worker.

A worker holds a lock on a file in the folder. The system drops it however the worker ends, and neither
a reused process id nor a copy of the folder can fake it. From another host, whose locks may not be
seen here, a fresh heartbeat counts too.
"""

import fcntl
import socket
import time
from pathlib import Path
from typing import IO, Any

from evoq.store.format import LOCK

HEARTBEAT_SECONDS = 1.0
SILENCE_SECONDS = 8.0
ACTIVE = ("queued", "running")


def claim(folder: Path) -> IO[bytes] | None:
    """Take the run's lock until the file returned is closed. None if another process has it."""
    file = (folder / LOCK).open("ab")
    for _ in range(25):  # readers hold it for an instant
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        else:
            return file
    file.close()
    return None


def is_claimed(folder: Path) -> bool:
    try:
        with (folder / LOCK).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def beats_elsewhere(status: dict[str, Any]) -> bool:
    elsewhere = status["status"] in ACTIVE and status["host"] != socket.gethostname()
    return bool(elsewhere and abs(time.time() - status["heartbeat"]) < SILENCE_SECONDS)
