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
from evoq.analysis.maps import describe_held, on_common_axes
from evoq.analysis.optimal import TrueCritic
from evoq.analysis.space import dimensions_of
from evoq.analysis.statistics import RELABELLINGS, estimate, known
from evoq.analysis.teaching import Lesson, differences
from evoq.config.words import as_typed, duration, score
from evoq.reports import figures, neat, published, tables
from evoq.reports.document import Block, Bullets, Data, Figure, Heading, Table
from evoq.reports.dossier import Dossier, Entry

Section = Callable[[Dossier], Iterator[Block]]

MOST_PICTURED = 6
"""Groups whose maps are drawn."""
MOST_HELD = 30
"""Observations whose held values are written out."""


def overview(dossier: Dossier) -> Iterator[Block]:
    groups = dossier.groups()
    counts = ", ".join(f"{group} ({len(entries)})" for group, entries in groups.items())
    compared = f" Critics compared: {tables.sizes(dossier.analysis)}." if dossier.analysis else ""
    yield f"Runs, by group: {counts}.{compared}"
    yield (
        "The unit of every statistic is the run, or an imported row, and each counts once. SDs have ddof 0. "
        "Intervals are Student's t on the jackknife over runs. Permutation tests are exact up to "
        f"{RELABELLINGS:,} relabellings, and sampled beyond. No p is corrected for multiple tests. A dash "
        "marks what is undefined or unmeasured."
    )
    if dossier.analysis or dossier.lessons:
        others = [group for group, entries in dossier.scored().items() if _departs(entries)]
        caution = f" These groups differ from the paper's settings: {', '.join(others)}." * bool(others)
        yield f"Published results, and numbered tables and figures, follow {published.CITATION}.{caution}"
    if dossier.notes:
        yield Bullets(dossier.notes)


def scores(dossier: Dossier) -> Iterator[Block]:
    if not (groups := dossier.scored()):
        return
    held_out = {group: known([_score(entry, "held_out") for entry in each]) for group, each in groups.items()}
    tasks = {group: entries[0].settings["task"] for group, entries in groups.items()}
    rows = []
    for group, values in held_out.items():
        found, fitness = estimate(values), estimate([_score(entry, "fitness") for entry in groups[group]])
        middle = [score(float(measure(values)) if found.n else None) for measure in (np.median, np.max)]
        sample = tables.spread(found, score), tables.span(found.low, found.high, score)
        rows.append([group, tasks[group], str(found.n), *sample, *middle, tables.spread(fitness, score)])
    yield Heading("Scores")
    yield "Fitness is measured on the starts that selected a champion, and the held-out score on others."
    header = ["group", "task", "n", "held out, mean ± SD", "95% interval", "median", "best", "fitness"]
    yield Table("Champions", header, rows, 2)
    cases = [
        ((task,), differences({group: held_out[group] for group in groups if tasks[group] == task}))
        for task in dict.fromkeys(tasks.values())
    ]
    yield tables.differences("Tests on held-out scores", ["task"], cases)
    costs = [[group, *_cost(entries)] for group, entries in groups.items()]
    yield Table("Mean cost of a run", ["group", "updates", "time"], costs)


def learning(dossier: Dossier) -> Iterator[Block]:
    if not (groups := dossier.plotted()):
        return
    yield Heading("Learning")
    caption = "Figure 2. The best member's fitness: each run, and their mean with its 95% interval."
    yield Figure("learning", caption, partial(figures.learning_curves, groups, _colours(dossier)))
    rows = [
        {"run": entry.name, "group": group, "unit": entry.curve.unit, "step": step, "best": best}
        for group, entries in groups.items()
        for entry in entries
        for step, best in zip(entry.curve.steps.tolist(), entry.curve.best.tolist(), strict=True)
    ]
    yield Data("learning", "every measurement of those runs.", rows)


