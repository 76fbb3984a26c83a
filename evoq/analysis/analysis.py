"""The whole analysis of some runs' critics."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evoq.analysis.critics import (
    USUAL_DISCOUNT,
    Critic,
    Gathered,
    check_comparable,
    counted_members,
    critics_among,
)
from evoq.analysis.groups import Labels, check_count, listing
from evoq.analysis.measures import MEASURES, CriticMetrics, measure_critics, pooled_states
from evoq.analysis.results import Results, read_results
from evoq.analysis.similarity import Similarity, similarity
from evoq.analysis.space import PENDULUM, is_pendulum, space_of
from evoq.analysis.statistics import FEWEST_FOR_INTERVAL, Estimate, estimate
from evoq.analysis.tasks import equivalent_name, spaces_of
from evoq.analysis.teaching import TeachingResult, read_critics_and_teaching, teaching_among
from evoq.arrays import Floats, Mask
from evoq.config.seeds import Purpose, generator
from evoq.config.task_names import is_family
from evoq.errors import Mistake
from evoq.store.run import Run

CONTROLS = 20
PUBLISHED = ("q", "signal")
"""The paper's two measures. Only these are clustered."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """`measures` has a `Similarity` for each of MEASURES, and `metrics` each critic's own values.

    Every critic has its row in the matrices, but only `members` are in the statistics. `duplicates` marks the
    pairs that are one result twice.

    `analysis["q"]["matrix"]` and the like give what `evoq analyze --json` prints.
    """

    critics: list[Critic]
    measures: dict[str, Similarity] = field(repr=False)
    metrics: list[CriticMetrics] = field(repr=False)
    """One for each critic, and then one for each random control."""
    control: str
    """The name of the random critics' group."""
    teaching: list[TeachingResult] = field(repr=False)
    duplicates: Mask = field(repr=False)
    notes: list[str]

    @property
    def q(self) -> Similarity:
        return self.measures["q"]

    @property
    def signal(self) -> Similarity:
        return self.measures["signal"]

    @property
    def on_pendulum(self) -> bool:
        """Only there are the paper's grid and the true Q known."""
        return is_pendulum(self.critics[0].task)

    @property
    def members(self) -> dict[str, list[int]]:
        return counted_members(self.critics)

    def estimates(self, metric: str) -> dict[str, Estimate]:
        """One of the critics' metrics, for each group and then for the controls."""
        values = np.array([each[metric] for each in self.metrics], float)
        grouped = {group: estimate(values[numbers]) for group, numbers in self.members.items()}
        return grouped | {self.control: estimate(values[len(self.critics) :])}

    def __getitem__(self, key: str) -> Any:
        return self.measures[key].to_dict() if key in self.measures else self._others()[key]

    def to_dict(self) -> dict[str, Any]:
        others = self._others()
        return {"critics": others["critics"], **{name: self[name] for name in self.measures}, **others}

    def _others(self) -> dict[str, Any]:
        return {
            "critics": [
                {"name": critic.name, "group": critic.group, "discount": critic.discount, **own}
                | {"left_out": critic.left_out or None}
                for critic, own in zip(self.critics, self.metrics, strict=False)
            ],
            "figures": {
                name: [{"group": group, **found._asdict()} for group, found in self.estimates(name).items()]
                for name in self.metrics[0]
            },
            "teaching": [taught.to_dict() for taught in self.teaching],
            "notes": self.notes,
        }


def analyze(runs: Sequence[Run], labels: Labels | None = None) -> Analysis:
    """Raises `Mistake` if the runs have no critics, or critics that cannot be compared."""
    return analyze_results(read_results(runs, labels, read_critics_and_teaching))


