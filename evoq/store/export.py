"""A run's results in formats that other programs read."""

import csv
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from evoq.arrays import Array
from evoq.errors import Failure, Mistake
from evoq.store import format as names
from evoq.store.files import sync
from evoq.store.folders import is_run
from evoq.store.run import Row, Run

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def as_npy(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def as_csv(rows: list[Row]) -> bytes:
    """Every row, at full precision. A cell is empty where its row has no such measure.

    Text that a spreadsheet would take for a formula gets an apostrophe before it.
    """
    columns = list({column: None for row in rows for column in row})
    lines: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    return "".join(map(_line, lines)).encode(errors="replace")


def _line(cells: Iterable[Any]) -> str:
    buffer = io.StringIO()
    # With its default line end, the library quotes a cell that holds either of the two characters.
    csv.writer(buffer).writerow(f"'{cell}" if _is_formula(cell) else cell for cell in cells)
    return buffer.getvalue().removesuffix("\r\n") + "\n"


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_FORMULA.match(cell)) and not _NUMBER.fullmatch(cell)


def check_export(path: Path, suffix: str) -> None:
    """Refuse to export over a file of another format than `suffix`, or over part of a study's report."""
    target = _target(path)
    _check_place(path)
    study = target.parent.parent if target.parent.name == names.REPORT_FILES else target.parent
    in_report = study != target.parent or target.name == names.REPORT
    if in_report and is_run(study) and Run(study).is_study:
        raise Mistake(f"{path} belongs to a study's report: export somewhere else")
    if not _is_stream(path) and target.exists() and target.suffix.lower() != suffix:
        raise Mistake(f"{path} exists and is not a {suffix} file: choose another name, or remove it first")


def write_all(files: list[tuple[Path, bytes]]) -> None:
    """Write the files aside, and put them in place only once all are whole. None may be a run's own."""
    targets = [_target(path) for path, _ in files]
    for (path, _), target in zip(files, targets, strict=True):
        if targets.count(target) > 1:
            raise Mistake(f"{path} is named twice: give each export its own file")
        _check_place(path)
    drafts: dict[Path, Path] = {}
    try:
        for (path, content), target in zip(files, targets, strict=True):
            if _is_stream(path):
                path.write_bytes(content)
                continue
            drafts[target] = draft = target.with_name(f".evoq-{uuid.uuid4().hex}")
            draft.write_bytes(content)
            sync(draft)
            if target.exists():
                shutil.copymode(target, draft)
        for path, draft in drafts.items():
            draft.replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _check_place(path: Path) -> None:
    target = _target(path)
    if _is_stream(path):
        return
    if target.is_dir():
        raise Mistake(f"{path} is a folder: name a file in it")
    if not target.parent.is_dir():
        raise Mistake(f"cannot write {path}: the folder {path.parent} does not exist")
    own_file = target.name in (*names.FILES, names.STUDY_MANIFEST, names.PLAN) and is_run(target.parent)
    if own_file or (target.parent.name in (*names.FOLDERS, names.PARTIAL) and is_run(target.parent.parent)):
        raise Mistake(f"{path} belongs to a run: export somewhere else")
    if target.exists() and not os.access(target, os.W_OK):
        raise Mistake(f"{path} is read-only: choose another name")


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises at a loop of links


def _is_stream(path: Path) -> bool:
    return path == Path("/dev/stdout") or path.is_fifo() or path.is_char_device()
