"""The one process that may change a run."""

import json
import os
import platform
import shutil
import socket
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import tomli_w

from evoq.arrays import Arrays
from evoq.config.base import Settings
from evoq.config.resolve import to_toml
from evoq.errors import Damaged, Failure, Mistake
from evoq.store import format as names
from evoq.store.checkpoint import Checkpoint, read_checkpoint, saved_length, write_checkpoint
from evoq.store.files import sync, to_json, write_arrays, write_text
from evoq.store.folders import claim_idle, taken
from evoq.store.handle import FolderHandle
from evoq.store.origin import Origin
from evoq.store.run import Row, Run
from evoq.store.status import Scores, Status
from evoq.tasks.base import TaskInfo

Tails = dict[str, tuple[int, str]]
"""By stream, an offset and the text from there on."""


class Conclusion(NamedTuple):
    """What the last unit gains because the run ends there.

    `row` is added to its main row, `streams` replace its rows in the others, and `snapshot` is kept.
    """

    row: Row
    streams: dict[str, list[Row]]
    snapshot: Arrays


class FolderGone(Failure):
    """The run's folder was removed, or moved to another file system, under its writer."""


class Writer:
    """Holds the run's lock until it is closed, and writes only in the folder where that lock lies."""

    def __init__(self, run: Run, lock: IO[bytes]) -> None:
        self._run, self._lock, self._handle = run, lock, FolderHandle(run.path, lock.fileno())
        self.status = self.run.last_status()
        self._publishing = threading.Lock()

    @property
    def gone(self) -> bool:
        return not self._handle.exists()

    @property
    def run(self) -> Run:
        """The run, wherever it is now. Once it is gone, its path is not one that a new run would take."""
        if self.gone:
            removed = Run(self._run.path.with_name(f".removed-{self._run.name}"))
            removed.name = self._run.name
            return removed
        if (path := self._handle.path) != self._run.path:
            self._run = Run(path)
        return self._run

    @property
    def folder(self) -> Path:
        """The path to write through, for use at once and in this process alone."""
        self.require_folder()
        return self._handle.pinned

    def require_folder(self) -> None:
        if self.gone:
            raise FolderGone(f"the folder of {self._run.name} was removed, or moved to another disk")

    @classmethod
    def open(cls, run: Run) -> Self:
        return cls(run, claim_idle(run))

    @classmethod
    def inherit(cls, run: Run, descriptor: int) -> Self:
        """A writer whose lock another process took, and passed on by its `fileno`."""
        return cls(run, os.fdopen(descriptor, "ab"))

    @classmethod
    def create(
        cls,
        folder: Path,
        settings: Settings,
        task: TaskInfo,
        inputs: Arrays | None = None,
        code: str | None = None,
        origin: Origin | None = None,
        **status: Any,
    ) -> Self:
        """A new, queued run, with any further entries of `status`. Its folder appears whole or not at all.

        `code` is the digest of the user's task and strategy.
        """
        identity = uuid.uuid4().hex
        draft = folder.with_name(f".new-{identity}")
        manifest = {
            "evoq_format": names.VERSION,
            "id": identity,
            "method": settings.method,
            "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "task": task.to_json(),
            "code": code,
            **(origin or Origin.current(getattr(settings, "preset", None)))._asdict(),
            "settings": settings.model_dump(mode="json"),
            "versions": versions(),
        }
        try:
            for inner in names.FOLDERS:
                (draft / inner).mkdir(parents=True)
            writer = cls.open(Run(draft))
            write_text(draft, names.MANIFEST, to_json(manifest, indent=1))
            if inputs:
                write_arrays(draft, names.INPUTS, inputs)
            writer.status = Status()
            writer.configure(settings)
            writer.publish(status="queued", **status)
            draft.rename(folder)
        except OSError as error:
            if os.path.lexists(folder):
                raise taken(folder) from None
            raise Mistake(f"cannot create a run in {folder.parent}: {error.strerror or error}") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        sync(folder.parent)
        writer._handle.expect(Run(folder).path)
        return writer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the lock. `run` still follows the folder."""
        with self._publishing:
            self._lock.close()

    @property
    def closed(self) -> bool:
        return self._lock.closed

    def fileno(self) -> int:
        return self._lock.fileno()

    def beat(self) -> None:
        """Show other hosts that the run is live."""
        os.utime(self.fileno())

    def configure(self, settings: Settings) -> None:
        unused = {"seed", "checkpoint_seconds", "scaling"}
        is_study = settings.method == names.STUDY
        text = tomli_w.dumps(settings.model_dump(exclude=unused)) if is_study else to_toml(settings)
        write_text(self.folder, names.CONFIG, text)
        self.status.progress.total, self.status.progress.unit = settings.total, settings.unit

    def record_code(self, code: str | None, done: int) -> None:
        """Record the digest of the code that trains the run after unit `done`, if that is news."""
        before = self.run.code_versions
        versions = {after: digest for after, digest in before.items() if after < done}
        if not versions or code != list(versions.values())[-1]:
            versions[done] = code
        if versions != before:
            write_text(self.folder, names.REPAIRS, to_json(versions, indent=1))
            self.log(f"the code of its task or strategy changed after {self.status.progress.unit} {done}")

    def publish(self, **changes: Any) -> None:
        """Write `status`, with these changes and a fresh heartbeat. Any thread may call it."""
        with self._publishing:
            self.beat()
            changes |= {"host": socket.gethostname(), "pid": os.getpid(), "heartbeat": time.time()}
            for name, value in changes.items():
                setattr(self.status, name, value)
            write_text(self.folder, names.STATUS, to_json(self.status.model_dump(), indent=1))

    def log(self, line: str) -> None:
        with suppress(OSError, FolderGone), (self.folder / names.LOG).open("a", encoding="utf-8") as file:
            file.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}\n")

    def append(self, stream: str, rows: Iterable[Row]) -> None:
        with (self.folder / names.stream_file(stream)).open("a", encoding="utf-8") as file:
            file.writelines(f"{to_json(row)}\n" for row in rows)

    def keep_snapshot(self, done: int, arrays: Arrays) -> None:
        write_arrays(self.folder, names.snapshot_file(done), arrays)

    def save(
        self,
        checkpoint: Checkpoint,
        settings: Settings,
        conclusion: Conclusion | None = None,
        final: bool = True,
        concluding_steps: int = 0,
    ) -> None:
        """Rows and snapshots so far become permanent, along with the checkpoint.

        A `conclusion` is written after the checkpoint that says how to take it back.
        """
        folder, done = self.folder, checkpoint.done
        streams = self._stream_files()
        for path in [*streams, folder / names.METRICS]:
            sync(path)
        tails, concluded = self._tails(conclusion, settings.unit, done) if conclusion else ({}, {})
        lengths = {path.stem: path.stat().st_size for path in streams}
        notes = {
            "lengths": lengths | {stream: offset + len(text) for stream, (offset, text) in concluded.items()},
            "settings": settings.model_dump(mode="json"),
            "final": final and done == settings.total,
            "snapshot": (folder / names.snapshot_file(done)).exists(),
            "tails": tails,
            "concluding_steps": concluding_steps,
        }
        write_checkpoint(folder, checkpoint, notes)
        self._write_tails(concluded)
        if conclusion and conclusion.snapshot:
            self.keep_snapshot(done, conclusion.snapshot)
        self.write_champion(checkpoint)

    def _tails(self, conclusion: Conclusion, unit: str, done: int) -> tuple[Tails, Tails]:
        """The last unit's rows as they are, and as the conclusion would have them."""
        before, after = {}, {}
        for stream, rows in {names.MAIN_STREAM: [conclusion.row], **conclusion.streams}.items():
            path = self.folder / names.stream_file(stream)
            content = path.read_bytes() if path.exists() else b""
            first = content.find(f'{{"{unit}": {done},'.encode())
            offset = len(content) if first < 0 else first
            before[stream] = offset, content[offset:].decode()
            earlier = json.loads(content[offset:]) if stream == names.MAIN_STREAM else {unit: done}
            after[stream] = offset, "".join(f"{to_json(earlier | row)}\n" for row in rows)
        return before, after

    def _write_tails(self, tails: Tails) -> None:
        for stream, (offset, text) in tails.items():
            with (path := self.folder / names.stream_file(stream)).open("ab") as file:
                file.truncate(offset)
                file.write(text.encode())
            sync(path)

    def check_saved(self, notes: dict[str, Any]) -> None:
        """Raise `Damaged` unless the run can go on from the checkpoint that has these notes."""
        run = self.run
        if not notes and (run.path / names.CHAMPION).exists():
            raise Damaged(f"{run.name} has lost its checkpoint: restore it from a copy, or start a new run")
        for stream in notes.get("lengths", {}):
            path = run.path / names.stream_file(stream)
            if (path.stat().st_size if path.exists() else 0) < saved_length(notes, stream, finished=False):
                raise Damaged(f"{path} has lost rows that were saved: restore it from a copy")

    def rewind(self, with_state: bool = True) -> Checkpoint:
        """Drop whatever was written after the last checkpoint, and any conclusion. Returns the checkpoint."""
        checkpoint, notes = read_checkpoint(self.run.path, with_state)
        self.check_saved(notes)
        folder, tails = self.folder, notes.get("tails", {})
        for inner in names.FOLDERS:  # git and some archivers drop empty folders
            (folder / inner).mkdir(exist_ok=True)
        for path in self._stream_files():
            os.truncate(path, saved_length(notes, path.stem, finished=False))
        self._write_tails(tails)
        for done in self.run.snapshots:
            if done > checkpoint.done or (done == checkpoint.done and not notes.get("snapshot")):
                (folder / names.snapshot_file(done)).unlink()
        self.write_champion(checkpoint)
        return checkpoint

    def stop_requested(self) -> bool:
        return (self._handle.pinned / names.STOP).exists() or self.gone

    def tidy(self) -> None:
        """Clear what an earlier worker left: a stop request and half-written files."""
        (self.folder / names.STOP).unlink(missing_ok=True)
        with self._publishing:
            shutil.rmtree(self.folder / names.PARTIAL, ignore_errors=True)

    def write_champion(self, checkpoint: Checkpoint) -> None:
        """Make the checkpoint's champion the run's."""
        if checkpoint.champion:
            write_arrays(self.folder, names.CHAMPION, checkpoint.champion, checkpoint.scores)
        else:
            (self.folder / names.CHAMPION).unlink(missing_ok=True)
        self.status.champion = Scores.model_validate(checkpoint.scores)

    def _stream_files(self) -> list[Path]:
        paths = (self.folder / names.stream_file(stream) for stream in sorted(names.STREAMS))
        return [path for path in paths if path.exists()]


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in ("evoq", "numpy", "numba", "torch", "triton", "gymnasium"):
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
