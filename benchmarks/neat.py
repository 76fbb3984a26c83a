"""The time that NEAT takes for a task step, beside neat-python on the same cores."""

from collections.abc import Iterator

from benchmarks.measure import EVOQ, command, peer, print_table, scratch
from evoq import load
from evoq.learning.cpu.threads import thread_count

GENERATIONS = 3
"""For the comparison. Each is 10,000 episodes among 100 networks, on both sides."""


def timed(method: str, *options: str) -> tuple[float, float]:
    """A run's `seconds.train`, and its nanoseconds for each step of a training episode."""
    with scratch() as folder:
        summary = command(
            *EVOQ, "run", method, "--preset", "paper", "--json", "--runs", folder, *options
        ).json
        steps = sum(row["steps"] for row in load(summary["path"]).metrics)
    return summary["seconds"]["train"], 1e9 * summary["seconds"]["train"] / steps


def rows() -> Iterator[tuple[str, str, str]]:
    theirs = peer("neat_peer.py", "--generations", GENERATIONS, "--workers", thread_count())
    if theirs:
        yield "neat-python, off-line NEAT, mountain car", f"{1000 * theirs['us_per_step']:,.0f} ns a step", ""
    for selection in ("offline", "softmax"):
        _, each = timed("neat", "--set", f"generations={GENERATIONS}", "--set", f"selection={selection}")
        ratio = f", {1000 * theirs['us_per_step'] / each:.0f}× the peer" if theirs else ""
        yield (
            f"{selection} NEAT, mountain car",
            f"{each:.1f} ns a step{ratio}",
            "100×" if selection == "offline" else "",
        )
    for task in ("mountain-car", "job-scheduling"):
        seconds, each = timed("neatq", "--task", task)
        yield f"a whole `paper` run of NEAT+Q, {task}", f"{seconds:.1f} s, {each:.0f} ns a step", ""


def main() -> None:
    print_table(["Work", "Measured", "Goal"], rows())


if __name__ == "__main__":
    main()
