"""Tells whether a run's files are whole, from what its other files say of them."""

from __future__ import annotations

import json
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.errors import Damaged
from evoq.store import format as names
from evoq.store.checkpoint import checkpoint_notes, saved_length
from evoq.store.files import read_notes, read_table
from evoq.store.liveness import ACTIVE

if TYPE_CHECKING:
    from evoq.store.run import Row, Run


def config_values(run: Run) -> tuple[dict[str, Any], bool]:
    """The settings, and whether some had to be taken from a copy."""
    method, copy = run.method, run.manifest.get("settings")
    if method not in names.LAST_SETTINGS:
        return read_table(run.path / names.CONFIG, tomllib.loads), False
    values: dict[str, Any] = {}
    if (run.path / names.CONFIG).exists():
        values = read_table(run.path / names.CONFIG, lambda text: tomllib.loads(text[: text.rfind("\n") + 1]))
    wanted = set(copy or [names.LAST_SETTINGS[method]])
    if wanted <= values.keys():
        return read_table(run.path / names.CONFIG, tomllib.loads), False
    with suppress(Damaged):
        copy = checkpoint_notes(run.path).get("settings", copy)
    with suppress(Damaged):  # an editor may have dropped the last line's end
        entire = read_table(run.path / names.CONFIG, tomllib.loads)
        last_line = {name: value for name, value in entire.items() if name not in values}
        if wanted <= entire.keys() and (not copy or copy | last_line == copy):
            return entire, False
    if not copy:
        raise Damaged(f"{run.path / names.CONFIG} is cut short or missing: restore it from a copy")
    progress = run.last_word()["progress"]
    if (length := f"{progress['unit']}s") in copy:
        copy = copy | {length: progress["total"]}
    return copy | values, True


def check_stream(run: Run, stream: str) -> None:
    """A stream is measured against the checkpoint. Without one, a finished run's must reach its end."""
    if run.method in (names.STUDY, "import") or stream not in names.STREAMS:
        return
    path, state, notes = run.path / names.stream_file(stream), run.last_word(), {}
    with suppress(Damaged):
        notes = checkpoint_notes(run.path)
    finished, progress = state["status"] == "finished", state["progress"]
    size = path.stat().st_size if path.exists() else 0
    lost = size < saved_length(notes, stream, finished)
    if finished and progress["done"] and not notes and stream in run.streams:
        # Teaching's `pupils` ends early where every actor does.
        least = 1 if stream == "pupils" else progress["done"]
        lost = not size or _last_row(path).get(progress["unit"], 0) < least
    if lost and run.last_word()["status"] == state["status"]:  # or else it was resumed meanwhile
        raise Damaged(f"{path} has lost rows that were saved: restore it from a copy")


def damage_of(run: Run) -> str | None:
    """The first thing that is wrong with the run's results, as far as their sizes show."""
    try:
        for stream in names.STREAMS:
            check_stream(run, stream)
        notes, state = checkpoint_notes(run.path), run.last_word()
    except Damaged as error:
        return str(error)
    if state["status"] in ACTIVE or state["champion"]["fitness"] is None:
        return None
    try:
        read_notes(run.path / names.CHAMPION)
    except Damaged as error:
        return f"{names.CHAMPION} is damaged or missing; `evoq resume` restores it" if notes else str(error)
    return None


def _last_row(path: Path) -> Row:
    """Empty unless the file ends with a whole row."""
    with path.open("rb") as file, suppress(ValueError, TypeError):
        file.seek(max(0, path.stat().st_size - 2**16))
        *_, last, rest = file.read().split(b"\n")
        return {} if rest.strip() else dict(json.loads(last))
    return {}
