"""An analysis as tables of plain text, for reports and for the terminal."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from evoq.analysis.analysis import PUBLISHED, Analysis
from evoq.analysis.measures import MEASURES
from evoq.analysis.similarity import Pairs
from evoq.analysis.statistics import Estimate
from evoq.analysis.teaching import Difference, Period, TeachingResult
from evoq.analysis.transfer import Transfer, TransferRow, learned_values
from evoq.config.words import score
from evoq.reports import published
from evoq.reports.document import Table

NONE = "-"
CLUSTERS = "Critics in each cluster"


def number(value: float | None, places: int = 2) -> str:
    """A correlation, share or probability. Whatever has units is written by `score`."""
    return NONE if value is None else f"{value:z.{places}f}"


def spread(found: Estimate | Pairs, write: Callable[[float | None], str] = number) -> str:
    """A lone value has no ±."""
    count = found.n if isinstance(found, Estimate) else found.pairs
    return write(found.mean) + (f" ± {write(found.std)}" if count > 1 else "")


def span(low: float | None, high: float | None, write: Callable[[float | None], str] = number) -> str:
    return NONE if low is None else f"{write(low)} to {write(high)}"


def p_text(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p, 3)


def sizes(analysis: Analysis) -> str:
    return ", ".join(f"{group} ({len(numbers)})" for group, numbers in analysis.members.items())


def _pair(a: str, b: str) -> str:
    return f"within {a}" if a == b else f"{a} with {b}"


def all_tables(analysis: Analysis) -> list[Table]:
    """What `evoq analyze` and the console show. A table with no rows is not to be shown."""
    table_1 = [table for taught in analysis.teaching for table in teaching_summary(taught)]
    return [*table_1, *similarity_tables(analysis, PUBLISHED), truth(analysis), ranges(analysis)]


def similarity_tables(analysis: Analysis, tested: Iterable[str]) -> list[Table]:
    """`tested` names the measures whose permutation tests are included."""
    published_measures = [correlations(analysis, name) for name in PUBLISHED]
    return [*published_measures, contrasts(analysis, tested), clusters(analysis), other_measures(analysis)]


def correlations(analysis: Analysis, measure: str) -> Table:
    """Table 2 or 3. A published value with no counterpart here gets a row of its own."""
    found = analysis.measures[measure]
    paper = published.CORRELATIONS[measure] if published.any_on_papers_pendulum(analysis.critics) else {}
    methods = {
        group: published.counterpart([analysis.critics[n] for n in numbers])
        for group, numbers in analysis.members.items()
    }
    rows, unmatched = [], dict(paper)
    for pairs in [*found.groups, *found.controls]:
        a, b = sorted(methods.get(group, "") for group in (pairs.a, pairs.b))
        if a == b and pairs.a != pairs.b:  # The paper has one group of each method.
            a = b = ""
        unmatched.pop((a, b), None)
        cells = str(pairs.pairs), spread(pairs), span(pairs.low, pairs.high), paper.get((a, b), NONE)
        rows.append([_pair(pairs.a, pairs.b), *cells])
    for (a, b), value in unmatched.items():
        rows.append([f"the paper: {_pair(published.METHODS[a], published.METHODS[b])}", *[NONE] * 3, value])
    title = f"Table {2 + PUBLISHED.index(measure)}. Pearson's r of {MEASURES[measure]}"
    return Table(title, ["critics", "pairs", "mean ± SD", "95% interval", "published"], rows)


def other_measures(analysis: Analysis) -> Table:
    rows = [
        [MEASURES[name], _pair(pairs.a, pairs.b), spread(pairs), span(pairs.low, pairs.high)]
        for name, found in analysis.measures.items()
        for pairs in [*found.groups, found.controls[-1]]
        if name not in PUBLISHED and pairs.pairs
    ]
    return Table("Other measures of similarity", ["measure", "critics", "mean ± SD", "95% interval"], rows, 2)


def contrasts(analysis: Analysis, measures: Iterable[str]) -> Table:
    rows = [
        [MEASURES[name], a, b, number(separation), p_text(separation_p), number(difference), p_text(p)]
        for name in measures
        for a, b, separation, separation_p, difference, p in analysis.measures[name].tests
        if separation is not None
    ]
    header = ["measure", "A", "B", "within minus across", "p", "within A minus within B", "p"]
    return Table("Permutation tests, relabelling critics", header, rows, 3)


def clusters(analysis: Analysis) -> Table:
    rows = []
    for name in PUBLISHED:
        found = analysis.measures[name].clusters
        labels = found.labels if found and found.linkage else []
        for label in sorted({label for label in labels if label}):
            counts = (sum(labels[n] == label for n in numbers) for numbers in analysis.members.values())
            rows.append([MEASURES[name], str(label), *map(str, counts)])
    return Table(CLUSTERS, ["measure", "cluster", *analysis.members], rows, 2)


def ranges(analysis: Analysis) -> Table:
    rows, magnitudes = [], analysis.estimates("signal_magnitude")
    for group, numbers in analysis.members.items():
        if numbers:
            own = [analysis.metrics[n] for n in numbers]
            ends = (np.array([(m[f"{q}_min"], m[f"{q}_max"]) for m in own], float) for q in PUBLISHED)
            spans = (span(each.min(), each.max(), score) for each in ends)
            rows.append([group, *spans, score(magnitudes[group].mean)])
    paper = published.RANGES if published.any_on_papers_pendulum(analysis.critics) else {}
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
        [spread(found, write) for found in analysis.estimates(name).values()]
        for name, (_, write) in columns.items()
        if analysis.on_pendulum
    ]
    rows = list(zip([*analysis.members, analysis.control], *cells, strict=True)) if cells else []
    header = ["critics", *(heading for heading, _ in columns.values())]
    return Table("Distance from the true Q and from the Bellman equation, mean ± SD", header, rows)


def teaching_summary(taught: TeachingResult) -> list[Table]:
    """What a terminal shows. With several tasks, Table 1 is long, and is left to reports and JSON."""
    table_1 = teaching(taught) if len(taught.tasks) == 1 else []
    return [*table_1, *(transfer_tables(taught.name, taught.transfer) if taught.transfer else [])]


def transfer_tables(name: str, transfer: Transfer) -> list[Table]:
    """The matrix of means, and then each cell with its interval, in the order of any varied parameter."""

    def about(row: TransferRow) -> list[str]:
        return [row.group, row.learned, row.actor, str(row.episodes)]

    def mean(row: TransferRow, task: str) -> str:
        text = score(row.returns[task].mean)
        return f"({text})" if task in row.own else text

    parameter, values = transfer.parameter, transfer.values
    means = [[*about(row), *(mean(row, task) for task in transfer.tasks)] for row in transfer.rows]
    cells = [
        [
            *(row.group, row.actor, str(row.episodes), task),
            *([f"{values[task]:g}" if task in values else NONE] if parameter else []),
            *(str(found.n), spread(found, score), span(found.low, found.high, score)),
            "learned" if task in row.own or _is_learned(values.get(task), row.learned_value) else "",
        ]
        for row in transfer.rows
        for task in dict.fromkeys([*values, *transfer.tasks])
        for found in [row.returns[task]]
    ]
    header = ["critics", "actor", "episodes", "task", *filter(None, [parameter]), "n", "mean ± SD"]
    return [
        Table(
            f"Transfer in {name}: fresh actors' mean return on each task, in brackets on the one learned",
            ["critics", "learned", "actor", "episodes", *transfer.tasks],
            means,
            3,
        ),
        Table(
            f"Return against {parameter or 'the task'} in {name}, over critics",
            [*header, "95% interval", ""],
            cells,
            4,
        ),
    ]


def _is_learned(value: float | None, learned: object) -> bool:
    """Whether the value is one that a family took."""
    values = learned_values(learned)
    return value is not None and (
        values[0] <= value <= values[1] if isinstance(learned, dict) else value in values
    )


def teaching(taught: TeachingResult) -> list[Table]:
    """Table 1, then its tests. The paper's rows join it if its actors learn as the paper's did.

    Otherwise they follow as a table of their own. The paper has no values for a transfer.
    """
    periods, alike = taught.periods(), published.teaches_as_published(taught.settings)
    is_papers = published.any_on_papers_pendulum(taught.critics) and not taught.transfer
    table_1: dict[Any, tuple[str, str]] = published.TEACHING if is_papers else {}
    paper, apart = (table_1, {}) if alike else ({}, table_1)
    methods = list(published.METHODS.values()) if paper else []
    columns = ["task", "actor", "episodes"][0 if len(taught.tasks) > 1 else 1 :]
    cases = {tuple(getattr(period, column) for column in columns): period for period in periods}
    measured = {case: _starred(period, taught.members) for case, period in cases.items()}
    rows = [
        [
            *map(str, case),
            *measured.get(case, [NONE] * len(taught.members)),
            *paper.get(case, [NONE] * len(methods)),
        ]
        for case in {**measured, **paper}
    ]
    header = [
        *columns,
        *(f"{group} (n = {len(numbers)})" for group, numbers in taught.members.items()),
        *(f"published {method}" for method in methods),
    ]
    tests = [(list(map(str, case)), period.tests) for case, period in cases.items()]
    title = f"Table 1. Fresh actors' return in {taught.name}, mean ± SD over critics"
    return [
        Table(title, header, rows, len(columns) - 1),
        differences("Tests on critics' means", columns, tests),
        Table(
            "The paper's results, whose actors learned with other settings (the paper preset's)",
            ["actor", "episodes", *(f"published {method}" for method in published.METHODS.values())],
            [[actor, str(episodes), *row] for (actor, episodes), row in apart.items()],
        ),
    ]


def _starred(period: Period, groups: Iterable[str]) -> list[str]:
    """As in the paper, a star marks a group that differs from another at p < 0.05 by Welch's test."""
    significant = [test for test in period.tests if test.welch_p is not None and test.welch_p < 0.05]
    stars = {group: " *" for test in significant for group in (test.a, test.b)}
    return [spread(period.groups.get(group, Estimate(0)), score) + stars.get(group, "") for group in groups]


def differences(
    title: str, columns: Sequence[str], cases: Iterable[tuple[Sequence[str], list[Difference]]]
) -> Table:
    """Each case has its results for `columns`, and its tests."""
    rows = [
        [*case, test.a, test.b, p_text(test.welch_p), p_text(test.permutation_p)]
        for case, tests in cases
        for test in tests
        if test.permutation_p is not None
    ]
    return Table(title, [*columns, "A", "B", "Welch's p", "permutation p"], rows, len(columns) + 2)
