"""What `evoq tune` itself costs, at few trials and at many. The trials' runs are as brief as runs can be."""

import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import EVOQ, command, print_table, scratch
from evoq.jobs.executor import Foreground
from evoq.jobs.queue import Queue
from evoq.studies.api import tune

VARY = {"actor_rate": (1e-4, 1e-1), "critic_rate": (1e-4, 1e-1), "batch": [16, 64]}
BRIEF = {"population": 1, "episodes": 1, "actor": 4, "critic": "4,4", "fitness_episodes": 1}
OPTIONS = [f"--vary={name}={values}" for name, values in VARY.items()]
OPTIONS += [f"--set={name}={value}" for name, value in BRIEF.items()]


def overhead(runs: Path, trials: int) -> float:
    """Seconds of a whole study, report included, minus those of its runs, which train in this process."""
    training = 0.0

    def train(queue: Queue, jobs: list) -> None:
        nonlocal training
        begun = time.perf_counter()
        Foreground(runs).start(jobs)
        training += time.perf_counter() - begun

    begun = time.perf_counter()
    with patch.object(Queue, "start", train):
        tune("ddpg", VARY, trials, parallel=4, confirm=0, runs=runs, **BRIEF)
    return time.perf_counter() - begun - training


def rows(folder: Path) -> Iterator[list[str]]:
    overhead(folder / "warm", 1)  # libraries load, and kernels compile
    for trials in 8, 400:
        runs = folder / str(trials)
        seconds = overhead(runs, trials)
        again = command(*EVOQ, "--runs", runs, "tune", "ddpg", *OPTIONS, f"--trials={trials}", "--confirm=0")
        show = command(*EVOQ, "--runs", runs, "show", "tune-ddpg")
        times = seconds, seconds / trials, again.seconds, show.seconds
        yield [str(trials), *(f"{each:.2f}" for each in times), f"{again.peak_bytes / 1e6:.0f}"]


def main() -> None:
    header = [
        "Trials",
        "Own seconds",
        "Per trial",
        "Typed again, s",
        "`evoq show`, s",
        "Typed again, peak MB",
    ]
    with scratch() as folder:
        print_table(header, rows(folder))


if __name__ == "__main__":
    main()
