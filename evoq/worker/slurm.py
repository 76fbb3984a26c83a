"""Runs as Slurm jobs, through submitit. A requeued job goes on from its run's checkpoint."""

import os
import signal
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from evoq.errors import Failure, Stopped, first_line
from evoq.jobs.slurm import SlurmSettings, requeue
from evoq.learning.placement import Placement
from evoq.store.format import LOCK
from evoq.store.liveness import try_lock
from evoq.store.run import Run
from evoq.store.tickets import Ticket, ticket_of
from evoq.store.writer import Writer
from evoq.worker.background import work_on
from evoq.worker.queue import thread_limits

HANDOVER_SECONDS = 120
"""How long a job waits for its submitter, or its own earlier attempt, to let go of the run."""
MOST_STALLS = 2


def submit(
    writers: Sequence[Writer], asked: Placement, cluster: SlurmSettings, host_bytes: int, papers: Path
) -> None:
    """Hand runs to Slurm as one array, and close their writers. Scripts and Slurm's logs go in `papers`."""
    import submitit

    name = f"evoq-{uuid.uuid4().hex[:12]}"
    tickets = [Ticket(name, place, str(writer.run.path.resolve())) for place, writer in enumerate(writers)]
    for writer, ticket in zip(writers, tickets, strict=True):  # first, so that no job is ever unaccounted for
        writer.publish(job=ticket._asdict())
    executor = submitit.SlurmExecutor(papers.resolve())
    executor.update_parameters(
        job_name=name,
        time=cluster.minutes,
        signal_delay_s=cluster.warning_seconds,
        array_parallelism=cluster.parallel,
        stderr_to_stdout=True,
        srun_args=["--ntasks=1", f"--cpus-per-task={cluster.cpus}"],
        setup=[
            *(f"export {key}={value}" for key, value in thread_limits(cluster.cpus).items()),
            *cluster.setup,
        ],
        additional_parameters=cluster.flags(asked.device, host_bytes),
    )
    try:
        jobs = executor.map_array(attend, tickets, [asked] * len(tickets))
    except (submitit.core.utils.FailedJobError, OSError) as error:
        raise Failure(f"Slurm did not take the jobs: {first_line(error)}") from error
    for writer, job in zip(writers, jobs, strict=True):
        with writer:
            writer.log(f"queued as Slurm job {job.job_id}, whose own output is in {job.paths.stdout}")


def attend(ticket: Ticket, asked: Placement) -> None:
    """The body of a job."""
    run, warned = Run(ticket.folder), []

    def interrupt(*_: object) -> None:
        raise Stopped

    def warn(*_: object) -> None:
        warned.append(True)
        signal.raise_signal(signal.SIGTERM)

    lock = try_lock(run.path / LOCK, HANDOVER_SECONDS)
    if lock is None:
        return
    with lock:
        before = run.last_word()
        held = ticket_of(run.path, before)
        if held is None or held.name != ticket.name or before["status"] in ("finished", "failed"):
            return  # it was stopped, or given to another worker, while this job waited
        with suppress(Stopped):
            try:
                # Pre-emption and scancel send SIGTERM, and the time limit's warning is SIGUSR2.
                signal.signal(signal.SIGTERM, interrupt)
                signal.signal(signal.SIGUSR2, warn)
                work_on(Writer.inherit(run, os.dup(lock.fileno())), asked)
            finally:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
        stalled = bool(warned) and run.last_word()["progress"]["done"] <= before["progress"]["done"]
        again = _settle(run, lock, held._replace(stalls=held.stalls + 1 if stalled else 0))
    if again:
        requeue(ticket)


def _settle(run: Run, lock: IO[bytes], ticket: Ticket) -> bool:
    """Record how the job leaves its run. True if that should go on."""
    writer = Writer(run, lock)
    if writer.status["status"] in ("finished", "failed"):
        writer.publish(job=None)
    elif writer.stop_requested():
        writer.publish(status="stopped", job=None)
    elif ticket.stalls >= MOST_STALLS:
        error = "it can save no progress within Slurm's time limit: raise that with --slurm minutes=N"
        writer.log(f"failed: {error}")
        writer.publish(status="failed", error=error, job=None)
    else:
        writer.log("interrupted by Slurm: it goes on if the job is requeued")
        writer.publish(status="stopped", job=ticket._asdict())
        return True
    return False
