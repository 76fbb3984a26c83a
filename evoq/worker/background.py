"""The queue's worker: `python -m evoq.worker.background RUN LOCK DEVICE BACKEND ROOT`."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evoq.devices.placement import Placement
from evoq.errors import Failure, Mistake, Stopped
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.worker.loop import Fallback, work
from evoq.worker.orders import Order, check
from evoq.worker.queue import detach


def work_on(writer: Writer, asked: Placement, queue: Path | None = None) -> None:
    """Check a queued run on this machine, and carry it out. However it ends, its folder says so.

    If its GPU fails the kernel check, it waits for the CPU in the `queue` of a folder of runs, if given.
    """
    order = _checked(writer, asked)
    if order is None:
        return
    if queue:
        first, *later = order.placements
        order = order._replace(placements=[first, *(replace(each, patient=True) for each in later)])
    with os.fdopen(os.dup(writer.fileno()), "ab") as lock, suppress(Failure, Mistake, Stopped):
        try:
            work(order)
        except Fallback as fallback:
            assert queue is not None
            cpu = replace(order.placements[1], reason=str(fallback))
            again = Writer.inherit(writer.run, os.dup(lock.fileno()))
            detach([order._replace(writer=again, asked=cpu, placements=[cpu])], queue)


def _checked(writer: Writer, asked: Placement) -> Order | None:
    try:
        settings = writer.run.config
        task, placements = check(settings, writer.run.inputs, asked)
    except (Failure, Mistake) as error:
        with writer, suppress(Failure):
            writer.log(f"failed: {error}")
            writer.publish(status="failed", error=str(error))
        return None
    return Order(writer, settings, task, asked, placements)


if __name__ == "__main__":
    folder, lock, device, backend, root = sys.argv[1:]
    # The lock itself stays open, so that the run is live for exactly as long as this process.
    inherited = Writer.inherit(Run(folder), os.dup(int(lock)))
    work_on(inherited, Placement(device, backend, patient=True), Path(root))
