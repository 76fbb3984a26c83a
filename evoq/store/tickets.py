"""A run's place in Slurm's queue. No process holds such a run until its job starts, so Slurm is asked."""

import os
import subprocess
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from evoq.store.inode import has_inode

FRESH_SECONDS = 5
"""How long an answer from Slurm serves."""
ANSWER_SECONDS = 5
_SLURM_PREFIXES = ("SLURM_", "SLURMD_", "SBATCH_", "SRUN_", "SQUEUE_", "SCANCEL_", "SCONTROL_", "SUBMITIT_")
_CONNECTION = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET")


class Ticket(NamedTuple):
    """The `job` entry of a status. An array's `name` is unique, where its id may be used again.

    `stalls` counts the time limits in a row that came before any progress was saved. By `inode` the job
    finds a run that has been renamed.
    """

    name: str
    place: int
    folder: str
    stalls: int = 0
    inode: str | None = None


class Job(NamedTuple):
    id: str
    state: str


def ticket_of(folder: Path, status: dict[str, Any]) -> Ticket | None:
    """None for a run that has no job, and for a copy of one that has."""
    try:
        ticket = Ticket(**status["job"])
    except TypeError:
        return None
    folder = folder.resolve()
    return ticket if ticket.folder == str(folder) or has_inode(folder, ticket.inode) else None


def slurm_environment() -> dict[str, str]:
    """The environment for Slurm's commands. Of Slurm's own variables, only those that reach it are left.

    The others override a job's options, filter `squeue`, or describe an allocation that evoq was started in.
    """
    return {k: v for k, v in os.environ.items() if k in _CONNECTION or not k.startswith(_SLURM_PREFIXES)}


def call_slurm(*command: str) -> str:
    """What one of Slurm's commands prints. Raises `OSError` or `SubprocessError` if it fails."""
    options: dict[str, Any] = {"capture_output": True, "text": True, "errors": "replace", "check": True}
    return str(subprocess.run(command, env=slurm_environment(), timeout=ANSWER_SECONDS, **options).stdout)


def jobs_named(name: str) -> dict[int, Job] | None:
    """An array's jobs that have not ended, by place. None if Slurm does not answer."""
    try:
        listing = call_slurm(
            "squeue", "--noheader", "--all", "--array", f"--name={name}", "--format=%K %i %T"
        )
    except FileNotFoundError:  # this host is no part of the cluster
        return {}
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.split() for line in listing.splitlines())
    return {int(place) if place.isdecimal() else 0: Job(*job) for place, *job in rows if len(job) == 2}


def awaits_job(folder: Path, status: dict[str, Any]) -> bool:
    """Whether Slurm will yet run it. While Slurm is silent we assume so, or it might be run twice."""
    ticket = ticket_of(folder, status)
    if ticket is None or status["status"] in ("finished", "failed"):
        return False
    answer = _last_answer(str(ticket.name))
    if not answer or time.monotonic() - answer[0][0] > FRESH_SECONDS:
        jobs = jobs_named(ticket.name)
        answer[:] = [(time.monotonic(), jobs)]
    jobs = answer[0][1]
    return jobs is None or ticket.place in jobs


@lru_cache(maxsize=256)
def _last_answer(name: str) -> list[tuple[float, dict[int, Job] | None]]:
    return []
