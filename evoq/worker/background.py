"""A detached worker: `python -m evoq.worker.background FOLDER LOCK DEVICE BACKEND`, started by the queue."""

import os
import sys
from contextlib import suppress

from evoq.errors import Failure, Mistake, Stopped
from evoq.learning.placement import Placement
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.worker.loop import work
from evoq.worker.orders import Order, check


def work_on(writer: Writer, asked: Placement) -> None:
    """Check a queued run on this machine, and carry it out. However it ends, its folder says so."""
    try:
        settings = writer.run.config
        task, placements = check(settings, writer.run.inputs, asked)
    except (Failure, Mistake) as error:
        with writer:
            writer.log(f"failed: {error}")
            writer.publish(status="failed", error=str(error))
        return
    with suppress(Failure, Mistake, Stopped):
        work(Order(writer, settings, task, asked, placements))


if __name__ == "__main__":
    folder, lock, device, backend = sys.argv[1:]
    # The lock itself stays open, so that the run is live for exactly as long as this process.
    work_on(Writer.inherit(Run(folder), os.dup(int(lock))), Placement(device, backend, patient=True))
