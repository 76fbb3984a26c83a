"""All that a report's sections draw on, read once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evoq.analysis.analysis import Analysis, analyze
from evoq.analysis.critics import check_labels
from evoq.analysis.groups import Labels, check_count, groups_of, names_of, settings_of
from evoq.analysis.teaching import Lesson, lesson_of
from evoq.arrays import Doubles, Integers
from evoq.config.catalogue import DERIVED
from evoq.errors import Mistake
from evoq.store.run import Run


class Curve(NamedTuple):
    """The best member's fitness at each generation or episode where it was measured."""

    unit: str
    steps: Integers
    best: Doubles


class Entry(NamedTuple):
    run: Run
    name: str
    group: str
    summary: dict[str, Any]
    settings: dict[str, Any]
    curve: Curve


@dataclass(frozen=True, eq=False)
class Dossier:
    """With no `analysis`, the `notes` say why."""

    entries: list[Entry]
    analysis: Analysis | None
    lessons: list[Lesson]
    notes: list[str]

    def groups(self, trained: bool = False) -> dict[str, list[Entry]]:
        """Runs by group; if `trained`, without imports and teaching. A label over two tasks is two groups."""
        entries = [entry for entry in self.entries if not (trained and entry.run.method in DERIVED)]
        tasks: dict[str, set[str]] = {}
        for entry in entries:
            tasks.setdefault(entry.group, set()).add(entry.settings["task"])
        groups: dict[str, list[Entry]] = {}
        for entry in entries:
            suffix = f" on {entry.settings['task']}" * (len(tasks[entry.group]) > 1)
            groups.setdefault(entry.group + suffix, []).append(entry)
        return groups


def compile_dossier(runs: Sequence[Run], labels: Labels | None = None) -> Dossier:
    groups = groups_of(runs, labels)
    check_count(groups)
    check_labels(runs, labels)
    entries = [
        Entry(run, name, group, run.summary(), settings_of(run), _curve(run))
        for run, name, group in zip(runs, names_of(runs), groups, strict=True)
    ]
    try:
        analysis = analyze(runs, labels)
    except Mistake as error:
        reason = f"No critics are compared, because {error}."
        return Dossier(
            entries, None, [lesson_of(run, labels) for run in runs if run.method == "teach"], [reason]
        )
    return Dossier(entries, analysis, analysis.lessons, analysis.notes)


def _curve(run: Run) -> Curve:
    unit = run.config.unit
    rows = [row for row in run.metrics if row.get("best") is not None]
    return Curve(
        unit, np.array([row[unit] for row in rows], np.int64), np.array([row["best"] for row in rows])
    )
