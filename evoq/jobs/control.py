"""Stopping runs. The request is a file in the run's folder, so it reaches any host and signals no process."""

import time
from collections.abc import Iterable
from contextlib import suppress

from evoq.errors import Failure
from evoq.store.folders import is_live
from evoq.store.format import LOCK, STOP
from evoq.store.liveness import beats_elsewhere, try_lock
from evoq.store.run import Run
from evoq.store.squeue import call_slurm, jobs_named, slurm_job_of

PATIENCE_SECONDS = 60.0


def request_stop(run: Run) -> bool:
    """Ask a queued or running run to stop, and return at once. False if it is neither."""
    live = is_live(run)
    if live:
        (run.path / STOP).touch()
        _withdraw(run)
    return live


def request_stops(runs: Iterable[Run]) -> list[Run]:
    """Those that were asked. The queued go first, or they would take the slots that the others leave."""
    return [run for run in sorted(runs, key=lambda run: run.status != "queued") if request_stop(run)]


def stop_runs(runs: Iterable[Run]) -> None:
    """Stop them all, and wait for as many as answer."""
    for run in request_stops(runs):
        with suppress(Failure):
            await_stop(run)


def _withdraw(run: Run) -> None:
    """Cancel the job of a run that waits in Slurm's queue, where no process would see the request."""
    status = run.last_status()
    job = slurm_job_of(run.path, status)
    if job is None or (status.status == "running" and beats_elsewhere(run.path, status)):
        return
    if lock := try_lock(run.path / LOCK):
        from evoq.store.writer import Writer

        with Writer(run, lock) as writer:
            if not writer.status.ended:
                writer.log("stopped, and its Slurm job cancelled")
                writer.publish(status="stopped", job=None)
                # If Slurm misses this, the job finds its run stopped and ends at once.
                if listed := (jobs_named(job.name) or {}).get(job.place):
                    call_slurm("scancel", listed[0])


def await_stop(run: Run) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while is_live(run):
        if time.monotonic() > deadline:
            state = run.last_status()
            raise Failure(
                f"{run.name} has not stopped yet: its worker is process {state.pid} on {state.host}"
            )
        time.sleep(0.05)
        _withdraw(run)  # its job may have gone back to the queue just before the request
