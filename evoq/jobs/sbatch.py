"""What evoq asks of Slurm for each run."""

import math
import os
import re
import subprocess
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from evoq.config.base import Checked
from evoq.config.resolve import check
from evoq.errors import Mistake
from evoq.store.squeue import slurm_environment

Flags = dict[str, str | int | bool]

OURS = (
    *("array", "job-name", "output", "error", "signal", "no-requeue", "wrap", "nodes", "ntasks"),
    *("clusters", "wait", "test-only", "help", "usage", "version"),
)
"""Options of sbatch that the jobs depend on, or with which no job is left in this cluster's queue."""
PRINTING = ("parsable", "quiet")
"""Options that change only what sbatch prints, which evoq reads and users never see."""
INHERITED = ("partition", "account", "qos", "constraint", "reservation", "wckey")
"""Options that SBATCH_PARTITION and the like give, where the settings do not."""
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


def _free_options(options: Flags) -> Flags:
    for name, value in options.items():
        _one_line(str(value))
        if not re.fullmatch(r"[a-z][a-z-]*", name) or _abbreviates(name, OURS):
            raise ValueError(f"{name!r} is not one of sbatch's long options that evoq leaves free")
    return options


Word = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_one_line)]


class SlurmSettings(Checked):
    """A spec's [slurm] table, and --slurm. docs/studies.md describes it."""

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
    options: Annotated[Flags, AfterValidator(_free_options)] = Field(default_factory=dict)

    @property
    def warning_seconds(self) -> int:
        """How long before its time limit a job is told to save."""
        return min(120, 15 * self.minutes)

    def flags(self, device: str, host_bytes: int) -> Flags:
        """The options of sbatch for runs on "cpu" or "cuda" whose arrays take up to `host_bytes`."""
        megabytes = self.memory_gb * 1024 or BASE_MEGABYTES[device] + 1.5 * host_bytes / 2**20
        flags: Flags = {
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


def slurm_settings(table: Mapping[str, Any], typed: Mapping[str, Any]) -> SlurmSettings:
    """What is typed wins, even over the table's `options` for the same thing."""
    options = check(SlurmSettings, dict(table), "Slurm setting").options
    for name in (OPTION_NAMES.get(key, key) for key in typed):
        options = {k: v for k, v in options.items() if k != name and k not in ALTERNATIVES.get(name, ())}
    return check(SlurmSettings, {**table, "options": options, **typed}, "Slurm setting")


def check_script(script: str, flags: Flags) -> None:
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
            "use --slurm KEY=VALUE, or change a spec's [slurm] table"
        )
