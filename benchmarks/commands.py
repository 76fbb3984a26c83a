"""How long commands and library calls keep a user waiting, on few runs and on many."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import EVOQ, Measured, against, command, print_table, scratch

BRIEF = "ddpg", "--set", "episodes=2", "--device", "cpu"


def row(work: str, measured: Measured, goal: float | None = None) -> list[str]:
    wanted = against(measured.seconds, goal, f"{goal}", at_least=False) if goal else "-"
    return [
        work,
        f"{measured.seconds:.2f}",
        wanted,
        f"{measured.peak_bytes / 1e6:.0f}" if measured.peak_bytes else "-",
    ]


def best(*arguments: object) -> Measured:
    return min(command(*arguments) for _ in range(5))


def first_progress(runs: Path) -> Measured:
    """From the command's start to the line that reports the first episode done."""
    begun = time.perf_counter()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*EVOQ, "run", *BRIEF, "--runs", str(runs)], **pipes) as process:
        seconds = next(time.perf_counter() - begun for line in process.stderr if "episode 1/" in line)
        process.communicate()
    return Measured(seconds, 0, "")


def rows(folder: Path) -> Iterator[list[str]]:
    runs, many, out = folder / "runs", folder / "many", folder / "out"
    evoq = (*EVOQ, "--runs", runs)
    yield row("`evoq --help`", best(*EVOQ, "--help"), 0.3)
    yield row(
        "a first run, compiling", command(*evoq, "run", *BRIEF, env={"EVOQ_CACHE": str(folder / "cache")})
    )
    command(*evoq, "run", *BRIEF, "--name", "a")
    yield row("a warm run's first progress line", min(first_progress(runs) for _ in range(5)), 1.5)
    yield row("`evoq list`, 7 runs", best(*evoq, "list"), 0.3)
    yield row("`evoq show`", best(*evoq, "show", "a"), 0.3)
    yield row("`evoq settings`", best(*evoq, "settings", "eq"))
    yield row("`evoq doctor`", command(*evoq, "doctor"))
    yield row("`evoq resume`, one more episode", command(*evoq, "resume", "a", "--set", "episodes=3"))
    python = sys.executable, "-c"
    yield row("`evoq.load(...).critic`", best(*python, f"import evoq; evoq.load({str(runs / 'a')!r}).critic"))
    yield row(
        "`evoq.run`, 2 episodes",
        best(*python, f"import evoq; evoq.run('ddpg', episodes=2, runs={str(runs)!r})"),
    )
    yield row(
        "`evoq export --actor F.pt2`", command(*evoq, "export", "a", "--actor", out.with_suffix(".pt2"))
    )

    for n in range(1000):
        shutil.copytree(runs / "a", many / f"a{n}", ignore=shutil.ignore_patterns("checkpoint*"))
    yield row("`evoq list`, 1,000 runs", best(*EVOQ, "list", "--runs", many), 2)
    yield row("`evoq rm`, 1,000 runs", command(*EVOQ, "rm", "*", "--yes", "--runs", many))
    stream = runs / "a/metrics/progress.jsonl"
    stream.write_text(stream.read_text().splitlines(keepends=True)[-1] * 100_000)
    yield row("`evoq export --metrics`, 100,000 rows", command(*evoq, "export", "a", "--metrics", out))
    queueing = "run", "ddpg", "--preset", "paper", "--set", "population=1", "--name", "q", "--detach"
    yield row("`evoq run --seeds 0-199 --detach`", command(*evoq, *queueing, "--seeds", "0-199"))
    yield row("`evoq stop`, those 200", command(*evoq, "stop", "q-*"))


def main() -> None:
    with scratch() as folder:
        print_table(["Work", "Seconds", "Goal", "Peak MB"], rows(folder))


if __name__ == "__main__":
    main()
