"""The checkpoint's file. Its notes say how much of the run's other files it has made permanent."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evoq.errors import Damaged
from evoq.store import format as names
from evoq.store.files import read_arrays, read_notes, write_arrays

if TYPE_CHECKING:
    from evoq.arrays import Array, Arrays


NO_SCORES: dict[str, float | None] = {"fitness": None, "held_out": None}


class Checkpoint(NamedTuple):
    """A run between two units. `scores` are the champion's; `state` is the method's.

    `task_steps` is None in a run that the first release began, which did not count them.
    """

    done: int
    updates: int
    scores: dict[str, float | None]
    champion: Arrays
    state: Arrays
    task_steps: int | None = None


def write_checkpoint(folder: Path, checkpoint: Checkpoint, notes: dict[str, Any]) -> None:
    from evoq.arrays import within

    arrays = within("state", checkpoint.state) | within("champion", checkpoint.champion)
    own = {"done": checkpoint.done, "updates": checkpoint.updates, "scores": checkpoint.scores}
    own["task_steps"] = checkpoint.task_steps
    checksums = {name: _checksum(array) for name, array in sorted(arrays.items())}
    write_arrays(folder, names.CHECKPOINT, arrays, own | notes | {"checksums": checksums})


def checkpoint_notes(folder: Path) -> dict[str, Any]:
    """Empty where there is no checkpoint.

    `lengths` are the streams' sizes in bytes, and `snapshot` is whether unit `done` keeps one. A `final`
    checkpoint has the run's conclusion; `tails` has, for each stream that this changed, the offset of
    the last unit's rows and their text before it. `concluding_steps` are its task steps, which are not among
    the `task_steps` that a longer run goes on from.
    """
    path = folder / names.CHECKPOINT
    return _completed(read_notes(path), path) if path.exists() else {}


def read_checkpoint(folder: Path, with_state: bool = False) -> tuple[Checkpoint, dict[str, Any]]:
    """The checkpoint and its notes. Where there is none, that of unit 0."""
    from evoq.arrays import group_of

    path = folder / names.CHECKPOINT
    if not path.exists():
        return Checkpoint(0, 0, NO_SCORES, {}, {}, 0), {}
    arrays, saved = read_arrays(path, only="" if with_state else "champion.")
    notes = _completed(saved, path)
    sums = notes["checksums"]
    if any(name in sums and sums[name] != _checksum(array) for name, array in arrays.items()):
        raise Damaged(f"{path} has changed since it was saved: restore it from a copy")
    groups = group_of("champion", arrays), _migrated(group_of("state", arrays), notes["settings"])
    return Checkpoint(notes["done"], notes["updates"], notes["scores"], *groups, notes["task_steps"]), notes


def _migrated(state: Arrays, settings: dict[str, Any]) -> Arrays:
    """The first release left out the coordinates of a full CMA-ES, which may need its best genome instead."""
    if (
        settings.get("strategy") == "cma"
        and "strategy.sm.C" in state
        and "strategy.sigma_vec.scaling" not in state
    ):
        state["strategy.best_genome"] = state["best.actor" if settings["method"] == "ga" else "best.critic"]
    return state


def _completed(notes: dict[str, Any], path: Path) -> dict[str, Any]:
    """The notes, with those that the first release did not write."""
    if not {"done", "updates", "scores", "lengths", "settings"} <= notes.keys():
        raise Damaged(f"{path} is not a checkpoint: restore it from a copy")
    settings = notes["settings"]
    length = settings.get("generations") or settings.get("episodes") or notes["done"]
    lengths = {stream: size for stream, size in notes["lengths"].items() if stream in names.STREAMS}
    usual = {"final": notes["done"] == length, "snapshot": True, "tails": {}, "checksums": {}}
    usual |= {"task_steps": None, "concluding_steps": 0}
    return usual | notes | {"lengths": lengths}


def saved_length(notes: dict[str, Any], stream: str, finished: bool) -> int:
    """The bytes that a stream must have. Until a run has finished, its `tails` may be being rewritten."""
    if stream in notes.get("tails", {}) and not finished:
        return int(notes["tails"][stream][0])
    return int(notes.get("lengths", {}).get(stream, 0))


def _checksum(array: Array) -> int:
    import numpy as np

    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