def teaching(dossier: Dossier) -> Iterator[Block]:
    if dossier.analysis or dossier.lessons:
        yield Heading("Teaching fresh actors")
    if dossier.analysis and not dossier.lessons:
        yield "Not measured. For Table 1 and Figure 3, add a run of “evoq teach” to the report."
    for n, lesson in enumerate(dossier.lessons, 1):
        if not lesson.courses:
            yield f"{lesson.name} has assessed no actor yet."
            continue
        yield (
            f"In {lesson.name}, each critic taught {lesson.courses[0].fitness.shape[2]} fresh actors of each "
            f"kind, at a learning rate of {lesson.settings['actor_rate']:g}. A star marks p < 0.05 in "
            "Welch's test."
            + f" {lesson.broken} actors broke down, and are left out of the means."
            * bool(lesson.broken)
        )
        yield from tables.teaching(lesson)
        stem = "teaching" + f"-{n}" * (n > 1)
        caption = "Figure 3. Fresh actors' return: the mean over critics, and its 95% interval."
        yield Figure(stem, caption, partial(figures.teaching_curves, lesson, _colours(dossier)))
        yield Data(stem, "each actor at each assessment.", _pupils(lesson))


def maps(dossier: Dossier) -> Iterator[Block]:
    if not (analysis := dossier.analysis):
        return
    members = [numbers for numbers in analysis.members.values() if numbers]
    if not (typical := on_common_axes([_typical(analysis, numbers) for numbers in members[:MOST_PICTURED]])):
        return
    discount = next((c.discount for c in typical if c.discount != USUAL_DISCOUNT), USUAL_DISCOUNT)
    dimensions = dimensions_of(typical[0].task, typical[0].visited)
    state = describe_held(dict(zip(dimensions.states, dimensions.usual, strict=False)), most=MOST_HELD)
    shown, about = typical, f" What a map neither spans nor names is held at one visited state: {state}."
    if analysis.on_pendulum:
        shown = [*typical, TrueCritic.beside(replace(typical[0], discount=discount))]
        about = " The true Q is from value iteration. θ = 0 is upright, and the torque is twice the action a."
    yield Heading("Maps")
    yield (
        "Each group is shown by the critic whose training signal is most like the rest of its group's."
        + about
        + f" Only the first {MOST_PICTURED} groups are shown." * (len(members) > MOST_PICTURED)
    )
    for kind, caption in [
        ("q", "Figure 4, Q-maps. Each row has its own scale."),
        (
            "signal",
            "Figure 4, training signals, dQ/da. Red asks for a greater action, and blue for a lesser.",
        ),
        ("advantage", "Advantages: Q less its mean over actions. An actor feels no other part of Q."),
    ]:
        yield Figure(f"maps-{kind}", caption, partial(figures.slices, shown, kind))
    caption = "Greedy actions: the best action in each state."
    if typical[0].task.observations > 1:
        yield Figure("maps-greedy", caption, partial(figures.greedy_actions, shown))
    yield tables.ranges(analysis)


def likeness(dossier: Dossier) -> Iterator[Block]:
    if not (analysis := dossier.analysis):
        return
    yield Heading("How alike the critics are")
    cover = (
        "9 ω × 200 θ × 40 actions" if analysis.on_pendulum else "visited states, by 40 values of each action"
    )
    yield (
        f"Maps cover {cover}. Figures are over distinct pairs of critics. As a control, "
        f"“{analysis.control}” stands for {CONTROLS} untrained critics."
    )
    yield from (tables.correlations(analysis, name) for name in PUBLISHED)
    if any((found := analysis.measures[name].clusters) and found.linkage for name in PUBLISHED):
        caption = "Figure 5. Correlations, clustered by average linkage on the distances between their rows."
        yield Figure(
            "correlations", caption, partial(figures.clustered_matrices, analysis, _colours(dossier))
        )
        yield tables.clusters(analysis)
    if (others := tables.other_measures(analysis)).rows:
        yield (
            "Sign agreement is the share of points where two training signals push the same way, so 0.5 is "
            "chance. Visited states are pooled from all the runs. Other measures are correlations."
        )
        yield others
    yield tables.contrasts(analysis)
    yield Data("pairs", "each pair of critics, by every measure.", _pairs(analysis))
    rows = [
        {"measure": name, **pairs._asdict()}
        for name, found in analysis.measures.items()
        for pairs in [*found.groups, *found.controls]
    ]
    yield Data("groups", "each pair of groups, by every measure.", rows)


