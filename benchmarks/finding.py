"""list, tag, note, diff, mv and `find`, among few runs and among many."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import EVOQ, command, print_table, scratch

COUNTS = (10, 10_000)
QUERY = ("--where", "held_out<0", "--sort", "-held_out", "--columns", "held_out,actor_rate,tags")
COMMANDS = {
    "`list`": (*EVOQ, "list"),
    "`list --json`": (*EVOQ, "list", "--json"),
    "`list GLOB`, which matches one": (*EVOQ, "list", "?1"),
    "`list --where --sort --columns`": (*EVOQ, "list", *QUERY),
    "`tag`, one run": (*EVOQ, "tag", "a0", "good"),
    "`tag`, every run": (*EVOQ, "tag", "*", "all"),
    "`note`": (*EVOQ, "note", "a0", "The first."),
    "`diff`": (*EVOQ, "diff", "a0", "a1"),
    "`mv`": (*EVOQ, "mv", "a2", "renamed"),
    "`find(...).to_frame()`": (sys.executable, "-c", "import evoq; evoq.find(where='held_out<0').to_frame()"),
}


def timings(folder: Path) -> Iterator[list[str]]:
    command(*EVOQ, "run", "eq", "--set=generations=1", "--name", "eq", "--runs", folder, "--device", "cpu")
    unread = shutil.ignore_patterns("*.safetensors", "metrics", "snapshots")
    for count in COUNTS:
        for n in range(count):
            shutil.copytree(folder / "eq", folder / str(count) / f"a{n}", ignore=unread)
    for work, words in COMMANDS.items():
        measured = [command(*words, env={"EVOQ_RUNS": str(folder / str(count))}) for count in COUNTS]
        yield [work, *(f"{each.seconds:.2f} s, {each.peak_bytes / 1e6:.0f} MB" for each in measured)]


def main() -> None:
    with scratch() as folder:
        print_table(["Work", *(f"{count:,} runs" for count in COUNTS)], timings(folder))


if __name__ == "__main__":
    main()
