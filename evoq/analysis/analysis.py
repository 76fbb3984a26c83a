"""The whole analysis of some runs' critics."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evoq.analysis.critics import USUAL_DISCOUNT, Critic, common_task, counted_members, critics_among
from evoq.analysis.groups import Labels, check_count
from evoq.analysis.likeness import Likeness, likeness
from evoq.analysis.results import Results, read_results
from evoq.analysis.space import PENDULUM, is_pendulum
from evoq.analysis.statistics import FEWEST_FOR_INTERVAL, Estimate, estimate
from evoq.analysis.survey import MEASURES, Portrait, pooled_states, survey
from evoq.analysis.teaching import Lesson, lessons_among, read_critics_and_lesson
from evoq.arrays import Floats, Mask
from evoq.config.seeds import Purpose, generator
from evoq.errors import Mistake
from evoq.store.run import Run

CONTROLS = 20
PUBLISHED = ("q", "signal")
"""The paper's two measures. Only these are clustered."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """`measures` has a `Likeness` for each of MEASURES, and `portraits` each critic's own figures.

    Every critic has its row in the matrices, but only `members` are in the statistics. `twins` marks the
    pairs that are one result twice.

    `analysis["q"]["matrix"]` and the like give what `evoq analyze --json` prints.
    """

    critics: list[Critic]
    measures: dict[str, Likeness] = field(repr=False)
    portraits: list[Portrait] = field(repr=False)
    control: str
    """The name of the random critics' group."""
    control_portraits: list[Portrait] = field(repr=False)
    lessons: list[Lesson] = field(repr=False)
    twins: Mask = field(repr=False)
    notes: list[str]

    @property
    def q(self) -> Likeness:
        return self.measures["q"]

    @property
    def signal(self) -> Likeness:
        return self.measures["signal"]

    @property
    def on_pendulum(self) -> bool:
        """Only there are the paper's grid and figures, and the true Q, known."""
        return is_pendulum(self.critics[0].task)

    @property
    def members(self) -> dict[str, list[int]]:
        return counted_members(self.critics)

    def group_portraits(self) -> dict[str, list[Portrait]]:
        """Each group's, then the controls'."""
        grouped = {group: [self.portraits[n] for n in numbers] for group, numbers in self.members.items()}
        return grouped | {self.control: self.control_portraits}

    def figure(self, name: str) -> dict[str, Estimate]:
        """One of a portrait's figures, for each group and then the controls."""
        return {
            group: estimate(np.array([portrait[name] for portrait in portraits], float))
            for group, portraits in self.group_portraits().items()
        }

    def __getitem__(self, key: str) -> Any:
        return self.measures[key].to_dict() if key in self.measures else self._others()[key]

    def to_dict(self) -> dict[str, Any]:
        others = self._others()
        return {"critics": others["critics"], **{name: self[name] for name in self.measures}, **others}

    def _others(self) -> dict[str, Any]:
        return {
            "critics": [
                {"name": critic.name, "group": critic.group, "discount": critic.discount, **portrait}
                | {"left_out": critic.left_out or None}
                for critic, portrait in zip(self.critics, self.portraits, strict=True)
            ],
            "figures": {
                name: [{"group": group, **found._asdict()} for group, found in self.figure(name).items()]
                for name in self.portraits[0]
            },
            "teaching": [lesson.to_dict() for lesson in self.lessons],
            "notes": self.notes,
        }


def analyze(runs: Sequence[Run], labels: Labels | None = None) -> Analysis:
    """Raises `Mistake` if the runs have no critics, or critics that cannot be compared."""
    return analyze_results(read_results(runs, labels, read_critics_and_lesson))


def analyze_results(results: Results) -> Analysis:
    gathered, lessons = critics_among(results), lessons_among(results)
    space, critics = PENDULUM if is_pendulum(common_task(gathered)) else None, gathered.critics
    counted = [critic for critic in critics if not critic.left_out] or critics
    groups, visited = [critic.group for critic in critics], pooled_states(counted)
    check_count(groups)
    control = "random"
    while control in groups:
        control += " control"
    with np.errstate(over="raise"):
        try:
            matrices, portraits = survey([*critics, *_controls(counted, visited)], space, visited)
        except FloatingPointError:
            largest = max(critics, key=lambda critic: np.abs(critic.weights).max())
            raise Mistake(f"{largest.name}'s weights are so large that Q overflows: leave it out") from None
    left_out, twins = [n for n, critic in enumerate(critics) if critic.left_out], _twins(critics)
    measures = {
        name: likeness(
            matrix, groups, control, name in PUBLISHED, left_out, twins, 0 if name == "sign" else -1
        )
        for name, matrix in matrices.items()
    }
    notes = [*gathered.notes, *(note for lesson in lessons for note in lesson.notes)]
    notes += [*_shared(critics, twins), *_undefined(critics, measures), *_too_few(critics)]
    return Analysis(
        critics,
        measures,
        portraits[: len(critics)],
        control,
        portraits[len(critics) :],
        lessons,
        twins,
        list(dict.fromkeys(notes)),
    )


def _twins(critics: list[Critic]) -> Mask:
    return np.array([[a.source.repeats(b.source) for b in critics] for a in critics])


def _shared(critics: list[Critic], twins: Mask) -> list[str]:
    """One result can count in two groups, as a shorter and a longer run of one seed do."""
    pairs = [(critics[n], critics[m]) for n, m in np.argwhere(np.triu(twins, 1))]
    names = [f"{a.name} with {b.name}" for a, b in pairs if not (a.left_out or b.left_out)]
    return [f"Pairs of a run with itself are left out: {_listing(names)}."] if names else []


def _controls(critics: list[Critic], visited: Floats) -> list[Critic]:
    """Critics as they are before any training or evolution, in the smallest layout present."""
    model = min(critics, key=lambda critic: (critic.layout.size, critic.layout.widths))
    # The position keeps them apart from the initial critics of a run with seed 0.
    drawn = model.layout.draw(generator(0, Purpose.CRITICS, CONTROLS), CONTROLS)
    return [replace(model, weights=weights, visited=visited, discount=USUAL_DISCOUNT) for weights in drawn]


def _undefined(critics: list[Critic], measures: dict[str, Likeness]) -> list[str]:
    missing: dict[tuple[str, ...], list[str]] = {}
    masks = {name: np.ma.getmaskarray(measure.matrix).diagonal() for name, measure in measures.items()}
    for n, critic in enumerate(critics):
        if lacking := tuple(name for name, mask in masks.items() if mask[n]):
            missing.setdefault(lacking, []).append(critic.name)
    notes = []
    for lacking, names in missing.items():
        maps = "; ".join(MEASURES[name] for name in lacking)
        which = "every comparison" if len(lacking) == len(measures) else f"the comparison of {maps}"
        notes.append(f"A constant map has no correlation, so {which} leaves out: {_listing(names)}.")
    return notes


def _too_few(critics: list[Critic]) -> list[str]:
    if len(critics) == 1:
        return ["There is only one critic, so there are no pairs to correlate: add more runs."]
    members = counted_members(critics)
    small = [group for group, numbers in members.items() if len(numbers) < FEWEST_FOR_INTERVAL]
    need = f"Pairs within a group and tests need 2 critics, and intervals {FEWEST_FOR_INTERVAL}"
    return (
        [f"{need}. These groups have fewer than {FEWEST_FOR_INTERVAL}: {_listing(small)}."] if small else []
    )


def _listing(names: list[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
