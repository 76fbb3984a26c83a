"""Whether a run waits in Slurm's queue. No process holds it until its job starts, so Slurm is asked."""

from __future__ import annotations

import os
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.store.inode import has_inode

if TYPE_CHECKING:
    from evoq.store.status import SlurmJob, Status

Listing = dict[int, tuple[str, str]]
"""Each job's id and state, by its place in the array."""

FRESH_SECONDS = 5
"""How long an answer from Slurm serves."""
ANSWER_SECONDS = 5
_SLURM_PREFIXES = ("SLURM_", "SLURMD_", "SBATCH_", "SRUN_", "SQUEUE_", "SCANCEL_", "SCONTROL_", "SUBMITIT_")
_CONNECTION = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET")
_answers: dict[str, tuple[Listing | None, float]] = {}


def slurm_job_of(folder: Path, status: Status) -> SlurmJob | None:
    """None for a run that has no job, and for a copy of one that has."""
    job = status.job
    own = job and (job.folder == str(folder.resolve()) or has_inode(folder.resolve(), job.inode))
    return job if own else None


def slurm_environment() -> dict[str, str]:
    """The environment for Slurm's commands. Of Slurm's own variables, only those that reach it are left.

    The others override a job's options, filter `squeue`, or describe an allocation that evoq was started in.
    """
    return {k: v for k, v in os.environ.items() if k in _CONNECTION or not k.startswith(_SLURM_PREFIXES)}


def call_slurm(*command: str) -> str | None:
    """What one of Slurm's commands prints, or None if it fails."""
    options: dict[str, Any] = {"capture_output": True, "text": True, "errors": "replace", "check": True}
    try:
        return subprocess.run(command, env=slurm_environment(), timeout=ANSWER_SECONDS, **options).stdout
    except FileNotFoundError:  # this host is no part of the cluster
        return ""
    except (OSError, subprocess.SubprocessError):
        return None


def jobs_named(name: str) -> Listing | None:
    """The jobs of an array that have not ended, or None if Slurm does not answer."""
    listing = call_slurm("squeue", "--noheader", "--all", "--array", f"--name={name}", "--format=%K %i %T")
    if listing is None:
        return None
    rows = (line.split() for line in listing.splitlines())
    return {int(place) if place.isdecimal() else 0: (job[0], job[1]) for place, *job in rows if len(job) == 2}


def awaits_job(folder: Path, status: Status) -> bool:
    """Whether Slurm will yet run it. While Slurm is silent we assume so, or it might be run twice."""
    job = slurm_job_of(folder, status)
    if job is None or status.ended:
        return False
    if job.name not in _answers or time.monotonic() - _answers[job.name][1] > FRESH_SECONDS:
        _answers[job.name] = jobs_named(job.name), time.monotonic()
    listing = _answers[job.name][0]
    return listing is None or job.place in listing
