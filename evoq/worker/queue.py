"""The background queue. Each batch of runs gets a detached process that starts them as seats come free.

A run's lock passes from the command to that process to the run's own worker, and is never let go between.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from evoq.errors import Mistake
from evoq.jobs.limits import QUEUE, Limits, read_limits
from evoq.jobs.seats import Need, Seat, Usher
from evoq.methods.catalogue import method_class
from evoq.store.format import LOG
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.worker.orders import Order
from evoq.worker.stopping import StopRequest
from evoq.worker.waiting import Line

POLL_SECONDS = 0.2


def detach(orders: Sequence[Order], root: Path) -> None:
    """Hand runs to the queue of the folder `root`, and return at once."""
    jobs = [
        {
            "path": str(order.writer.run.path),
            "lock": order.writer.fileno(),
            "backend": order.asked.backend,
            "need": _need(order),
        }
        for order in orders
    ]
    (root / QUEUE).mkdir(parents=True, exist_ok=True)
    with (root / QUEUE / LOG).open("ab") as log:
        process = spawn(
            "evoq.worker.queue",
            [str(root.absolute())],
            [job["lock"] for job in jobs],
            log,
            stdin=subprocess.PIPE,
        )
    assert process.stdin is not None
    with process.stdin:
        process.stdin.write(json.dumps(jobs).encode())
    for order in orders:
        order.writer.close()


def _need(order: Order) -> Need:
    planned, kind = order.placements[0], method_class(order.settings.method)
    device = order.asked.device if ":" in order.asked.device else planned.device.partition(":")[0]
    return Need(device, *kind.footprint(order.settings, order.task, order.writer.run.inputs).at(planned))


def spawn(module: str, arguments: list[str], files: list[Any], log: IO[bytes], **options: Any) -> Any:
    """A process in a session of its own, so that it outlives the terminal."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
    return subprocess.Popen(command, pass_fds=files, start_new_session=True, **options)


def dispatch(root: Path, jobs: list[dict[str, Any]]) -> None:
    """Start each job in turn, and end once the last has started."""
    waiting = {Writer.inherit(Run(job["path"]), job["lock"]): job for job in jobs}
    line, usher, stop, limits = Line(waiting), Usher(root), StopRequest(), Limits()
    with stop.on_signals(), line.tended():
        while (writer := line.first()) and not stop.made:
            with suppress(Mistake):  # the file may be in the middle of an edit
                limits = read_limits(root)
            seat = usher.seat(Need(*waiting[writer]["need"]), limits, len(line))
            if seat is None:
                time.sleep(POLL_SECONDS)
                continue
            with seat.lock:
                if line.take(writer):
                    with writer, suppress(FileNotFoundError):  # its folder was moved away
                        _start(writer, seat, waiting[writer]["backend"])


def thread_limits(threads: int) -> dict[str, str]:
    """The environment variables that hold a worker to so many threads."""
    return dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))


def _start(writer: Writer, seat: Seat, backend: str) -> None:
    arguments = [str(writer.run.path), str(writer.fileno()), seat.device, backend]
    with (writer.run.path / LOG).open("ab") as log:
        files = [writer.fileno(), seat.lock.fileno()]
        spawn("evoq.worker.background", arguments, files, log, env=os.environ | thread_limits(seat.threads))


if __name__ == "__main__":
    dispatch(Path(sys.argv[1]), json.load(sys.stdin))
