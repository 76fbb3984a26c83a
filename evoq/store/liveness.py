"""Whether a run has a worker.

A worker holds a lock on a file in the folder. The system drops it however the worker ends, and neither
a reused process id nor a copy of the folder can fake it. Another host's locks may not be seen here, so
a worker also touches that file as a heartbeat, which is judged by the shared disk's clock, not by ours.
"""

from __future__ import annotations

import fcntl
import json
import os
import socket
import tempfile
import time
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

from evoq.errors import Damaged
from evoq.store.files import read_table
from evoq.store.format import LOCK, STATUS
from evoq.store.squeue import awaits_job

if TYPE_CHECKING:
    from evoq.store.status import Status

HEARTBEAT_SECONDS = 1.0
SILENCE_SECONDS = 8.0
ACTIVE = ("queued", "running")


def try_lock(path: Path, seconds: float = 0.0) -> IO[bytes] | None:
    """Hold the lock until the file returned, and every copy of it, is closed. None if another has it."""
    file, deadline = path.open("ab"), time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                file.close()
                return None
            time.sleep(0.02)
        else:
            return file


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def read_status(folder: Path) -> Status:
    from evoq.store.status import Status  # pydantic takes as long to load as all of `evoq --help`

    try:
        return Status.model_validate(read_table(folder / STATUS, json.loads))
    except Damaged as error:
        return Status(error=str(error))


def current_status(folder: Path) -> Status:
    status = read_status(folder)
    if status.status in ACTIVE and has_process(folder, status):
        return status
    if awaits_job(folder, status):
        status.status, status.progress.seconds_left = "queued", None
    elif status.status in ACTIVE:
        if (latest := read_status(folder)) != status:  # it has ended well, or been resumed, meanwhile
            return latest
        status.status, status.progress.seconds_left = "crashed", None
    return status


def has_process(folder: Path, status: Status) -> bool:
    return is_held(folder / LOCK) or beats_elsewhere(folder, status)


def beats_elsewhere(folder: Path, status: Status) -> bool:
    if status.status not in ACTIVE or status.host == socket.gethostname():
        return False
    try:
        with (folder / LOCK).open("rb") as file:  # opening makes NFS fetch the time afresh
            touched = os.fstat(file.fileno()).st_mtime
    except OSError:
        return False
    now = time.time() + _disk_clock_lead(folder.parent, int(time.monotonic() // 60))
    return abs(now - touched) < SILENCE_SECONDS


@lru_cache(maxsize=16)
def _disk_clock_lead(folder: Path, minute: int) -> float:
    try:
        with tempfile.TemporaryFile(dir=folder, prefix=".") as file:
            return os.fstat(file.fileno()).st_mtime - time.time()
    except OSError:  # another user's folder
        return 0.0
