"""Plain text for the terminal."""

import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from rich.cells import cell_len

from evoq.config.words import as_typed, duration, printable, score
from evoq.store.files import to_json


def say(line: str) -> None:
    """One line on standard error. A terminal that has gone away is no reason to stop."""
    with suppress(OSError):
        print(printable(line), file=sys.stderr, flush=True)


def say_queued(names: Sequence[str]) -> None:
    queued = names[0] if len(names) == 1 else f"{len(names)} runs"
    say(f"queued {queued}; follow with `evoq watch {shlex.quote(names[0])}` or `evoq-tui`")


def print_json(value: Any) -> None:
    print(to_json(value, indent=1))


def print_table(rows: Sequence[Sequence[object]], right: Collection[int] = ()) -> None:
    """Aligned columns that are never cut or wrapped. Those numbered in `right` are aligned right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(cell_len(cell) for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        parts = (
            gap + cell if n in right else cell + gap
            for n, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        )
        print("  ".join(parts).rstrip())


def print_summary(summary: dict[str, Any], with_settings: bool = False) -> None:
    progress, champion, seconds = summary["progress"], summary["champion"], summary["seconds"]
    status = f"{summary['status']}, {progress['unit']} {progress['done']} of {progress['total']}"
    if summary["status"] == "running" and progress["seconds_left"] is not None:
        status += f", {duration(progress['seconds_left'])} left"
    rows = [
        ("run", f"{summary['name']} ({summary['method']} on {summary['config'].get('task', '?')})"),
        ("status", status),
        *([("reason", summary["reason"])] if summary.get("reason") else []),
        *([("error", summary["error"])] if summary["error"] else []),
        ("held out", score(champion["held_out"])),
        ("fitness", score(champion["fitness"])),
        ("updates", f"{summary['updates']:,}"),
        *([("task steps", f"{summary['task_steps']:,}")] if summary["task_steps"] is not None else []),
        ("time", f"{duration(seconds['train'])}, after {duration(seconds['compile'])} to compile"),
        ("back end", f"{summary['backend']} on {summary['device']}" if summary["backend"] else "-"),
        ("folder", summary["path"]),
        *(provenance(summary) if with_settings else []),
    ]
    print_table(rows)
    if with_settings:
        print()
        print_table([(name, as_typed(value)) for name, value in summary["config"].items()])


def provenance(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Rows for where a run came from, and for its tags and note, as far as it has them."""
    changes = " with uncommitted changes" if summary["git_dirty"] else ""
    rows = [("command", summary["command"]), ("preset", summary["preset"])]
    rows += [("git commit", summary["git_commit"] and f"{summary['git_commit']}{changes}")]
    rows += [("tags", ", ".join(summary["tags"]))]
    rows += [("" if n else "note", line) for n, line in enumerate(summary["note"].splitlines())]
    return [row for row in rows if row[1]]


def value_text(key: str, value: Any) -> str:
    """An entry of a run's record, for a table. A setting is in full, and a measure is rounded."""
    if value is None or value == "" or (key == "tags" and not value):
        return "-"
    if key in ("held_out", "fitness", "best"):
        return score(value)
    if key in ("train_seconds", "compile_seconds", "seconds_left"):
        return duration(value)
    return ", ".join(value) if key == "tags" else as_typed(value)


def print_records(records: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> None:
    rows = [[value_text(key, record.get(key)) for key in keys] for record in records]
    kinds = [{type(record.get(key)) for record in records} for key in keys]
    print_table([[key.upper() for key in keys], *rows], {n for n, k in enumerate(kinds) if k & {int, float}})


def print_runs(summaries: list[dict[str, Any]]) -> None:
    header = ["NAME", "METHOD", "TASK", "STATUS", "DONE", "HELD OUT", "FITNESS", "TIME"]
    rows = [header, *map(_row, summaries)]
    tags = [", ".join(summary["tags"]) for summary in summaries]
    for title, cells in {"TAGS": tags, "REASON": list(map(waiting_reason, summaries))}.items():
        if any(cells):
            rows = [[*row, cell] for row, cell in zip(rows, [title, *cells], strict=True)]
    print_table(rows, right={4, 5, 6, 7})


def waiting_reason(status: dict[str, Any]) -> str:
    """Why a queued run has not begun, if that is known."""
    return str(status.get("reason") or "") if status["status"] == "queued" else ""


def _row(summary: dict[str, Any]) -> list[str]:
    return [
        summary["name"],
        summary["method"] or "?",
        summary["config"].get("task", "?"),
        summary["status"],
        "{done}/{total}".format(**summary["progress"]),
        score(summary["champion"]["held_out"]),
        score(summary["champion"]["fitness"]),
        duration(summary["seconds"]["train"]),
    ]
