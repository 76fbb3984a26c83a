"""The sections of a report. Each yields blocks, or nothing if the runs give it nothing to say."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from evoq.analysis.analysis import CONTROLS, PUBLISHED, Analysis
from evoq.analysis.critics import USUAL_DISCOUNT, Critic
from evoq.analysis.dimensions import MAY_NOT_EXIST, dimensions_of
from evoq.analysis.groups import settings_of
from evoq.analysis.maps import describe_held, on_common_axes
from evoq.analysis.measures import MEASURES
from evoq.analysis.optimal import TrueCritic
from evoq.analysis.results import Result
from evoq.analysis.space import space_of
from evoq.analysis.statistics import RELABELLINGS, estimate, known
from evoq.analysis.tasks import equivalent_name
from evoq.analysis.teaching import TeachingResult, differences
from evoq.config.words import as_typed, duration, score
from evoq.reports import figures, neat, published, tables, transfer
from evoq.reports.data import ReportData
from evoq.reports.document import Block, Bullets, Data, Figure, Heading, Table

Section = Callable[[ReportData], Iterator[Block]]

MOST_PICTURED = 6
"""Groups whose maps are drawn."""
MOST_HELD = 30
"""Observations whose held values are written out."""
AS_EVOLVED = (
    "A DDPG or TD3 critic goes on learning, as it did there. A critic with no such settings, such as an "
    "import, stays fixed and takes the teaching run's."
)


def overview(data: ReportData) -> Iterator[Block]:
    groups = data.groups()
    counts = ", ".join(f"{group} ({len(results)})" for group, results in groups.items())
    compared = f" Critics compared: {tables.sizes(data.analysis)}." if data.analysis else ""
    yield f"Runs, by group: {counts}.{compared}"
    yield (
        "The unit of every statistic is the run, or an imported row, and each counts once. SDs have ddof 0. "
        "Intervals are Student's t on the jackknife over runs. Permutation tests are exact up to "
        f"{RELABELLINGS:,} relabellings, and sampled beyond. No p is corrected for multiple tests. A dash "
        "marks what is undefined or unmeasured."
    )
    if data.analysis or data.teaching:
        others = [group for group, results in data.scored().items() if _departs(results)]
        caution = f" These groups differ from the paper's settings: {', '.join(others)}." if others else ""
        yield f"Published results, and numbered tables and figures, follow {published.CITATION}.{caution}"
    if data.notes:
        yield Bullets(data.notes)


def scores(data: ReportData) -> Iterator[Block]:
    if not (groups := data.scored()):
        return
    held_out = {
        group: known([_score(result, "held_out") for result in each]) for group, each in groups.items()
    }
    tasks = {group: results[0].run.config.task for group, results in groups.items()}
    rows = []
    for group, values in held_out.items():
        found, fitness = estimate(values), estimate([_score(result, "fitness") for result in groups[group]])
        middle = [score(float(measure(values)) if found.n else None) for measure in (np.median, np.max)]
        sample = tables.spread(found, score), tables.span(found.low, found.high, score)
        rows.append([group, tasks[group], str(found.n), *sample, *middle, tables.spread(fitness, score)])
    yield Heading("Scores")
    yield "Fitness is from the initial states that selected a champion, and the held-out score from others."
    header = ["group", "task", "n", "held out, mean ± SD", "95% interval", "median", "best", "fitness"]
    yield Table("Champions", header, rows, 2)
    cases = [
        ((task,), differences({g: held_out[g] for g in groups if equivalent_name(tasks[g]) == task}))
        for task in dict.fromkeys(map(equivalent_name, tasks.values()))
    ]
    yield tables.differences("Tests on held-out scores", ["task"], cases)
    costs = [[group, *_cost(results)] for group, results in groups.items()]
    yield Table("Mean cost of a run", ["group", "updates", "time"], costs)


def learning(data: ReportData) -> Iterator[Block]:
    if not (groups := data.plotted()):
        return
    yield Heading("Learning")
    caption = "Figure 2. The best member's fitness: each run, and their mean with its 95% interval."
    yield Figure("learning", caption, partial(figures.learning_curves, data, _colours(data)))
    rows = [
        {"run": result.name, "group": group, "unit": result.run.config.unit, "step": step, "best": best}
        for group, results in groups.items()
        for result in results
        for step, best in zip(*(column.tolist() for column in data.curves[result.name]), strict=True)
    ]
    yield Data("learning", "every measurement of those runs.", rows)


def teaching(data: ReportData) -> Iterator[Block]:
    if data.analysis or data.teaching:
        yield Heading("Teaching fresh actors")
    if data.analysis and not data.teaching:
        yield "Not measured. For Table 1 and Figure 3, add a run of “evoq teach” to the report."
    for n, taught in enumerate(data.teaching, 1):
        if not taught.curves:
            yield f"{taught.name} has assessed no actor yet."
            continue
        broken = f" {taught.broken} actors broke down, and are left out of the means."
        how = f"of each kind, at a learning rate of {taught.settings['actor_rate']:g}."
        if taught.settings["as_evolved"]:
            how = f"with the actor and the lifetime settings of its own run. {AS_EVOLVED}"
        yield (
            f"In {taught.name}, each critic taught {taught.settings['pupils']} fresh actors {how} "
            f"A star marks p < 0.05 in Welch's test.{broken if taught.broken else ''}"
        )
        suffix = f"-{n}" if n > 1 else ""
        yield from _transfer(taught, suffix, _colours(data))
        yield from tables.teaching(taught)
        caption = "Figure 3. Fresh actors' return: the mean over critics, and its 95% interval."
        if len(taught.curves) > figures.MOST_PANELS:
            caption += f" Only the first {figures.MOST_PANELS} of {len(taught.curves)} panels are drawn."
        yield Figure(f"teaching{suffix}", caption, partial(figures.teaching_curves, taught, _colours(data)))
        yield Data(f"teaching{suffix}", "each actor at each assessment.", _pupils(taught))


def _transfer(taught: TeachingResult, suffix: str, colours: figures.Colours) -> Iterator[Block]:
    if not ((found := taught.transfer) and found.rows):
        return
    matrix, cells = tables.transfer_tables(taught.name, found)
    yield matrix
    caption = (
        "The transfer matrix: the mean over critics, and its 95% interval. "
        "A frame marks the task that they learned."
    )
    yield Figure(f"transfer{suffix}", caption, partial(transfer.matrix, found))
    yield cells
    if found.parameter:
        caption = (
            f"Return against {found.parameter}: the mean over critics, and its 95% interval. "
            "A dashed line marks the value that they learned."
        )
        draw = partial(transfer.curves, found, colours, taught.settings["as_evolved"])
        yield Figure(f"transfer-curve{suffix}", caption, draw)
    yield Data(f"transfer{suffix}", "each cell of the transfer matrix.", found.cells())


def maps(data: ReportData) -> Iterator[Block]:
    if not (analysis := data.analysis):
        return
    members = [numbers for numbers in analysis.members.values() if numbers]
    if not (typical := on_common_axes([_typical(analysis, numbers) for numbers in members[:MOST_PICTURED]])):
        return
    discount = next((c.discount for c in typical if c.discount != USUAL_DISCOUNT), USUAL_DISCOUNT)
    dimensions = dimensions_of(typical[0].task, typical[0].visited)
    state = describe_held(dict(zip(dimensions.states, dimensions.usual, strict=False)), most=MOST_HELD)
    shown, about = typical, f" What a map neither spans nor names is held at one visited state: {state}."
    if analysis.on_pendulum:
        pendulums = {space_of(critic.task): critic for critic in typical}.values()
        shown = [*typical, *(TrueCritic.beside(replace(each, discount=discount)) for each in pendulums)]
        about = " The true Q is from value iteration. θ = 0 is upright, and the torque is twice the action a."
    if len(dimensions.actions) > 1:
        about += " Maps are along the first action, with each other one at the middle of its range."
    if not dimensions.exist:
        about += f" {MAY_NOT_EXIST}"
    yield Heading("Maps")
    if len(members) > MOST_PICTURED:
        about += f" Only the first {MOST_PICTURED} groups are shown."
    yield f"Each group is shown by the critic whose training signal is most typical of it.{about}"
    for kind, caption in {
        "q": "Figure 4, Q-maps. Each row has its own scale.",
        "signal": "Figure 4, training signals, dQ/da. Red asks for a greater action, and blue for a lesser.",
        "advantage": "Advantages: Q minus its mean over actions. No other part of Q affects an actor.",
    }.items():
        yield Figure(f"maps-{kind}", caption, partial(figures.slices, shown, kind))
    caption = "Greedy actions: the best action in each state."
    if len(dimensions.states) > 1:
        yield Figure("maps-greedy", caption, partial(figures.greedy_actions, shown))
    yield tables.ranges(analysis)


def similarity(data: ReportData) -> Iterator[Block]:
    if not (analysis := data.analysis):
        return
    yield Heading("How alike the critics are")
    cover = (
        "9 ω × 200 θ × 40 actions" if analysis.on_pendulum else "visited states, by 40 values of each action"
    )
    yield (
        f"Maps cover {cover}. Values are over distinct pairs of critics. As a control, “{analysis.control}” "
        f"stands for {CONTROLS} untrained critics. Sign agreement is the share of points where two training "
        "signals push the same way, so 0.5 is chance. Visited states are pooled from all the runs. Other "
        "measures are correlations."
    )
    yield from tables.similarity_tables(analysis, MEASURES)
    if any((found := analysis.measures[name].clusters) and found.linkage for name in PUBLISHED):
        caption = "Figure 5. Correlations, clustered by average linkage on the distances between their rows."
        yield Figure("correlations", caption, partial(figures.clustered_matrices, analysis, _colours(data)))
    yield Data("pairs", "each pair of critics, by every measure.", _pairs(analysis))
    rows = [
        {"measure": name, **pairs._asdict()}
        for name, found in analysis.measures.items()
        for pairs in [*found.groups, *found.controls]
    ]
    yield Data("groups", "each pair of groups, by every measure.", rows)


def truth(data: ReportData) -> Iterator[Block]:
    if not (analysis := data.analysis) or not analysis.on_pendulum:
        return
    yield Heading("How near the truth they are")
    yield (
        "A critic is held to its own pendulum, and to the discount that it was trained with, or else to "
        f"{USUAL_DISCOUNT}. Right sign is the share of the map where its training signal pushes as the true "
        "one does, and regret is what its greedy action loses in true Q. Q(s, a) - γ max Q(s′, ·) is the "
        "reward that it implies. "
        "Over the states that it visited, the Bellman residual is that reward's RMS error, and r is its "
        "correlation with the real one."
    )
    yield tables.truth(analysis)
    yield Data("critics", "each critic's own metrics.", analysis["critics"])


def settings(data: ReportData) -> Iterator[Block]:
    groups = {
        group: [{"method": result.run.method} | settings_of(result.run) for result in results]
        for group, results in data.groups().items()
    }
    names = dict.fromkeys(name for runs in groups.values() for run in runs for name in run)
    rows = [[name, *(_variety(run.get(name) for run in runs) for runs in groups.values())] for name in names]
    yield Heading("Settings")
    yield Table("Settings of each group", ["setting", *groups], rows)


def provenance(data: ReportData) -> Iterator[Block]:
    records = [_record(result) for result in data.results]
    rows = [
        [
            *(str(record[key] or tables.NONE) for key in ("run", "group", "status", "backend")),
            *(str(record["seed"]), f"{record['done']}/{record['total']}"),
            *(score(record["held_out"]), score(record["fitness"]), duration(record["seconds"])),
            record["left_out"] or tables.NONE,
        ]
        for record in records
    ]
    yield Heading("Runs and versions")
    header = ["run", "group", "status", "back end", "seed", "done", "held out", "fitness", "time", "left out"]
    yield Table("Runs", header, rows, 4)
    yield Data("runs", "each run's scores and settings.", records)
    used = Counter(
        pair for result in data.results for pair in result.run.manifest.get("versions", {}).items()
    )
    rows = [[package, str(number), str(count)] for (package, number), count in sorted(used.items())]
    yield Table("Versions that made the runs", ["package", "version", "runs"], rows, 2)


SECTIONS: tuple[Section, ...] = (
    overview,
    scores,
    learning,
    neat.section,
    teaching,
    maps,
    similarity,
    truth,
    settings,
    provenance,
)


def _colours(data: ReportData) -> dict[str, str]:
    """One colour for a group in every figure."""
    taught = [group for taught in data.teaching for group in taught.members]
    analysed = data.analysis.members if data.analysis else {}
    return figures.colours_for([*data.plotted(), *analysed, *taught])


def _departs(results: list[Result]) -> bool:
    ours = (result.run for result in results if result.run.method in published.METHODS)
    return not all(published.follows_paper(run.config) for run in ours)


def _score(result: Result, name: str) -> Any:
    return result.summary["champion"][name]


def _cost(results: list[Result]) -> list[str]:
    """Mean updates and time."""
    updates, seconds = np.mean(
        [(e.summary["updates"], e.summary["seconds"]["train"]) for e in results], axis=0
    )
    return [f"{updates:,.0f}", duration(seconds)]


def _typical(analysis: Analysis, numbers: list[int]) -> Critic:
    alike = analysis.signal.matrix[np.ix_(numbers, numbers)].filled(-1).sum(axis=1)
    return analysis.critics[numbers[int(alike.argmax())]]


def _variety(values: Iterator[Any]) -> str:
    return " / ".join(dict.fromkeys(as_typed(value) for value in values if value is not None)) or tables.NONE


def _record(result: Result) -> dict[str, Any]:
    """A setting that shares a result's name, as `fitness` does, ends in _setting."""
    summary = result.summary
    results = {
        "run": result.name,
        **{key: summary[key] for key in ("id", "method", "status", "backend", "device", "updates")},
        **{key: summary["progress"][key] for key in ("done", "total")},
        **{key: _score(result, key) for key in ("held_out", "fitness")},
        "seconds": summary["seconds"]["train"],
        "seed": summary["config"].get("seed"),
    }
    last = {"group": result.group, "left_out": result.left_out}
    settings = {
        f"{name}_setting" if name in results else name: as_typed(value) if isinstance(value, tuple) else value
        for name, value in settings_of(result.run).items()
    }
    return results | settings | last


def _pairs(analysis: Analysis) -> list[dict[str, Any]]:
    matrices = {name: found.matrix.tolist() for name, found in analysis.measures.items()}
    return [
        {"a": a.name, "b": b.name, "group_a": a.group, "group_b": b.group}
        | {name: matrix[i][j] for name, matrix in matrices.items()}
        for (i, a), (j, b) in combinations(enumerate(analysis.critics), 2)
        if not (a.left_out or b.left_out or analysis.duplicates[i, j])
    ]


def _pupils(taught: TeachingResult) -> list[dict[str, Any]]:
    return [
        {"critic": critic.name, "group": critic.group, "actor": curves.actor, "pupil": pupil}
        | {"episode": episode, "fitness": fitness, "task": curves.task, "learned": critic.task.name}
        for curves in taught.curves
        for episode, assessment, assessed in zip(
            curves.episodes, np.ma.masked_invalid(curves.fitness).tolist(), curves.assessed, strict=True
        )
        for critic, pupils, is_assessed in zip(taught.critics, assessment, assessed, strict=True)
        if is_assessed and not critic.left_out
        for pupil, fitness in enumerate(pupils)
    ]
