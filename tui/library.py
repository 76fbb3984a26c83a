"""The runs in the folder, kept up to date for the cost of a `stat` or two each."""

import math
import time
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from evoq.config.catalogue import canonical_method
from evoq.config.words import means
from evoq.errors import Damaged
from evoq.store import format as names
from evoq.store.folders import all_runs, runs_of
from evoq.store.liveness import ACTIVE
from evoq.store.run import Run

RELIST_SECONDS = 10.0
"""A folder's time stamp misses a run that is still being copied in, and lags on a shared disk."""

Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """Something that changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def number(value: Any) -> float | None:
    """A value from a file, if it is a number whose square is finite."""
    return float(value) if isinstance(value, int | float) and abs(value) < 1e100 else None


def _members(run: Run) -> tuple[str, ...]:
    try:
        return tuple(member.name for member in runs_of(run)) if run.is_study else ()
    except (Damaged, OSError):
        return ()


@dataclass(frozen=True)
class Entry:
    """A run at one moment. Every field has its stated type, whatever the files hold."""

    run: Run = field(compare=False)
    name: str
    id: str
    created: str
    method: str
    task: str
    status: str
    error: str
    reason: str
    """Why a queued run waits, or why `auto` chose its device."""
    place: str
    attempt: int
    unit: str
    done: int
    total: int
    share: float
    seconds: float | None
    seconds_left: float | None
    held_out: float | None
    fitness: float | None
    updates: int
    config: dict[str, Any]
    members: tuple[str, ...] = ()
    """The names of a study's runs."""

    @classmethod
    def of(cls, run: Run) -> "Entry":
        summary = run.summary()
        progress, champion = summary["progress"], summary["champion"]
        done, total = (int(number(progress[key]) or 0) for key in ("done", "total"))
        share = (done + (number(progress["fraction"]) or 0)) / total if total else 0.0
        running = summary["status"] == "running"
        latest = number(summary["best"]) if running else None
        return cls(
            run=run,
            name=run.name,
            id=str(summary["id"]),
            created=str(summary["created"] or ""),
            method=str(summary["method"] or "?"),
            task=str(summary["config"].get("task", "?")),
            status=summary["status"],
            error=str(summary["error"] or ""),
            reason=str(summary.get("reason") or ""),
            place=f"{summary['backend']} on {summary['device']}" if summary["backend"] else "",
            attempt=summary["attempt"],
            unit=str(progress["unit"]),
            done=done,
            total=total,
            share=min(max(share, 0.0), 1.0),
            seconds=number(summary["seconds"]["train"]),
            seconds_left=number(progress["seconds_left"]) if running else None,
            held_out=number(champion["held_out"]),
            fitness=number(champion["fitness"]) if latest is None else latest,
            updates=summary["updates"],
            config=summary["config"],
            members=_members(run),
        )

    @property
    def active(self) -> bool:
        return self.status in ACTIVE

    @property
    def is_study(self) -> bool:
        return self.method == names.STUDY

    def snapshot_near(self, done: float | None, kept: list[int]) -> int | None:
        """Of those `kept`. None, given or returned, is the champion."""
        if done is None and kept and (self.active or not (self.run.path / names.CHAMPION).exists()):
            return kept[-1]  # The latest snapshot is newer than the champion.
        return None if done is None else min(kept, key=lambda each: abs(each - done), default=None)

    @property
    def version(self) -> tuple[object, ...]:
        """It changes when the run may have new results."""
        return self.name, self.id, self.status, self.attempt, self.done, self.held_out

    def matches(self, query: str) -> bool:
        """Whether each word is part of the name, a glob for it, a method, task or status, or KEY=VALUE."""
        words = [word for word in query.lower().split() if word != "!"]
        return all(self._has(word.removeprefix("!")) != word.startswith("!") for word in words)

    def _has(self, word: str) -> bool:
        key, equals, value = word.partition("=")
        if equals and (key := key.replace("-", "_")) in self.config:
            return means(value, self.config[key])
        if canonical_method(word) == self.method:
            return True
        name = self.name.lower()
        facts = self.method, self.task.lower(), self.status
        return word in name or fnmatchcase(name, word) or any(fact.startswith(word) for fact in facts)


@dataclass
class Selection:
    """The runs, and the user's filter, marks and labels. `current` names the run under the cursor."""

    entries: list[Entry] = field(default_factory=list)
    search: str = ""
    marked: set[str] = field(default_factory=set)
    current: str | None = None
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def listed(self) -> list[Entry]:
        """The runs that pass the filter."""
        return [entry for entry in self.entries if entry.matches(self.search)]

    @property
    def chosen(self) -> list[Entry]:
        """The runs that are marked, or else all that are listed. A study stands for its runs."""
        picked = [entry for entry in self.entries if entry.name in self.marked] or self.listed
        names = {name for entry in picked for name in (entry.name, *entry.members)}
        return [entry for entry in self.entries if entry.name in names and not entry.is_study]

    @property
    def focal(self) -> str | None:
        """The name of the run under the cursor; for a study, that of its first run."""
        return next(
            (e.members[0] for e in self.entries if e.name == self.current and e.members), self.current
        )


class Library:
    """Only one thread at a time may `scan`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._paths: list[Path] = []
        self._listed: tuple[Stamp, float] = None, -math.inf
        self._known: dict[Path, tuple[tuple[Stamp, ...], Entry]] = {}

    def scan(self) -> list[Entry]:
        now, folder = time.monotonic(), stamp(self.root)
        if folder != self._listed[0] or now - self._listed[1] > RELIST_SECONDS:
            self._paths, self._listed = [run.path for run in all_runs(self.root)], (folder, now)
        self._known = {path: known for path in self._paths if (known := self._read(path))}
        return [entry for _, entry in self._known.values()]

    def _read(self, path: Path) -> tuple[tuple[Stamp, ...], Entry] | None:
        stamps = tuple(stamp(path / name) for name in (names.MANIFEST, names.STATUS, names.CONFIG))
        if stamps[0] is None:
            return None
        before, entry = self._known.get(path, (None, None))
        # A worker that dies changes no file.
        if entry and before == stamps and not (entry.active and entry.run.status != entry.status):
            return stamps, entry
        return stamps, Entry.of(Run(path))
