"""Every method, and studies, at sizes that nothing was tuned to: odd ones, and ten times the usual."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.analysis import make_runs
from benchmarks.measure import EVOQ, Measured, command, print_table, scratch, train

TRAINING = [
    "eq population=797 generations=2",
    "eq population=7993 generations=1",
    "eq population=17 generations=2 batch=1283",
    "eq --preset paper population=7 generations=1 episodes=10 actor=127,127",
    "eq --preset paper population=7 generations=1 episodes=10 actor=131,131",
    "eq --preset paper population=2 generations=1 episodes=2 actor=1277,941",
    "eq --preset generalist generations=40",
    "eq --preset generalist generations=4 population=1279",
    "ddpg population=1",
    "ddpg population=31 episodes=100",
    "ddpg population=317 episodes=20",
    "td3 population=17 episodes=100",
    "td3 population=167 episodes=10",
    "ga population=401 generations=20",
    "ga population=4001 generations=2",
    "ga population=401 generations=20 strategy=cma",
    "neatq population=31",
    "neatq population=307 episodes_per_generation=30000 generations=5",
    "qlearning",
]

BRIEF = """
methods = ["eq", "ddpg"]
settings = {population = 7, episodes = 3, generations = 3}
teach = {episodes = 3}
"""


def training() -> Iterator[list[str]]:
    for case in TRAINING:
        words = case.split()
        settings = dict(word.split("=") for word in words if "=" in word)
        run = train(*(word for word in words if "=" not in word), "--device", "cpu", **settings)
        seconds, updates = run.json["seconds"]["train"], run.json["updates"]
        each = f"{1e6 * seconds / updates:.2f}" if updates else "-"
        yield [f"`{case}`", f"{seconds:.2f}", each, f"{run.peak_bytes / 1e6:.0f}"]


def others(folder: Path) -> Iterator[tuple[str, Measured]]:
    evoq, spec = (*EVOQ, "--runs", folder / "runs"), folder / "brief.toml"
    spec.write_text(BRIEF)
    for count in (6, 60):
        options = "--seeds", f"0-{count // 2 - 1}", "--name", f"s{count}"
        yield f"`study`, {count} brief runs, teaching and report", command(*evoq, "study", spec, *options)
    yield "the same command again", command(*evoq, "study", spec, *options)
    yield (
        "`study leite --preset paper --dry-run`",
        command(*evoq, "study", "leite", "--preset", "paper", "--dry-run"),
    )
    for count in (13, 401):
        np.save(file := folder / f"critics{count}.npy", np.random.default_rng(0).normal(size=(count, 311)))
        yield f"`import`, {count} critics", command(*evoq, "import", file, "--name", file.stem)
    yield "`map`", command(*evoq, "map", "s6-eq-s0")
    yield "`watch`, a finished run", command(*evoq, "watch", "s6-eq-s0")
    make_runs(folder / "made", 41)
    script = f"import evoq, glob; evoq.analyze(glob.glob({str(folder / 'made/*-s*')!r}))"
    yield "`evoq.analyze`, 41 runs", command(sys.executable, "-c", script)


def main() -> None:
    print_table(["`evoq run`", "Seconds", "µs an update", "Peak MB"], training())
    with scratch() as folder:
        rows = ([work, f"{m.seconds:.1f}", f"{m.peak_bytes / 1e6:.0f}"] for work, m in others(folder))
        print_table(["Work", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
