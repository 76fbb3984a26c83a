"""The background queue. Each batch of runs gets a detached process that starts them as slots come free.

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
from typing import Any

from evoq.devices import hardware
from evoq.errors import Failure, Mistake
from evoq.jobs.executor import Executor
from evoq.jobs.job import Job
from evoq.jobs.lifecycle import StopRequest
from evoq.jobs.limits import QUEUE, Limits, read_limits
from evoq.jobs.scheduler import Need, Scheduler, Slot
from evoq.jobs.waiting import WaitingRuns
from evoq.store.format import LOG
from evoq.store.run import Run
from evoq.store.writer import Writer

POLL_SECONDS = 0.2


class Queue(Executor):
    def start(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        needs, scheduler = [_needs(job) for job in jobs], Scheduler(self.root)
        scheduler.join(need for each in needs for need in each)
        markers = {key: marker.fileno() for key, marker in scheduler.markers.items()}
        entries = [
            {
                "path": str(job.writer.run.path),
                "lock": job.writer.fileno(),
                "backend": job.asked.backend,
                "needs": each,
                "reason": job.placements[0].reason if len(job.placements) == 1 else None,
            }
            for job, each in zip(jobs, needs, strict=True)
        ]
        folder, locks = self.root / QUEUE, [*(job.writer.fileno() for job in jobs), *markers.values()]
        with spawn(
            "evoq.jobs.queue", [self.root.absolute()], locks, folder, stdin=subprocess.PIPE
        ).stdin as pipe:
            pipe.write(json.dumps([entries, scheduler.arrival, markers]).encode())
        for job in jobs:
            job.writer.close()
        for marker in scheduler.markers.values():
            marker.close()


def _needs(job: Job) -> list[Need]:
    """The ways to do a run. Only `auto` has two: a run that asked for a GPU waits for one."""
    asked, needs = job.asked.device, []
    for placement in job.placements if asked == "auto" else job.placements[:1]:
        device = asked if ":" in asked else placement.device.partition(":")[0]
        most_threads = hardware.core_count() if device == "cpu" else 1
        seconds = [job.footprint.seconds(device, threads + 1) for threads in range(most_threads)]
        needs.append(Need(device, *job.footprint.at(placement), seconds))
    return needs


def spawn(module: str, arguments: list[object], files: list[int], folder: Path, **options: Any) -> Any:
    """Start a process in a session of its own, so that it outlives the terminal. It logs in `folder`."""
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    with (folder / LOG).open("ab") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
        return subprocess.Popen(command, pass_fds=files, start_new_session=True, **options)


def dispatch(root: Path, entries: list[dict[str, Any]], arrival: str, markers: dict[str, int]) -> None:
    """Start each run when there is a slot for it, and end once the last has started."""
    runs = {}
    for entry in entries:
        with suppress(Failure):  # its folder has gone already
            runs[Writer.inherit(Run(entry["path"]), entry["lock"])] = entry
    waiting, scheduler, stop, limits = (
        WaitingRuns(runs),
        Scheduler(root, arrival, markers),
        StopRequest(),
        Limits(),
    )
    with stop.on_signals(), waiting.tended():
        while (writers := waiting.writers()) and not stop.made:
            with suppress(Mistake):  # the file may be in the middle of an edit
                limits = read_limits(root)
            needs = [[Need(*need) for need in runs[writer]["needs"]] for writer in writers]
            answers = dict(zip(writers, scheduler.assign(needs, limits), strict=False))
            for writer, slot in answers.items():
                if isinstance(slot, Slot):
                    with slot.lock, suppress(Failure, FileNotFoundError):  # its folder has gone
                        if waiting.take(writer):
                            _start(writer, slot, root, runs[writer])
            waiting.explain({w: why for w, why in answers.items() if isinstance(why, str)}, POLL_SECONDS)
            if waiting.writers():
                time.sleep(POLL_SECONDS)


def thread_limits(threads: int) -> dict[str, str]:
    """The environment variables that hold a worker to so many threads."""
    return dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))


def _start(writer: Writer, slot: Slot, root: Path, entry: dict[str, Any]) -> None:
    with writer:
        if reason := slot.reason or entry["reason"]:
            writer.log(reason)
        writer.publish(reason=reason or None)
        arguments = [writer.run.path, writer.fileno(), slot.device, entry["backend"], root]
        files, environment = [writer.fileno(), slot.lock.fileno()], os.environ | thread_limits(slot.threads)
        spawn("evoq.jobs.worker", arguments, files, writer.folder, env=environment)


if __name__ == "__main__":
    dispatch(Path(sys.argv[1]), *json.load(sys.stdin))
