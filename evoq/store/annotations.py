"""A run's tags and note. They have a file and a lock of their own, so no worker writes or waits for them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from evoq.errors import Damaged, Failure, Mistake, brief
from evoq.store import format as names
from evoq.store.files import read_table, sync, to_json
from evoq.store.liveness import try_lock

LONGEST_TAG, LONGEST_NOTE = 100, 10_000
PATIENCE_SECONDS = 10.0


class Annotations(NamedTuple):
    tags: list[str]
    note: str


def read_annotations(folder: Path) -> Annotations:
    path = folder / names.ANNOTATIONS
    saved = read_table(path, json.loads) if path.exists() else {}
    tags, note = saved.get("tags", []), saved.get("note", "")
    if not (isinstance(tags, list) and all(isinstance(text, str) for text in [*tags, note])):
        raise Damaged(f"{path} does not hold a list of tags and a note: correct it, or delete it")
    return Annotations(tags, note)


def set_tag(folder: Path, tag: str, present: bool = True) -> None:
    """Add a tag, or remove it. Spaces around it do not count."""
    tag = tag.strip()
    if not (0 < len(tag) <= LONGEST_TAG and tag.isprintable()):
        raise Mistake(f"{brief(tag)} cannot be a tag: use 1 to {LONGEST_TAG} printable characters")

    def change(old: Annotations) -> Annotations:
        tags = dict.fromkeys([*old.tags, tag])
        return old._replace(tags=[each for each in tags if present or each != tag])

    _edit(folder, change)


def set_note(folder: Path, note: str) -> str:
    """Replace the note, and give the one before."""
    if len(note) > LONGEST_NOTE:
        raise Mistake(f"a note has at most {LONGEST_NOTE:,} characters, and this has {len(note):,}")
    return _edit(folder, lambda old: old._replace(note=note.strip())).note


def _edit(folder: Path, change: Callable[[Annotations], Annotations]) -> Annotations:
    """Gives what was there before. The draft is not among the worker's, which a resume clears."""
    draft = folder / names.ANNOTATIONS_DRAFT
    try:
        if (lock := try_lock(folder / names.ANNOTATIONS_LOCK, PATIENCE_SECONDS)) is None:
            raise Failure(f"another command is editing the tags or note of {folder.name}: try again")
        with lock:
            old = read_annotations(folder)
            if (new := change(old)) != old:
                draft.write_text(to_json(new._asdict(), indent=1), encoding="utf-8")
                sync(draft)
                draft.replace(folder / names.ANNOTATIONS)
            return old
    except OSError as error:
        raise Failure(f"cannot write in {folder}: {error.strerror or error}") from None