def analyze_results(results: Results) -> Analysis:
    gathered, teaching = critics_among(results), teaching_among(results)
    if any(taught.transfer for taught in teaching):
        gathered = _like_the_first(gathered)
    check_comparable(gathered)
    critics = gathered.critics
    space = PENDULUM if is_pendulum(critics[0].task) else None
    counted = [critic for critic in critics if not critic.left_out] or critics
    groups, visited = [critic.group for critic in critics], pooled_states(counted)
    check_count(groups)
    control = "random"
    while control in groups:
        control += " control"
    with np.errstate(over="raise"):
        try:
            matrices, metrics = measure_critics([*critics, *_controls(counted, visited)], space, visited)
        except FloatingPointError:
            largest = max(critics, key=lambda critic: np.abs(critic.weights).max())
            raise Mistake(f"{largest.name}'s weights are so large that Q overflows: leave it out") from None
    left_out, duplicates = [n for n, critic in enumerate(critics) if critic.left_out], _duplicates(critics)
    measures = {
        name: similarity(
            matrix, groups, control, name in PUBLISHED, left_out, duplicates, 0 if name == "sign" else -1
        )
        for name, matrix in matrices.items()
    }
    notes = [*gathered.notes, *(note for taught in teaching for note in taught.notes)]
    notes += [
        *_tasks(counted),
        *_shared(critics, duplicates),
        *_undefined(critics, measures),
        *_too_few(critics),
    ]
    return Analysis(critics, measures, metrics, control, teaching, duplicates, list(dict.fromkeys(notes)))


def _like_the_first(gathered: Gathered) -> Gathered:
    """Critics of different tasks can teach together, though their maps cannot be compared."""
    critics, notes = gathered
    alike = [critic for critic in critics if spaces_of(critic.task) == spaces_of(critics[0].task)]
    if others := [critic.name for critic in critics if critic not in alike]:
        note = f"Maps are compared only on {critics[0].task.name}, which leaves out: {listing(others, 10)}."
        return Gathered(alike, [*notes, note])
    return gathered


def _duplicates(critics: list[Critic]) -> Mask:
    return np.array([[a.source.repeats(b.source) for b in critics] for a in critics])


def _tasks(critics: list[Critic]) -> list[str]:
    """Notes on tasks whose parameters differ, and on the member that stands for a family of pendulums."""
    tasks = {equivalent_name(critic.task.name): critic.task for critic in critics}
    notes = [
        f"{name} is a family, so its critics are held to the true Q of one member, {space_of(task).task}."
        for name, task in tasks.items()
        if is_pendulum(task) and is_family(name)
    ]
    if len(tasks) > 1:
        notes.append(f"These critics learned tasks with different parameters: {listing(list(tasks), 10)}.")
    return notes


def _shared(critics: list[Critic], duplicates: Mask) -> list[str]:
    """One result can count in two groups, as a shorter and a longer run of one seed do."""
    pairs = [(critics[n], critics[m]) for n, m in np.argwhere(np.triu(duplicates, 1))]
    names = [f"{a.name} with {b.name}" for a, b in pairs if not (a.left_out or b.left_out)]
    return [f"Pairs of a run with itself are left out: {listing(names, 10)}."] if names else []


def _controls(critics: list[Critic], visited: Floats) -> list[Critic]:
    """Critics as they are before any training or evolution, in the smallest layout present."""
    model = min(critics, key=lambda critic: (critic.layout.size, critic.layout.widths))
    # The position keeps them apart from the initial critics of a run with seed 0.
    drawn = model.layout.draw(generator(0, Purpose.CRITICS, CONTROLS), CONTROLS)
    return [replace(model, weights=weights, visited=visited, discount=USUAL_DISCOUNT) for weights in drawn]


def _undefined(critics: list[Critic], measures: dict[str, Similarity]) -> list[str]:
    missing: dict[tuple[str, ...], list[str]] = {}
    masks = {name: np.ma.getmaskarray(measure.matrix).diagonal() for name, measure in measures.items()}
    for n, critic in enumerate(critics):
        if lacking := tuple(name for name, mask in masks.items() if mask[n]):
            missing.setdefault(lacking, []).append(critic.name)
    notes = []
    for lacking, names in missing.items():
        maps = "; ".join(MEASURES[name] for name in lacking)
        which = "every comparison" if len(lacking) == len(measures) else f"the comparison of {maps}"
        notes.append(f"A constant map has no correlation, so {which} leaves out: {listing(names, 10)}.")
    return notes


def _too_few(critics: list[Critic]) -> list[str]:
    if len(critics) == 1:
        return ["There is only one critic, so there are no pairs to correlate: add more runs."]
    members = counted_members(critics)
    small = [group for group, numbers in members.items() if len(numbers) < FEWEST_FOR_INTERVAL]
    need = f"Pairs within a group and tests need 2 critics, and intervals {FEWEST_FOR_INTERVAL}"
    note = f"{need}. These groups have fewer than {FEWEST_FOR_INTERVAL}: {listing(small, 10)}."
    return [note] if small else []
