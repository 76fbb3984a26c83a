"""A run's results in formats that other programs read."""

import csv
import io
from pathlib import Path

import numpy as np

from evoq.arrays import Array
from evoq.errors import Mistake
from evoq.store import format as names
from evoq.store.folders import is_run
from evoq.store.run import Row


def as_npy(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def as_csv(rows: list[Row]) -> bytes:
    """Every row, at full precision. A cell is empty where its row has no such measure."""
    buffer = io.StringIO()
    writer = csv.DictWriter(
        buffer, list({column: None for row in rows for column in row}), lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue().encode()


def write_all(files: list[tuple[Path, bytes]]) -> None:
    """Write the files, once it is clear that each has a place of its own outside any run's own files."""
    targets = [path.resolve() for path, _ in files]
    for (path, _), target in zip(files, targets, strict=True):
        if targets.count(target) > 1:
            raise Mistake(f"{path} is named twice: give each export its own file")
        if target.is_dir():
            raise Mistake(f"{path} is a folder: name a file in it")
        if not target.parent.is_dir():
            raise Mistake(f"cannot write {path}: the folder {path.parent} does not exist")
        own_file = target.name in names.FILES and is_run(target.parent)
        if own_file or (target.parent.name in names.FOLDERS and is_run(target.parent.parent)):
            raise Mistake(f"{path} belongs to a run: export somewhere else")
    for path, content in files:
        path.write_bytes(content)
