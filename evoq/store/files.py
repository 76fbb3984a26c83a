"""Whole files, replaced so that a crash or a full disk leaves either the old one or the new."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.errors import Damaged
from evoq.store.format import PARTIAL

if TYPE_CHECKING:
    from evoq.arrays import Arrays


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(folder: Path, name: str) -> Iterator[Path]:
    """Write to the path given, and it becomes `name` in the run's folder."""
    target = folder / name
    draft = folder / PARTIAL / target.name
    draft.parent.mkdir(exist_ok=True)
    try:
        yield draft
        sync(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync(target.parent)


def write_text(folder: Path, name: str, text: str) -> None:
    with replacing(folder, name) as draft:
        draft.write_text(text, encoding="utf-8")


def read_table(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        parsed = parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise Damaged(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if not isinstance(parsed, dict):
        raise Damaged(f"cannot read {path}: it is not a table")
    return parsed


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps(_finite(value), indent=indent)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_arrays(folder: Path, name: str, arrays: Arrays, notes: dict[str, Any] | None = None) -> None:
    import numpy as np
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    contiguous = {key: np.asarray(array, order="C") for key, array in arrays.items()}
    with replacing(folder, name) as draft:
        try:
            save_file(contiguous, draft, {"notes": to_json(notes or {})})
        except SafetensorError as error:
            raise OSError(str(error).rpartition("error: ")[2]) from error
        # safetensors writes files that only their owner can read, and runs are shared.
        draft.chmod(draft.parent.stat().st_mode & 0o666)


def read_arrays(path: Path, only: str = "") -> tuple[Arrays, dict[str, Any]]:
    """A file's arrays whose names begin with `only`, and its notes."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="numpy") as file:
            names = [name for name in list(file.keys()) if name.startswith(only)]
            return {name: file.get_tensor(name) for name in names}, json.loads(file.metadata()["notes"])
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise Damaged(f"cannot read {path}: {error}") from error


def read_notes(path: Path) -> dict[str, Any]:
    """The notes of a whole file of arrays. They are in its JSON header, so NumPy need not load."""
    try:
        with path.open("rb") as file:
            size, length = os.fstat(file.fileno()).st_size, int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(length if length < size else 0))
        notes = json.loads(header.pop("__metadata__")["notes"])
        if 8 + length + max((entry["data_offsets"][1] for entry in header.values()), default=0) == size:
            return dict(notes)
    except OSError as error:
        raise Damaged(f"cannot read {path}: {error.strerror}") from error
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    raise Damaged(f"{path} is cut short or garbled: restore it from a copy")
