"""Time and memory of analyze, report and teach, each as a whole command.

The runs are made up: random critics, with as many rows of metrics as the paper's runs have.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import EVOQ, Measured, command, print_table, scratch
from evoq.config.resolve import resolve
from evoq.networks.layout import Layout
from evoq.store.checkpoint import Checkpoint
from evoq.store.format import MAIN_STREAM
from evoq.store.writer import Writer
from evoq.tasks.catalogue import open_task


def make_runs(root: Path, count: int) -> None:
    rng, info = np.random.default_rng(0), open_task("pendulum").info
    size = Layout.critic(info.observations, (20, 10), info.actions).size
    for n in range(count):
        settings = resolve(("eq", "ddpg")[n % 2], "paper", {"seed": n // 2})
        every, steps = getattr(settings, "assess_every", 1), range(1, settings.total + 1)
        curve = -150 - 1000 * np.exp(-8 * np.array(steps) / settings.total) + rng.normal(0, 20, len(steps))
        rows = [
            {settings.unit: step, "updates": 32_000 * step, "return_best": best, "return_mean": best - 100}
            | ({} if step % every else {"best": best})
            for step, best in zip(steps, curve.tolist(), strict=True)
        ]
        theta, omega = rng.uniform(-1, 1, (2, 1000)) * [[np.pi], [8]]
        champion = {
            "critic": rng.normal(size=size).astype(np.float32),
            "visited": np.column_stack([np.cos(theta), np.sin(theta), omega]).astype(np.float32),
        }
        with Writer.create(root / f"{settings.method}-s{settings.seed}", settings, info) as writer:
            writer.append(MAIN_STREAM, rows)
            scores = {"fitness": curve[-1], "held_out": curve[-2]}
            writer.save(Checkpoint(settings.total, 0, scores, champion, {}), settings)
            writer.status.progress.done = settings.total
            writer.publish(status="finished")


def row(work: str, measured: Measured, goal: str) -> tuple[str, str, str]:
    return work, f"{measured.seconds:.1f} s, {measured.peak_bytes / 1e9:.2f} GB", goal


def rows(folder: Path) -> Iterator[tuple[str, str, str]]:
    few, many = ("*", "--runs", folder / "few"), ("*", "--runs", folder / "many")
    report = ("-o", folder / "report.md")
    make_runs(folder / "few", 40)
    yield row("analyze 40 runs", command(*EVOQ, "analyze", *few, "--json"), "2 s")
    yield row("report on 40 runs", command(*EVOQ, "report", *few, *report), "10 s")
    make_runs(folder / "many", 400)
    yield row("analyze 400 runs", command(*EVOQ, "analyze", *many, "--json"), "2 GB")
    yield row("report on 400 runs", command(*EVOQ, "report", *many, *report), "2 GB")
    wide = command(*EVOQ, "teach", *few, "--actor", "400,300", "--episodes", 1, "--device", "cpu")
    yield row("40 critics teach 10 actors of 400,300 each for an episode", wide, "2 GB")


def main() -> None:
    with scratch() as folder:
        print_table(["Work", "Measured", "Goal"], rows(folder))


if __name__ == "__main__":
    main()
