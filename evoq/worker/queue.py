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

from evoq.devices import hardware
from evoq.errors import Failure, Mistake
from evoq.jobs.limits import QUEUE, Limits, read_limits
from evoq.jobs.seats import Need, Seat, Usher
from evoq.methods.base import method_class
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
            "needs": _needs(order),
            "reason": order.placements[0].reason if len(order.placements) == 1 else None,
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


def _needs(order: Order) -> list[Need]:
    """The ways to do a run. Only `auto` has two: a run that asked for a GPU waits for one."""
    kind, asked = method_class(order.settings), order.asked.device
    footprint = kind.footprint(order.settings, order.task, order.writer.run.inputs)
    needs = []
    for placement in order.placements if asked == "auto" else order.placements[:1]:
        device = asked if ":" in asked else placement.device.partition(":")[0]
        most_threads = hardware.core_count() if device == "cpu" else 1
        seconds = [footprint.seconds(device, threads + 1) for threads in range(most_threads)]
        needs.append(Need(device, *footprint.at(placement), seconds))
    return needs


def spawn(module: str, arguments: list[str], files: list[Any], log: IO[bytes], **options: Any) -> Any:
    """A process in a session of its own, so that it outlives the terminal."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
    return subprocess.Popen(command, pass_fds=files, start_new_session=True, **options)


def dispatch(root: Path, jobs: list[dict[str, Any]]) -> None:
    """Start each job when there is a seat for it, and end once the last has started."""
    waiting = {}
    for job in jobs:
        with suppress(Failure):  # its folder has gone already
            waiting[Writer.inherit(Run(job["path"]), job["lock"])] = job
    line, usher, stop, limits = Line(waiting), Usher(root), StopRequest(), Limits()
    with stop.on_signals(), line.tended():
        while (writers := line.waiting()) and not stop.made:
            with suppress(Mistake):  # the file may be in the middle of an edit
                limits = read_limits(root)
            needs = [[Need(*need) for need in waiting[writer]["needs"]] for writer in writers]
            answers = dict(zip(writers, usher.seat(needs, limits), strict=False))
            for writer, seat in answers.items():
                if isinstance(seat, Seat):
                    with seat.lock, suppress(Failure, FileNotFoundError):  # its folder has gone
                        if line.take(writer):
                            _start(writer, seat, root, waiting[writer])
            line.explain(
                {writer: why for writer, why in answers.items() if isinstance(why, str)}, POLL_SECONDS
            )
            time.sleep(POLL_SECONDS * bool(len(line)))


def thread_limits(threads: int) -> dict[str, str]:
    """The environment variables that hold a worker to so many threads."""
    return dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))


def _start(writer: Writer, seat: Seat, root: Path, job: dict[str, Any]) -> None:
    with writer, (writer.run.path / LOG).open("ab") as log:
        if reason := seat.reason or job["reason"]:
            writer.log(reason)
        writer.publish(reason=reason or None)
        arguments = [str(writer.run.path), str(writer.fileno()), seat.device, job["backend"], str(root)]
        files = [writer.fileno(), seat.lock.fileno()]
        spawn("evoq.worker.background", arguments, files, log, env=os.environ | thread_limits(seat.threads))


if __name__ == "__main__":
    dispatch(Path(sys.argv[1]), json.load(sys.stdin))
