"""Reads, once, everything that a report's sections need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evoq.analysis import neat
from evoq.analysis.analysis import Analysis, analyze_results
from evoq.analysis.critics import check_labels
from evoq.analysis.groups import Labels, check_count, members_of
from evoq.analysis.results import Result, find_repeats, read_results
from evoq.analysis.teaching import TeachingResult, read_critics_and_teaching, teaching_among
from evoq.arrays import Doubles, Integers
from evoq.config.catalogue import DERIVED
from evoq.errors import Mistake
from evoq.store.run import Run


class Curve(NamedTuple):
    """The best member's fitness at each generation or episode where it was measured."""

    steps: Integers
    best: Doubles


@dataclass(frozen=True, eq=False)
class ReportData:
    """`curves` are by the result's name. If there is no `analysis`, the `notes` say why."""

    results: list[Result]
    curves: dict[str, Curve]
    analysis: Analysis | None
    teaching: list[TeachingResult]
    notes: list[str]

    def groups(self) -> dict[str, list[Result]]:
        """Every run that can be read, by group."""
        members = members_of([result.group for result in self.results])
        return {group: [self.results[n] for n in numbers] for group, numbers in members.items()}

    def scored(self) -> dict[str, list[Result]]:
        """The trained runs that count in scores and tests, by group."""
        return self._trained(lambda result: not result.left_out)

    def plotted(self) -> dict[str, list[Result]]:
        """The trained runs with a curve, each once. An unfinished one counts for the steps that it made."""
        begun = {n: (e.group, e.source) for n, e in enumerate(self.results) if len(self.curves[e.name].steps)}
        names = {self.results[n].name for n in begun.keys() - find_repeats(begun).keys()}
        return self._trained(lambda result: result.name in names)

    def _trained(self, wanted: Callable[[Result], bool]) -> dict[str, list[Result]]:
        return {
            group: kept
            for group, results in self.groups().items()
            if (kept := [result for result in results if result.run.method not in DERIVED and wanted(result)])
        }


def read_report_data(runs: Sequence[Run], labels: Labels | None = None) -> ReportData:
    curves: dict[Run, Curve] = {}

    def read(run: Run) -> None:
        read_critics_and_teaching(run)
        curves[run] = _curve(run)
        if run.method in neat.METHODS:
            neat.read_views(run)

    results = read_results(runs, labels, read)
    check_count(each.group for each in results.readable)
    check_labels(results)
    by_name = {each.name: curves[each.run] for each in results.readable}
    try:
        analysis = analyze_results(results)
    except Mistake as error:
        teaching = teaching_among(results)
        notes = [*results.notes, *(note for taught in teaching for note in taught.notes)]
        notes.append(f"No critics are compared, because {error}.")
        return ReportData(results.readable, by_name, None, teaching, notes)
    return ReportData(results.readable, by_name, analysis, analysis.teaching, analysis.notes)


def _curve(run: Run) -> Curve:
    rows, unit = [row for row in run.metrics if row.get("best") is not None], run.config.unit
    return Curve(np.array([row[unit] for row in rows], int), np.array([row["best"] for row in rows], float))
