"""A run's place in Slurm's queue. No process holds such a run until its job starts, so Slurm is asked."""

import subprocess
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

FRESH_SECONDS = 5
"""How long an answer from Slurm serves."""
ANSWER_SECONDS = 5


class Ticket(NamedTuple):
    """The `job` entry of a status. An array's `name` is unique, where its id may be used again.

    `stalls` counts the time limits in a row that came before any progress was saved.
    """

    name: str
    place: int
    folder: str
    stalls: int = 0


class Job(NamedTuple):
    id: str
    state: str


def ticket_of(folder: Path, status: dict[str, Any]) -> Ticket | None:
    """None for a run that has no job, and for a copy of one that has."""
    try:
        ticket = Ticket(**status["job"])
    except TypeError:
        return None
    return ticket if ticket.folder == str(folder.resolve()) else None


def jobs_named(name: str) -> dict[int, Job] | None:
    """An array's jobs that have not ended, by place. None if Slurm does not answer."""
    command = ["squeue", "--noheader", "--all", "--array", f"--name={name}", "--format=%K %i %T"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=ANSWER_SECONDS)
    except FileNotFoundError:  # this host is no part of the cluster
        return {}
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.split() for line in listing.stdout.splitlines())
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
