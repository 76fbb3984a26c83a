"""Runs as Slurm jobs, through submitit. A requeued job goes on from its run's checkpoint."""

import os
import shutil
import signal
import subprocess
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from evoq.config.base import Settings
from evoq.devices.placement import Footprint, Placement, place
from evoq.errors import Failure, Mistake, Stopped, first_line
from evoq.jobs.executor import Executor
from evoq.jobs.job import Job, Request
from evoq.jobs.limits import QUEUE
from evoq.jobs.queue import thread_limits
from evoq.jobs.sbatch import Flags, SlurmSettings, check_script
from evoq.jobs.worker import work_on
from evoq.store.folders import all_runs
from evoq.store.format import LOCK
from evoq.store.inode import has_inode, inode_of
from evoq.store.liveness import try_lock
from evoq.store.run import Run
from evoq.store.squeue import call_slurm, jobs_named, slurm_environment, slurm_job_of
from evoq.store.status import SlurmJob, Status
from evoq.store.writer import FolderGone, Writer

HANDOVER_SECONDS = 120
"""How long a job waits for its submitter, or its own earlier attempt, to let go of the run."""
MOST_STALLS = 2


class Slurm(Executor):
    """Submits a job array for each placement. Each job checks its own node's memory and GPUs."""

    def __init__(
        self,
        cluster: SlurmSettings,
        root: Path,
        device: str | None = None,
        backend: str | None = None,
        study: Path | None = None,
    ) -> None:
        if ":" in (device or ""):
            raise Mistake("Slurm chooses the GPU: use --device cuda, and --slurm gres=gpu:TYPE:1 for a type")
        if device in (None, "auto") and (cluster.gres or backend or study):
            device = "cuda" if cluster.gres or backend == "triton" else "cpu"
        if (device, backend) in [("cpu", "triton"), ("cuda", "numba")]:
            raise Mistake(f"the {backend} back end does not run on {device}: drop --backend")
        super().__init__(root, device, backend, study)
        self.cluster = cluster

    def asked(self, settings: Settings, last: Status | None = None) -> Placement:
        asked = super().asked(settings, last)
        return replace(asked, device="cpu") if asked.device == "auto" else asked

    def place(self, asked: Placement, footprint: Footprint, method: str) -> list[Placement]:
        if all(device == "cpu" for device, _ in footprint.backends):  # it refuses a GPU for such a method
            place(asked, Footprint(backends=footprint.backends), method)
        return [asked]

    def admit(self, requests: Sequence[Request]) -> None:
        """Ask Slurm whether it would take the very scripts that `start` sends."""
        for asked in dict.fromkeys(request.asked for request in requests):
            array = [request for request in requests if request.asked == asked]
            submitter = self._submitter(array, "evoq-check")
            if len(array) > 1:
                submitter.parameters["map_count"] = len(array)
            check_script(submitter._make_submission_file_text("true", ""), self._flags(array))

    def start(self, jobs: Sequence[Job]) -> None:
        for asked in dict.fromkeys(job.asked for job in jobs):
            self._submit([job for job in jobs if job.asked == asked])

    def tidy(self) -> None:
        shutil.rmtree(self._logs(""), ignore_errors=True)

    def _logs(self, array_name: str) -> Path:
        """Where scripts and logs go. A study goes by its inode, as another may come to have its name."""
        return self.root / QUEUE / "slurm" / (str(inode_of(self.study)) if self.study else array_name)

    def _flags(self, array: Sequence[Request]) -> Flags:
        asked = array[0].asked
        return self.cluster.flags(asked.device, max(request.footprint.at(asked)[0] for request in array))

    def _submitter(self, array: Sequence[Request], name: str) -> submitit.SlurmExecutor:
        if missing := [each for each in ("sbatch", "srun", "squeue") if not shutil.which(each)]:
            raise Mistake(
                f"Slurm's {missing[0]} is not here: go to a cluster's login node, or use --on local"
            )
        cluster, flags = self.cluster, self._flags(array)
        cpus = flags.get("cpus-per-task") or flags.get("cpus-per-gpu")
        threads = int(cpus) if cpus and str(cpus).isdecimal() else cluster.cpus
        per_task = [f"--cpus-per-task={cpus}"] if "cpus-per-task" in flags else []
        exports = [f"export {key}={value}" for key, value in thread_limits(threads).items()]
        submitter = submitit.SlurmExecutor(self._logs(name).resolve())
        submitter.update_parameters(
            job_name=name,
            time=cluster.minutes,
            wckey=None,
            array_parallelism=cluster.parallel,
            stderr_to_stdout=True,
            srun_args=["--ntasks=1", "--export=ALL", *per_task],
            setup=[*exports, *cluster.setup],
            # submitit would take the signal from the environment.
            additional_parameters=flags | {"signal": f"USR2@{cluster.warning_seconds}"},
        )
        return submitter

    def _submit(self, array: Sequence[Job]) -> None:
        name, writers, records = f"evoq-{uuid.uuid4().hex[:12]}", [job.writer for job in array], []
        for n, writer in enumerate(writers):  # this comes first, so that no job is ever unaccounted for
            folder = writer.run.path.resolve()
            records.append(SlurmJob(name=name, place=n, folder=str(folder), inode=inode_of(folder)))
            with suppress(FolderGone):
                writer.publish(job=records[-1])
        submitter, environment = self._submitter(array, name), slurm_environment()
        try:
            with submitit.helpers.clean_env():
                os.environ.update(environment)  # it drops SLURM_CONF too
                submitted = submitter.map_array(attend, records, [job.asked for job in array])
        except (FailedJobError, FailedSubmissionError, OSError) as error:
            call_slurm("scancel", f"--name={name}")  # Slurm may have them all the same
            for writer in writers:
                with writer, suppress(FolderGone):
                    writer.publish(status="stopped", job=None)
            raise Failure(f"Slurm did not take the jobs: {first_line(error)}") from error
        for writer, job in zip(writers, submitted, strict=True):
            with writer:
                writer.log(f"queued as Slurm job {job.job_id}, whose own output is in {job.paths.stdout}")


