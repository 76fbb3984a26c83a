"""A run's metric streams as curves, whatever their columns. Only new rows are read."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from evoq.arrays import Doubles
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Row, Run
from tui.library import Entry, number

FITNESS = ("best", "mean", "median", "worst")

Columns = dict[str, Doubles]


@dataclass(frozen=True, eq=False)
class Curve:
    """Finite points in order of x. Curves of one `topic` share a chart."""

    topic: str
    label: str
    x_name: str
    x: Doubles
    y: Doubles


@dataclass
class _ColumnCache:
    offset: int = 0
    count: int = 0
    columns: Columns = field(default_factory=dict)
    reading: threading.Lock = field(default_factory=threading.Lock)

    def catch_up(self, run: Run, name: str) -> Columns:
        with self.reading:
            rows, offset = run.rows_from(self.offset, name)
            if rows:
                self.columns = self._extended([_by_task(row) for row in rows if isinstance(row, dict)])
            self.offset = offset
            return self.columns

    def _extended(self, rows: list[Row]) -> Columns:
        missing = np.full(self.count, np.nan)
        self.count += len(rows)
        return {
            key: np.append(
                self.columns.get(key, missing), np.array([number(r.get(key)) for r in rows], float)
            )
            for key in dict.fromkeys([*self.columns, *(key for row in rows for key in row)])
        }


def _by_task(row: Row) -> Row:
    """Pupils on different tasks have different columns, so that no curve is a mean over tasks."""
    if not {"task", "pupil", "fitness"} <= row.keys():
        return row
    return {f"fitness on {row['task']}" if key == "fitness" else key: value for key, value in row.items()}


@lru_cache(maxsize=4096)
def _cache(path: Path, name: str, attempt: tuple[object, ...]) -> _ColumnCache:
    """A run that stops or resumes drops rows, so each of its attempts is read from the start."""
    return _ColumnCache()


def curves_of(entry: Entry) -> dict[str, Curve]:
    """Curves by name: fitness first, then returns, then the rest."""
    found: dict[str, Curve] = {}
    for name in entry.run.streams:
        cache = _cache(entry.run.path, name, (entry.id, entry.attempt, entry.status))
        columns = cache.catch_up(entry.run, name)
        if entry.unit in columns:
            found |= _main(columns, entry.unit) if name == MAIN_STREAM else _side(name, columns, entry.unit)

    def rank(name: str) -> tuple[bool, bool, bool]:
        return name not in FITNESS, "return" not in name, name in ("updates", "broken")

    return {name: found[name] for name in sorted(found, key=rank) if len(found[name].x)}


def _curve(topic: str, label: str, x_name: str, x: Doubles, y: Doubles) -> Curve:
    """Rows that share an x give their mean."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if (np.diff(x) <= 0).any():
        x, owners, counts = np.unique(x, return_inverse=True, return_counts=True)
        y, topic = np.bincount(owners, y) / counts, f"{topic} (mean)"
    return Curve(topic, label, x_name, x, y)


def _main(columns: Columns, unit: str) -> dict[str, Curve]:
    found = {}
    for name in [name for name in columns if name != unit]:
        stem, _, last = name.rpartition("_")
        topic, label = (stem or "fitness", last) if last in FITNESS else (name, name)
        topic = "Episode returns" if topic == "return" else topic.replace("_", " ").capitalize()
        found[name] = _curve(topic, label, unit, columns[unit], columns[name])
    return found


def _side(stream: str, columns: Columns, unit: str) -> dict[str, Curve]:
    """A stream whose episodes start again in each generation shows its latest and its first."""
    when, episodes, found = columns[unit], columns.get("episode", columns[unit]), {}
    inner = "episode" if "episode" in columns else unit
    for name in [name for name in columns if name not in (unit, inner)]:
        key, topic = f"{stream} {name}", f"{stream.capitalize()} {name.replace('_', ' ')}"
        if inner == unit or (np.diff(episodes) > 0).all() or np.isnan(when).all():
            found[key] = _curve(topic, name, inner, episodes, columns[name])
            continue
        for suffix, chosen in {"": np.nanmax(when), " (first)": np.nanmin(when)}.items():
            if not suffix or chosen != np.nanmax(when):
                rows, label = when == chosen, f"{unit} {chosen:.0f}"
                found[key + suffix] = _curve(topic, label, inner, episodes[rows], columns[name][rows])
    return found
