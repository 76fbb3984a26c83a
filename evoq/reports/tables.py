"""An analysis as tables of plain text, for reports and for the terminal."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from evoq.analysis.analysis import PUBLISHED, Analysis
from evoq.analysis.likeness import Pairs
from evoq.analysis.space import is_pendulum
from evoq.analysis.statistics import Estimate
from evoq.analysis.survey import MEASURES
from evoq.analysis.teaching import Difference, Lesson, Period
from evoq.config.words import score
from evoq.reports import published
from evoq.reports.document import Table

NONE = "-"


def number(value: float | None, places: int = 2) -> str:
    """A correlation, share or probability. Whatever has units is written by `score`."""
    return NONE if value is None else f"{value:z.{places}f}"


def spread(found: Estimate | Pairs, write: Callable[[float | None], str] = number) -> str:
    """A lone value has no ±."""
    count = found.n if isinstance(found, Estimate) else found.pairs
    return write(found.mean) + (f" ± {write(found.std)}" if count > 1 else "")


def span(low: float | None, high: float | None, write: Callable[[float | None], str] = number) -> str:
    return NONE if low is None else f"{write(low)} to {write(high)}"


def chance(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p, 3)


def sizes(analysis: Analysis) -> str:
    return ", ".join(f"{group} ({len(numbers)})" for group, numbers in analysis.members.items())


def _pair(a: str, b: str) -> str:
    return f"within {a}" if a == b else f"{a} with {b}"


def _counterparts(analysis: Analysis) -> dict[str, str]:
    members = analysis.members.items()
    return {
        group: published.counterpart([analysis.critics[n] for n in numbers]) for group, numbers in members
    }


def correlations(analysis: Analysis, measure: str) -> Table:
    """Table 2 or 3. A published figure with no counterpart here gets a row of its own."""
    found, methods, paper = (
        analysis.measures[measure],
        _counterparts(analysis),
        published.CORRELATIONS[measure] if analysis.on_pendulum else {},
    )
    rows, unmatched = [], dict(paper)
    for pairs in [*found.groups, *found.controls]:
        a, b = sorted(methods.get(group, "") for group in (pairs.a, pairs.b))
        if a == b and pairs.a != pairs.b:  # the paper has one group of each method
            a = b = ""
        unmatched.pop((a, b), None)
        figures = str(pairs.pairs), spread(pairs), span(pairs.low, pairs.high), paper.get((a, b), NONE)
        rows.append([_pair(pairs.a, pairs.b), *figures])
    for (a, b), figure in unmatched.items():
        rows.append([f"the paper: {_pair(published.METHODS[a], published.METHODS[b])}", *[NONE] * 3, figure])
    title = f"Table {2 + PUBLISHED.index(measure)}. Pearson's r of {MEASURES[measure]}"
    return Table(title, ["critics", "pairs", "mean ± SD", "95% interval", "published"], rows)


def other_measures(analysis: Analysis) -> Table:
    rows = [
        [MEASURES[name], _pair(pairs.a, pairs.b), spread(pairs), span(pairs.low, pairs.high)]
        for name, found in analysis.measures.items()
        for pairs in [*found.groups, found.controls[-1]]
        if name not in PUBLISHED and pairs.pairs
    ]
    return Table("Other measures of likeness", ["measure", "critics", "mean ± SD", "95% interval"], rows, 2)


def contrasts(analysis: Analysis, measures: Iterable[str] = MEASURES) -> Table:
    rows = [
        [
            MEASURES[name],
            test.a,
            test.b,
            *(number(test.separation), chance(test.separation_p)),
            *(number(test.difference), chance(test.difference_p)),
        ]
        for name in measures
        for test in analysis.measures[name].tests
        if test.separation is not None
    ]
    header = ["measure", "A", "B", "within less across", "p", "within A less within B", "p"]
    return Table("Permutation tests, relabelling critics", header, rows, 3)


def clusters(analysis: Analysis) -> Table:
    rows = []
    for name in PUBLISHED:
        found = analysis.measures[name].clusters
        labels = found.labels if found and found.linkage else []
        for label in sorted({label for label in labels if label}):
            counts = (sum(labels[n] == label for n in numbers) for numbers in analysis.members.values())
            rows.append([MEASURES[name], str(label), *map(str, counts)])
    return Table("Critics in each cluster", ["measure", "cluster", *analysis.members], rows, 2)


def ranges(analysis: Analysis) -> Table:
    rows, magnitudes = [], analysis.figure("signal_magnitude")
    for group, numbers in analysis.members.items():
        if not (portraits := [analysis.portraits[n] for n in numbers]):
            continue
        ends = [
            np.array([[portrait[f"{name}_min"], portrait[f"{name}_max"]] for portrait in portraits], float)
            for name in PUBLISHED
        ]
        rows.append(
            [group, *(span(each.min(), each.max(), score) for each in ends), score(magnitudes[group].mean)]
        )
    paper = published.RANGES if analysis.on_pendulum else {}
    rows += [[f"the paper: {published.METHODS[method]}", *row] for method, row in paper.items()]
    return Table("Ranges over the map", ["critics", "Q", "training signal", "signal's mean magnitude"], rows)


def truth(analysis: Analysis) -> Table:
    columns: dict[str, tuple[str, Callable[[float | None], str]]] = {
        "true_q_r": ("r with true Q", number),
        "true_q_rmse": ("RMS error", score),
        "true_sign": ("right sign", number),
        "regret": ("regret", score),
        "bellman_residual": ("Bellman residual", score),
        "implied_reward_r": ("implied reward r", number),
    }
    cells = [
        [spread(found, write) for found in analysis.figure(name).values()]
        for name, (_, write) in columns.items()
        if analysis.on_pendulum
    ]
    rows = list(zip(analysis.group_portraits(), *cells, strict=True)) if cells else []
    header = ["critics", *(heading for heading, _ in columns.values())]
    return Table("Distance from the true Q and from the Bellman equation, mean ± SD", header, rows)


def teaching(lesson: Lesson) -> list[Table]:
    """Table 1, then its tests. The paper's rows join it if its actors learn as the paper's did.

    Otherwise they follow as a table of their own.
    """
    periods, alike = lesson.periods(), published.teaches_as_published(lesson.settings)
    known = published.TEACHING if is_pendulum(lesson.critics[0].task) else {}
    paper, apart = (known, {}) if alike else ({}, known)
    methods = list(published.METHODS.values()) if paper else []
    measured = {(period.actor, period.episodes): _starred(period) for period in periods}
    rows = [
        [
            actor,
            str(episodes),
            *measured.get((actor, episodes), [NONE] * len(lesson.members)),
            *paper.get((actor, episodes), [NONE] * len(methods)),
        ]
        for actor, episodes in {**measured, **paper}
    ]
    header = [
        *("actor", "episodes"),
        *(f"{group} (n = {len(numbers)})" for group, numbers in lesson.members.items()),
        *(f"published {method}" for method in methods),
    ]
    tests = [((period.actor, str(period.episodes)), period.tests) for period in periods]
    return [
        Table(f"Table 1. Fresh actors' return in {lesson.name}, mean ± SD over critics", header, rows),
        differences("Tests on critics' means", ("actor", "episodes"), tests),
        Table(
            "The paper's results, whose actors learned with other settings (the paper preset's)",
            ["actor", "episodes", *(f"published {method}" for method in published.METHODS.values())],
            [[actor, str(episodes), *row] for (actor, episodes), row in apart.items()],
        ),
    ]


def _starred(period: Period) -> list[str]:
    """As in the paper, a star marks a group that differs from another at p < 0.05 by Welch's test."""
    differing = [
        (test.a, test.b) for test in period.tests if test.welch_p is not None and test.welch_p < 0.05
    ]
    return [
        spread(found, score) + " *" * any(group in pair for pair in differing)
        for group, found in period.groups.items()
    ]


def differences(
    title: str, columns: Sequence[str], cases: Iterable[tuple[Sequence[str], list[Difference]]]
) -> Table:
    """Each case has its entries for `columns`, and its tests."""
    rows = [
        [*case, test.a, test.b, chance(test.welch_p), chance(test.permutation_p)]
        for case, tests in cases
        for test in tests
        if test.permutation_p is not None
    ]
    return Table(title, [*columns, "A", "B", "Welch's p", "permutation p"], rows, len(columns) + 2)
