"""All that a report's sections draw on, read once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evoq.analysis import neat
from evoq.analysis.analysis import Analysis, analyze_results
from evoq.analysis.critics import check_labels
from evoq.analysis.groups import Labels, check_count, members_of, settings_of
from evoq.analysis.results import Source, find_repeats, read_results
from evoq.analysis.teaching import Lesson, lessons_among, read_critics_and_lesson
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
    """A `Result`, with its settings and its learning curve."""

    run: Run
    name: str
    group: str
    summary: dict[str, Any]
    source: Source
    left_out: str
    settings: dict[str, Any]
    curve: Curve


@dataclass(frozen=True, eq=False)
class Dossier:
    """With no `analysis`, the `notes` say why."""

    entries: list[Entry]
    analysis: Analysis | None
    lessons: list[Lesson]
    notes: list[str]

    def groups(self) -> dict[str, list[Entry]]:
        """Every run that can be read, by group."""
        members = members_of([entry.group for entry in self.entries])
        return {group: [self.entries[n] for n in numbers] for group, numbers in members.items()}

    def scored(self) -> dict[str, list[Entry]]:
        """The trained runs that count in scores and tests, by group."""
        return self._trained(lambda entry: not entry.left_out)

    def plotted(self) -> dict[str, list[Entry]]:
        """The trained runs with a curve, each once. An unfinished one counts for the steps that it made."""
        begun = {n: (e.group, e.source) for n, e in enumerate(self.entries) if len(e.curve.steps)}
        names = {self.entries[n].name for n in begun.keys() - find_repeats(begun).keys()}
        return self._trained(lambda entry: entry.name in names)

    def _trained(self, wanted: Callable[[Entry], bool]) -> dict[str, list[Entry]]:
        return {
            group: kept
            for group, entries in self.groups().items()
            if (kept := [entry for entry in entries if entry.run.method not in DERIVED and wanted(entry)])
        }


def compile_dossier(runs: Sequence[Run], labels: Labels | None = None) -> Dossier:
    curves: dict[Run, Curve] = {}

    def read(run: Run) -> None:
        read_critics_and_lesson(run)
        curves[run] = _curve(run)
        if run.method in neat.METHODS:
            neat.read_views(run)

    results = read_results(runs, labels, read)
    check_count(each.group for each in results.readable)
    check_labels(results)
    entries = [Entry(*each, settings_of(each.run), curves[each.run]) for each in results.readable]
    try:
        analysis = analyze_results(results)
    except Mistake as error:
        lessons = lessons_among(results)
        notes = [*results.notes, *(note for lesson in lessons for note in lesson.notes)]
        return Dossier(entries, None, lessons, [*notes, f"No critics are compared, because {error}."])
    return Dossier(entries, analysis, analysis.lessons, analysis.notes)


def _curve(run: Run) -> Curve:
    unit = run.config.unit
    rows = [row for row in run.metrics if row.get("best") is not None]
    return Curve(
        unit, np.array([row[unit] for row in rows], np.int64), np.array([row["best"] for row in rows], float)
    )