def truth(dossier: Dossier) -> Iterator[Block]:
    if not (analysis := dossier.analysis) or not analysis.on_pendulum:
        return
    yield Heading("How near the truth they are")
    yield (
        f"A critic is held to the discount that it was trained with, or else to {USUAL_DISCOUNT}. Right "
        "sign is the share of the map where its training signal pushes as the true one does, and regret is "
        "what its greedy action loses in true Q. Q(s, a) - γ max Q(s′, ·) is the reward that it implies. "
        "Over the states that it visited, the Bellman residual is that reward's RMS error, and r is its "
        "correlation with the real one."
    )
    yield tables.truth(analysis)
    yield Data("critics", "each critic's own figures.", analysis["critics"])


def settings(dossier: Dossier) -> Iterator[Block]:
    groups = dossier.groups()
    names = dict.fromkeys(name for entry in dossier.entries for name in entry.settings)
    rows = [["method", *(_variety(entry.run.method for entry in entries) for entries in groups.values())]]
    rows += [
        [name, *(_variety(entry.settings.get(name) for entry in entries) for entries in groups.values())]
        for name in names
    ]
    yield Heading("Settings")
    yield Table("Settings of each group", ["setting", *groups], rows)


def provenance(dossier: Dossier) -> Iterator[Block]:
    records = [_record(entry) for entry in dossier.entries]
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
        pair for entry in dossier.entries for pair in entry.run.manifest.get("versions", {}).items()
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
    likeness,
    truth,
    settings,
    provenance,
)


def _colours(dossier: Dossier) -> dict[str, str]:
    """One colour for a group in every figure."""
    taught = [group for lesson in dossier.lessons for group in lesson.members]
    analysed = dossier.analysis.members if dossier.analysis else {}
    return figures.colours_for([*dossier.plotted(), *analysed, *taught])


def _departs(entries: list[Entry]) -> bool:
    ours = (entry.run for entry in entries if entry.run.method in published.METHODS)
    return not all(published.follows_paper(run.config) for run in ours)


def _score(entry: Entry, name: str) -> Any:
    return entry.summary["champion"][name]


def _cost(entries: list[Entry]) -> list[str]:
    """Mean updates and time."""
    updates, seconds = np.mean(
        [(e.summary["updates"], e.summary["seconds"]["train"]) for e in entries], axis=0
    )
    return [f"{updates:,.0f}", duration(seconds)]


def _typical(analysis: Analysis, numbers: list[int]) -> Critic:
    alike = analysis.signal.matrix[np.ix_(numbers, numbers)].filled(-1).sum(axis=1)
    return analysis.critics[numbers[int(alike.argmax())]]


def _variety(values: Iterator[Any]) -> str:
    return " / ".join(dict.fromkeys(as_typed(value) for value in values if value is not None)) or tables.NONE


def _record(entry: Entry) -> dict[str, Any]:
    summary = entry.summary
    return {
        "run": entry.name,
        **{key: summary[key] for key in ("id", "method", "status", "backend", "device", "updates")},
        **{key: summary["progress"][key] for key in ("done", "total")},
        **{key: _score(entry, key) for key in ("held_out", "fitness")},
        "seconds": summary["seconds"]["train"],
        "seed": summary["config"].get("seed"),
        **{
            name: as_typed(value) if isinstance(value, tuple) else value
            for name, value in entry.settings.items()
        },
        "group": entry.group,
        "left_out": entry.left_out,
    }


def _pairs(analysis: Analysis) -> list[dict[str, Any]]:
    matrices = {name: found.matrix.tolist() for name, found in analysis.measures.items()}
    return [
        {"a": a.name, "b": b.name, "group_a": a.group, "group_b": b.group}
        | {name: matrix[i][j] for name, matrix in matrices.items()}
        for (i, a), (j, b) in combinations(enumerate(analysis.critics), 2)
        if not (a.left_out or b.left_out or analysis.twins[i, j])
    ]


def _pupils(lesson: Lesson) -> list[dict[str, Any]]:
    return [
        {"critic": critic.name, "group": critic.group, "actor": course.actor, "pupil": pupil}
        | {"episode": episode, "fitness": fitness}
        for course in lesson.courses
        for episode, assessment in zip(
            course.episodes, np.ma.masked_invalid(course.fitness).tolist(), strict=True
        )
        for critic, pupils in zip(lesson.critics, assessment, strict=True)
        if not critic.left_out
        for pupil, fitness in enumerate(pupils)
    ]