def _record_of(run: Run, job: SlurmJob) -> SlurmJob | None:
    """The run's own record of this job. None if it has been stopped or given to another worker."""
    status = run.last_status()
    record = slurm_job_of(run.path, status)
    same = record is not None and (record.name, record.place) == (job.name, job.place)
    return record if same and not status.ended else None


def attend(job: SlurmJob, asked: Placement) -> None:
    """The body of a Slurm job. Its run may have been renamed or removed while it waited."""
    run, warned = Run(job.folder), []

    def interrupt(*_: object) -> None:
        raise Stopped

    def warn(*_: object) -> None:
        warned.append(True)
        signal.raise_signal(signal.SIGTERM)

    if not _record_of(run, job):
        run = next((each for each in all_runs(run.path.parent) if has_inode(each.path, job.inode)), run)
    if not (lock := _record_of(run, job) and try_lock(run.path / LOCK, HANDOVER_SECONDS)):
        return
    again = False
    with Writer(run, lock) as writer, suppress(FolderGone):
        if (record := _record_of(writer.run, job)) is None:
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
        writer.status = writer.run.last_status()
        record.stalls = record.stalls + 1 if warned and writer.status.progress.done <= before else 0
        again = _record_ending(writer, record)
    if again:
        requeue(job)


def _record_ending(writer: Writer, job: SlurmJob) -> bool:
    """Record how the job leaves its run. True if the run should go on."""
    if writer.status.ended:
        writer.publish(job=None)
    elif writer.stop_requested():
        writer.publish(status="stopped", job=None)
    elif job.stalls >= MOST_STALLS:
        error = "it can save no progress within Slurm's time limit: raise that with --slurm minutes=N"
        writer.log(f"failed: {error}")
        writer.publish(status="failed", error=error, job=None)
    else:
        writer.log("interrupted by Slurm: it goes on if the job is requeued")
        writer.publish(status="stopped", job=job)
        return True
    return False


def requeue(job: SlurmJob) -> None:
    """Requeue a job, unless Slurm is ending it: then it was cancelled, or is requeued already."""
    identity, state = (jobs_named(job.name) or {}).get(job.place, ("", ""))
    if state == "RUNNING":
        subprocess.run(["scontrol", "requeue", identity], env=slurm_environment(), check=False)
