"""Time and memory of `evoq teach --task`, and of reading its results. The critics are made up."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.analysis import make_runs
from benchmarks.measure import EVOQ, command, print_table, scratch

CASES = {"small": (2, 2, 10), "large": (40, 10, 100)}
"""Critics, gravities and episodes. Each critic teaches 10 actors of 20,10 on each."""


def rows(folder: Path) -> Iterator[tuple[str, str, str]]:
    for name, (critics, gravities, episodes) in CASES.items():
        where = ("--runs", folder / name)
        make_runs(folder / name, critics)
        tasks = [word for n in range(gravities) for word in ("--task", f"pendulum(g={2 * n + 2})")]
        options = ("--actor", "20,10", "--episodes", episodes, "--name", "taught", "--device", "cpu")
        commands = {
            "teach": ("teach", "*", *tasks, *options),
            "analyze": ("analyze", "taught"),
            "report": ("report", "taught", "-o", folder / f"{name}.md"),
        }
        for verb, arguments in commands.items():
            measured = command(*EVOQ, *arguments, *where)
            work = f"{critics} critics, {gravities} gravities, {episodes} episodes"
            yield f"`{verb}`", work, f"{measured.seconds:.1f} s, {measured.peak_bytes / 1e9:.2f} GB"


def main() -> None:
    with scratch() as folder:
        print_table(["Command", "Teaching", "Measured"], rows(folder))


if __name__ == "__main__":
    main()
