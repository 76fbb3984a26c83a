"""Runs as Slurm jobs, through submitit. A requeued job goes on from its run's checkpoint."""

from __future__ import annotations

import os
import signal
import subprocess
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evoq.devices.placement import Placement
from evoq.errors import Failure, Stopped, first_line
from evoq.jobs.slurm import SlurmSettings, check_script, requeue, require_slurm
from evoq.store.folders import all_runs
from evoq.store.format import LOCK
from evoq.store.inode import has_inode, inode_of
from evoq.store.liveness import try_lock
from evoq.store.run import Run
from evoq.store.squeue import call_slurm, slurm_environment, slurm_job_of
from evoq.store.status import SlurmJob
from evoq.store.writer import FolderGone, Writer
from evoq.worker.background import work_on
from evoq.worker.queue import thread_limits

if TYPE_CHECKING:
    from submitit import SlurmExecutor

HANDOVER_SECONDS = 120
"""How long a job waits for its submitter, or its own earlier attempt, to let go of the run."""
MOST_STALLS = 2


class Request(NamedTuple):
    """An array of `jobs` runs, whose arrays take up to `host_bytes` each. Scripts and logs go in `papers`."""

    cluster: SlurmSettings
    asked: Placement
    jobs: int
    host_bytes: int
    papers: Path

    @property
    def flags(self) -> dict[str, str | int | bool]:
        return self.cluster.flags(self.asked.device, self.host_bytes)


def _executor(request: Request, name: str) -> SlurmExecutor:
    import submitit

    cluster, flags = request.cluster, request.flags
    cpus = flags.get("cpus-per-task") or flags.get("cpus-per-gpu")
    threads = int(cpus) if cpus and str(cpus).isdecimal() else cluster.cpus
    executor = submitit.SlurmExecutor(request.papers.resolve())
    executor.update_parameters(
        job_name=name,
        time=cluster.minutes,
        wckey=None,
        array_parallelism=cluster.parallel,
        stderr_to_stdout=True,
        srun_args=["--ntasks=1", "--export=ALL", *[f"--cpus-per-task={cpus}"] * ("cpus-per-task" in flags)],
        setup=[*(f"export {key}={value}" for key, value in thread_limits(threads).items()), *cluster.setup],
        # submitit would take the signal from the environment.
        additional_parameters=flags | {"signal": f"USR2@{cluster.warning_seconds}"},
    )
    return executor


def check_request(request: Request) -> None:
    """Raises `Mistake` unless Slurm would take the very script that `submit` sends."""
    require_slurm()
    executor = _executor(request, "evoq-check")
    if request.jobs > 1:
        executor.parameters["map_count"] = request.jobs
    check_script(executor._make_submission_file_text("true", ""), request.flags)


def submit(writers: Sequence[Writer], request: Request) -> None:
    """Hand runs to Slurm as one array, and close their writers."""
    from submitit.core.utils import FailedJobError, FailedSubmissionError
    from submitit.helpers import clean_env

    name, folders = f"evoq-{uuid.uuid4().hex[:12]}", [writer.run.path.resolve() for writer in writers]
    tickets = [
        SlurmJob(name=name, place=n, folder=str(folder), inode=inode_of(folder))
        for n, folder in enumerate(folders)
    ]
    for writer, ticket in zip(writers, tickets, strict=True):  # first, so that no job is ever unaccounted for
        with suppress(FolderGone):
            writer.publish(job=ticket)
    executor, environment = _executor(request, name), slurm_environment()
    try:
        with clean_env():
            os.environ.update(environment)  # it drops SLURM_CONF too
            jobs = executor.map_array(attend, tickets, [request.asked] * len(tickets))
    except (FailedJobError, FailedSubmissionError, OSError) as error:
        with suppress(OSError, subprocess.SubprocessError):  # Slurm may have them all the same
            call_slurm("scancel", f"--name={name}")
        for writer in writers:
            with suppress(FolderGone):
                writer.publish(status="stopped", job=None)
        raise Failure(f"Slurm did not take the jobs: {first_line(error)}") from error
    for writer, job in zip(writers, jobs, strict=True):
        with writer:
            writer.log(f"queued as Slurm job {job.job_id}, whose own output is in {job.paths.stdout}")


def _held(run: Run, ticket: SlurmJob) -> SlurmJob | None:
    """The run's own record of this job. None if it has been stopped or given to another worker."""
    status = run.last_word()
    held = slurm_job_of(run.path, status)
    ours = held is not None and (held.name, held.place) == (ticket.name, ticket.place)
    return held if ours and status.status not in ("finished", "failed") else None


def _find(ticket: SlurmJob) -> Run | None:
    """The job's run, which may have been renamed or removed while the job waited."""
    folder = Path(ticket.folder)
    if _held(Run(folder), ticket):
        return Run(folder)
    return next((run for run in all_runs(folder.parent) if has_inode(run.path, ticket.inode)), None)


def attend(ticket: SlurmJob, asked: Placement) -> None:
    """The body of a job."""
    run, warned = _find(ticket), []

    def interrupt(*_: object) -> None:
        raise Stopped

    def warn(*_: object) -> None:
        warned.append(True)
        signal.raise_signal(signal.SIGTERM)

    lock = run and _held(run, ticket) and try_lock(run.path / LOCK, HANDOVER_SECONDS)
    if not (run and lock):
        return
    again = False
    with Writer(run, lock) as writer, suppress(FolderGone):
        if (held := _held(writer.run, ticket)) is None:
            return
        before = writer.status.progress.done
        with suppress(Stopped):
            try:
                # Pre-emption and scancel send SIGTERM, and the time limit's warning is SIGUSR2.
                signal.signal(signal.SIGTERM, interrupt)
                signal.signal(signal.SIGUSR2, warn)
                work_on(Writer.inherit(writer.run, os.dup(writer.fileno())), asked)
            finally:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
        writer.status = writer.run.last_word()
        stalled = bool(warned) and writer.status.progress.done <= before
        again = _settle(writer, held.model_copy(update={"stalls": held.stalls + 1 if stalled else 0}))
    if again:
        requeue(ticket)


def _settle(writer: Writer, ticket: SlurmJob) -> bool:
    """Record how the job leaves its run. True if that should go on."""
    if writer.status.status in ("finished", "failed"):
        writer.publish(job=None)
    elif writer.stop_requested():
        writer.publish(status="stopped", job=None)
    elif ticket.stalls >= MOST_STALLS:
        error = "it can save no progress within Slurm's time limit: raise that with --slurm minutes=N"
        writer.log(f"failed: {error}")
        writer.publish(status="failed", error=error, job=None)
    else:
        writer.log("interrupted by Slurm: it goes on if the job is requeued")
        writer.publish(status="stopped", job=ticket)
        return True
    return False
