"""The results of teaching runs: Table 1 and Figure 3 of Leite, Candadai and Izquierdo (2020)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from evoq.analysis.critics import Critic, counted_members, read_critics, relabelled, unpack, without_repeats
from evoq.analysis.groups import Labels
from evoq.analysis.results import Results
from evoq.analysis.statistics import Estimate, estimate, permutation, ratio, welch
from evoq.arrays import Doubles
from evoq.config.base import Settings
from evoq.store.run import Run

EARLY = 50
"""The paper's early period, which is one eQ lifetime."""


class ActorCurves(NamedTuple):
    """One kind of actor's fitness [assessments, critics, pupils] after `episodes`; NaN for a broken pupil."""

    actor: str
    episodes: list[int]
    fitness: Doubles

    @property
    def means(self) -> Doubles:
        """Each critic's mean over its pupils, [assessments, critics]. This is the unit of every statistic."""
        return ratio(np.nansum(self.fitness, axis=2), np.isfinite(self.fitness).sum(axis=2))


class Difference(NamedTuple):
    a: str
    b: str
    welch_p: float | None
    permutation_p: float | None


class Period(NamedTuple):
    """A row of Table 1."""

    actor: str
    episodes: int
    groups: dict[str, Estimate]
    tests: list[Difference]


@dataclass(frozen=True, eq=False)
class TeachingResult:
    """One teaching run. `notes` name the critics that are left out as repeats."""

    name: str
    critics: list[Critic]
    courses: list[ActorCurves]
    settings: Settings
    notes: list[str]

    @property
    def members(self) -> dict[str, list[int]]:
        return counted_members(self.critics)

    @property
    def broken(self) -> int:
        """Pupils whose weights or returns ceased to be numbers. The means leave them out."""
        return sum(int(np.isnan(course.fitness[-1]).sum()) for course in self.courses)

    def periods(self) -> list[Period]:
        """For each kind of actor: its first assessment, that after 50 episodes, and its last."""
        periods = []
        for course in self.courses:
            for episodes, means in zip(course.episodes, course.means, strict=True):
                if episodes in (course.episodes[0], EARLY, course.episodes[-1]):
                    samples = {group: means[numbers] for group, numbers in self.members.items()}
                    groups = {group: estimate(sample) for group, sample in samples.items()}
                    periods.append(Period(course.actor, episodes, groups, differences(samples)))
        return periods

    def to_dict(self) -> dict[str, Any]:
        periods = [
            {
                "actor": [int(width) for width in period.actor.split(",")],
                "episodes": period.episodes,
                "groups": [{"group": group, **found._asdict()} for group, found in period.groups.items()],
                "tests": [test._asdict() for test in period.tests],
            }
            for period in self.periods()
        ]
        critics = [{"name": c.name, "group": c.group, "left_out": c.left_out or None} for c in self.critics]
        return {"name": self.name, "critics": critics, "broken": self.broken, "periods": periods}


def differences(samples: dict[str, Any]) -> list[Difference]:
    """Both tests for each two groups, from one value a run."""
    return [
        Difference(a, b, welch(samples[a], samples[b]), permutation(samples[a], samples[b]))
        for a, b in combinations(samples, 2)
    ]


def teaching_result(run: Run, labels: Labels | None = None) -> TeachingResult:
    """A teaching run's results so far. Its critics keep the groups that they had, unless labelled anew."""
    critics, notes = without_repeats([relabelled(critic, labels) for critic in unpack(run)])
    shape = len(critics), run.config["pupils"]
    scores: dict[str, dict[int, list[float | None]]] = {}
    for row in run.rows("pupils") if "pupils" in run.streams else []:
        scores.setdefault(row["actor"], {}).setdefault(row["episode"], []).append(row["fitness"])
    courses = []
    for actor, assessments in scores.items():
        # A run in progress may be half way through writing an assessment.
        whole = {episode: row for episode, row in assessments.items() if len(row) == shape[0] * shape[1]}
        if whole:
            courses.append(
                ActorCurves(actor, list(whole), np.array(list(whole.values()), float).reshape(-1, *shape))
            )
    return TeachingResult(run.name, critics, courses, run.config, notes)


def teaching_among(results: Results) -> list[TeachingResult]:
    """Each teaching run's, but for repeats. An unfinished one has whole assessments, which stand."""
    return [
        teaching_result(each.run, results.labels)
        for each in results.readable
        if each.run.method == "teach" and not (each.left_out and each.summary["status"] == "finished")
    ]


def read_critics_and_teaching(run: Run) -> None:
    """Read all that an analysis takes from a run, so that any damage shows."""
    read_critics(run)
    if run.method == "teach":
        teaching_result(run)
