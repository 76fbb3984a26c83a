"""What the user can do to runs. Each is slow, so runs in a thread, and gives a line that says what it did."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from evoq.analysis.groups import listing
from evoq.errors import Mistake
from evoq.store.folders import remove, require_idle
from evoq.store.run import Run
from tui.library import Entry


def evoq(arguments: Sequence[str]) -> str:
    """Run `evoq ARGUMENTS` and give what it prints. It has a session of its own, so a hang-up misses it."""
    result = subprocess.run(
        [sys.executable, "-P", "-m", "tui.command", *arguments],  # -P keeps the current folder off the path.
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    if result.returncode:
        lines = result.stderr.strip().splitlines() or [f"evoq ended with status {result.returncode}"]
        raise Mistake(lines[-1], *result.stdout.rstrip("\n").rpartition("\n")[2].split())
    return result.stdout


def launch(arguments: Sequence[str]) -> list[str]:
    """The names of the runs that `evoq run ... --detach` queued."""
    queued = json.loads(evoq([*arguments, "--json"]))
    return [summary["name"] for summary in (queued if isinstance(queued, list) else [queued])]


def resume(entries: Sequence[Entry], root: Path, *options: str) -> str:
    evoq(["resume", *(str(entry.run.path) for entry in entries), *options, "--detach", f"--runs={root}"])
    return f"Resumed {listing([entry.name for entry in entries])}."


def run_arguments(entries: Sequence[Entry], labels: Mapping[str, str]) -> list[str]:
    """The arguments that name runs and their groups."""
    groups = (f"--group={label}={glob}" for glob, label in labels.items())
    return [*(str(entry.run.path) for entry in entries), *groups]


def report(entries: Sequence[Entry], labels: Mapping[str, str], path: Path, figures: str) -> str:
    evoq(["report", *run_arguments(entries, labels), "-o", str(path), "--figures", figures])
    return f"Wrote {path}"


def stop(entries: Sequence[Entry]) -> str:
    from evoq.jobs.control import request_stops

    asked = [run.name for run in request_stops(entry.run for entry in entries)]
    return f"Stopping {listing(asked)}. Press r to resume." if asked else "They have ended already."


def delete(runs: Sequence[Run]) -> str:
    for run in runs:
        require_idle(run)
    kept = [path.name for run in runs for path in remove(run)]
    note = f" Files that are not evoq's were kept: {listing(kept)}." if kept else ""
    return f"Removed {listing([run.name for run in runs])}.{note}"
