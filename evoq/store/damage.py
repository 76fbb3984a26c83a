"""Tells whether a run's files are whole, from what its other files say of them."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from evoq.errors import Damaged
from evoq.store import format as names
from evoq.store.checkpoint import checkpoint_notes, saved_length
from evoq.store.files import read_notes, read_table
from evoq.store.liveness import ACTIVE, read_status


def config_values(folder: Path, manifest: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The settings, and whether some had to be taken from a copy."""
    path, method, copy = folder / names.CONFIG, str(manifest["method"]), manifest.get("settings")
    if method not in names.LAST_SETTINGS:
        return read_table(path, tomllib.loads), False
    values = read_table(path, _whole_lines) if path.exists() else {}
    wanted = set(copy or [names.LAST_SETTINGS[method]])
    if wanted <= values.keys():
        return values if path.read_bytes().endswith(b"\n") else read_table(path, tomllib.loads), False
    with suppress(Damaged):
        copy = checkpoint_notes(folder).get("settings", copy)
    with suppress(Damaged):  # an editor may have dropped the last line's end
        entire = read_table(path, tomllib.loads)
        last_line = {name: value for name, value in entire.items() if name not in values}
        if wanted <= entire.keys() and (not copy or copy | last_line == copy):
            return entire, False
    if not copy:
        raise Damaged(f"{path} is cut short or missing: restore it from a copy")
    progress = read_status(folder).progress
    if (length := f"{progress.unit}s") in copy:
        copy = copy | {length: progress.total}
    return copy | values, True


def _whole_lines(text: str) -> dict[str, Any]:
    return tomllib.loads(text[: text.rfind("\n") + 1])


def check_stream(folder: Path, method: str, stream: str) -> None:
    """A stream is measured against the checkpoint. Without one, a finished run's must reach its end."""
    if method in (names.STUDY, "import") or stream not in names.STREAMS:
        return
    path, status, notes = folder / names.stream_file(stream), read_status(folder), {}
    with suppress(Damaged):
        notes = checkpoint_notes(folder)
    finished, progress = status.status == "finished", status.progress
    size = path.stat().st_size if path.exists() else 0
    lost = size < saved_length(notes, stream, finished)
    if finished and progress.done and not notes and (stream == names.MAIN_STREAM or path.exists()):
        # Teaching's `pupils` ends early where every actor does.
        least = 1 if stream == "pupils" else progress.done
        lost = not size or _last_row(path).get(progress.unit, 0) < least
    if lost and read_status(folder).status == status.status:  # or else it was resumed meanwhile
        raise Damaged(f"{path} has lost rows that were saved: restore it from a copy")


def check_results(folder: Path, method: str) -> None:
    for stream in names.STREAMS:
        check_stream(folder, method, stream)
    notes, status = checkpoint_notes(folder), read_status(folder)
    try:
        if status.status not in ACTIVE and status.champion.fitness is not None:
            read_notes(folder / names.CHAMPION)
    except Damaged:
        if notes:
            raise Damaged(f"{names.CHAMPION} is damaged or missing; `evoq resume` restores it") from None
        raise


def _last_row(path: Path) -> dict[str, Any]:
    """Empty unless the file ends with a whole row."""
    with path.open("rb") as file, suppress(ValueError, TypeError):
        file.seek(max(0, path.stat().st_size - 2**16))
        *_, last, rest = file.read().split(b"\n")
        return {} if rest.strip() else dict(json.loads(last))
    return {}
