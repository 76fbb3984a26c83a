"""What a study asks of Slurm for each run, and Slurm's own commands."""

import math
import os
import re
import shutil
import subprocess
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field

from evoq.config.base import Checked
from evoq.errors import Mistake
from evoq.store.squeue import call_slurm, jobs_named, slurm_environment
from evoq.store.status import SlurmJob

OURS = (
    *("array", "job-name", "output", "error", "signal", "no-requeue", "wrap", "nodes", "ntasks"),
    *("clusters", "wait", "test-only", "help", "usage", "version"),
)
"""Options of sbatch that the jobs depend on, or with which no job is left in this cluster's queue."""
PRINTING = ("parsable", "quiet")
"""Options that change only what sbatch prints, which evoq reads and users never see."""
INHERITED = ("partition", "account", "qos", "constraint", "reservation", "wckey")
"""Options that SBATCH_PARTITION and the like give, where the study does not."""
ALTERNATIVES = {
    "mem": ("mem-per-cpu", "mem-per-gpu"),
    "cpus-per-task": ("cpus-per-gpu",),
    "gres": ("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket"),
}
"""Other ways to ask for the same thing, beside which evoq's own choice is left out."""
OPTION_NAMES = {"minutes": "time", "cpus": "cpus-per-task", "memory_gb": "mem"}
"""What sbatch calls these settings."""
BASE_MEGABYTES = {"cpu": 1000, "cuda": 6000}
"""What a worker's libraries and compilers take, beside the run's own arrays."""


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it should be one line")
    return text


def _abbreviates(name: str, options: tuple[str, ...]) -> bool:
    """sbatch takes the start of an option for the whole."""
    return any(option.startswith(name) for option in options)


def _free_options(options: dict[str, str | int | bool]) -> dict[str, str | int | bool]:
    for name, value in options.items():
        _one_line(str(value))
        if not re.fullmatch(r"[a-z][a-z-]*", name) or _abbreviates(name, OURS):
            raise ValueError(f"{name!r} is not one of sbatch's long options that evoq leaves free")
    return options


Word = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_one_line)]


class SlurmSettings(Checked):
    """A spec's [slurm] table. docs/studies.md describes it."""

    partition: Word = ""
    account: Word = ""
    qos: Word = ""
    constraint: Word = ""
    minutes: int = Field(default=240, ge=2, le=10**6)
    cpus: int = Field(default=1, ge=1, le=4096)
    memory_gb: float = Field(default=0, ge=0, le=10**6)
    gres: Word = ""
    parallel: int = Field(default=256, ge=1, le=10**6)
    setup: tuple[str, ...] = ()
    options: Annotated[dict[str, str | int | bool], AfterValidator(_free_options)] = Field(
        default_factory=dict
    )

    @property
    def warning_seconds(self) -> int:
        """How long before its time limit a job is told to save."""
        return min(120, 15 * self.minutes)

    def flags(self, device: str, host_bytes: int) -> dict[str, str | int | bool]:
        """The options of sbatch for runs on "cpu" or "cuda" whose arrays take up to `host_bytes`."""
        megabytes = self.memory_gb * 1024 or BASE_MEGABYTES[device] + 1.5 * host_bytes / 2**20
        flags: dict[str, str | int | bool] = {
            **self.model_dump(include={"partition", "account", "qos", "constraint"}),
            "time": self.minutes,
            "cpus-per-task": self.cpus,
            "mem": f"{math.ceil(megabytes)}M",
            "gres": (self.gres or "gpu:1") if device == "cuda" else "",
            "requeue": True,
        }
        for name, others in ALTERNATIVES.items():
            if any(self.options.get(other) for other in others):
                del flags[name]
        for name in INHERITED:
            flags[name] = flags.get(name) or os.environ.get(f"SBATCH_{name.upper()}", "")
        flags |= {name: value for name, value in self.options.items() if not _abbreviates(name, PRINTING)}
        return {name: value for name, value in flags.items() if value != "" and value is not False}


def require_slurm() -> None:
    if missing := [name for name in ("sbatch", "srun", "squeue") if not shutil.which(name)]:
        raise Mistake(f"Slurm's {missing[0]} is not here: go to a cluster's login node, or use --on local")


def check_script(script: str, flags: dict[str, str | int | bool]) -> None:
    """Ask Slurm whether it would take this batch script, which has these flags. Nothing is submitted."""
    answer = subprocess.run(
        ["sbatch", "--test-only"],
        input=script,
        env=slurm_environment(),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if answer.returncode:
        options = [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items()]
        reason = (answer.stderr.strip().splitlines() or ["no reason given"])[0].removeprefix("sbatch: ")
        raise Mistake(
            f"Slurm refuses {' '.join(options)} ({reason.removeprefix('error: ')}): "
            "change the spec's [slurm] table, or use --slurm KEY=VALUE"
        )


def cancel(ticket: SlurmJob) -> None:
    """If Slurm misses this, the job finds its run stopped and ends at once."""
    if job := (jobs_named(ticket.name) or {}).get(ticket.place):
        with suppress(OSError, subprocess.SubprocessError):
            call_slurm("scancel", job[0])


def requeue(ticket: SlurmJob) -> None:
    """Requeue a job, unless Slurm is ending it: then it was cancelled, or is requeued already."""
    job = (jobs_named(ticket.name) or {}).get(ticket.place)
    if job and job[1] == "RUNNING":
        subprocess.run(["scontrol", "requeue", job[0]], env=slurm_environment(), check=False)
