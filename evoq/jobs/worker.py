"""The worker of a queued run: `python -m evoq.jobs.worker RUN LOCK DEVICE BACKEND ROOT`."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evoq.devices.placement import Placement
from evoq.errors import Failure, Mistake, Stopped
from evoq.jobs.job import Job, check
from evoq.jobs.queue import Queue
from evoq.jobs.runner import Fallback, work
from evoq.store.run import Run
from evoq.store.writer import Writer


def work_on(writer: Writer, asked: Placement, queue: Queue | None = None) -> None:
    """Check a queued run on this machine, and carry it out. However it ends, its folder says so.

    If its GPU fails the kernel check, it waits for the CPU in the `queue`, where there is one.
    """
    try:
        job = Job(**vars(check(writer.run.config, writer.run.inputs, asked)), writer=writer)
    except (Failure, Mistake) as error:
        with writer, suppress(Failure):
            writer.log(f"failed: {error}")
            writer.publish(status="failed", error=str(error))
        return
    with os.fdopen(os.dup(writer.fileno()), "ab") as lock, suppress(Failure, Mistake, Stopped):
        try:
            work(job, may_requeue=queue is not None)
        except Fallback as fallback:
            assert queue is not None
            cpu = replace(job.placements[1], patient=True, reason=str(fallback))
            again = Writer.inherit(writer.run, os.dup(lock.fileno()))
            queue.start([replace(job, writer=again, asked=cpu, placements=[cpu])])


if __name__ == "__main__":
    folder, lock, device, backend, root = sys.argv[1:]
    # The lock itself stays open, so that the run is live for exactly as long as this process.
    inherited = Writer.inherit(Run(folder), os.dup(int(lock)))
    work_on(inherited, Placement(device, backend, patient=True), Queue(Path(root)))
