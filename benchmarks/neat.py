"""The time that NEAT takes for a task step, beside neat-python on the same cores."""

from collections.abc import Iterator

from benchmarks.measure import EVOQ, command, optional_peer, print_table, scratch
from evoq import load
from evoq.jit.threads import thread_count

GENERATIONS, EPISODES = 2, 50
"""Of the comparison, in which each of 100 networks gets this many episodes a generation, on average."""


def timed(method: str, **settings: object) -> tuple[float, float]:
    """A `paper` run's `seconds.train`, and its nanoseconds for each step of a training episode."""
    options = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    with scratch() as folder:
        run = command(*EVOQ, "run", method, "--preset", "paper", "--json", "--runs", folder, *options).json
        steps = sum(row["steps"] for row in load(run["path"]).metrics)
    return run["seconds"]["train"], 1e9 * run["seconds"]["train"] / steps


def rows() -> Iterator[tuple[str, str, str]]:
    sizes = "--generations", GENERATIONS, "--episodes", EPISODES, "--workers", thread_count()
    theirs = 1000 * found["us_per_step"] if (found := optional_peer("neat_peer.py", *sizes)) else None
    if theirs:
        yield "neat-python, mountain car", f"{theirs:,.0f} ns a step", ""
    _, each = timed(
        "neat", selection="offline", generations=GENERATIONS, episodes_per_generation=100 * EPISODES
    )
    ratio = f", {theirs / each:.0f}× the peer" if theirs else ""
    yield "off-line NEAT, the same episodes", f"{each:.1f} ns a step{ratio}", "100×"
    for method, task, generations in [
        ("neat", "mountain-car", 100),
        ("neatq", "mountain-car", 100),
        ("neatq", "job-scheduling", 20),
    ]:
        seconds, each = timed(method, task=task, generations=generations)
        yield (
            f"softmax `{method}`, {task}, {generations} generations",
            f"{each:.0f} ns a step, {seconds:.1f} s",
            "",
        )


def main() -> None:
    print_table(["Work", "Measured", "Goal"], rows())


if __name__ == "__main__":
    main()
