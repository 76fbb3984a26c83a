"""What claims are judged on: a few numbers from each finished run."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evoq.analysis import neat
from evoq.analysis.analysis import PUBLISHED
from evoq.arrays import Doubles
from evoq.config.base import Settings
from evoq.reports import published
from evoq.reports.data import ReportData
from evoq.studies.claims import Measured, lead
from evoq.studies.plan import Plan


class Taught(NamedTuple):
    """Each critic's mean over its pupils, by group, at each of `episodes`: [assessments, critics]."""

    episodes: list[int]
    means: dict[str, Doubles]


@dataclass
class Evidence:
    """Everything is by group. `rewards` is per episode of training: over the whole run, then at its end.

    `matrices` are correlations by measure, in which `critics` has each group's places. `taught` is by actor.
    """

    settings: dict[str, Settings]
    held_out: dict[str, list[float]] = field(default_factory=dict)
    rewards: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    critics: dict[str, list[int]] = field(default_factory=dict)
    matrices: dict[str, Doubles] = field(default_factory=dict)
    taught: dict[str, Taught] = field(default_factory=dict)
    taught_as_published: bool = False

    def as_published(self, *groups: str) -> bool:
        """Whether all these groups have their paper's settings, so that its values may stand beside them."""
        return all(
            group in self.settings and published.follows_paper(self.settings[group]) for group in groups
        )

    def first(self, method: str) -> str:
        """The first group of a method, or ""."""
        return next((group for group, settings in self.settings.items() if settings.method == method), "")

    def teaching_lead(self, first: str, second: str, actor: str, episodes: int) -> Measured:
        """Fresh actors' return under one group's critics minus that under another's, if assessed then."""
        taught = self.taught.get(actor)
        if not (taught and {first, second} <= taught.means.keys() and episodes in taught.episodes):
            return Measured()
        n = taught.episodes.index(episodes)
        return lead(taught.means[first][n], taught.means[second][n])


def gather_evidence(plan: Plan, data: ReportData) -> Evidence:
    found = Evidence({arm.group: arm.with_seed(0) for arm in plan.arms})
    for group, results in data.scored().items():
        found.held_out[group] = [result.summary["champion"]["held_out"] for result in results]
        for run in (result.run for result in results if result.run.method in neat.METHODS):
            whole = np.array([row["return_mean"] for row in run.metrics], float).mean()
            end = neat.final_return(run)
            found.rewards.setdefault(group, []).append((whole, np.nan if end is None else end))
    if analysis := data.analysis:
        found.critics = analysis.members
        found.matrices = {name: analysis.measures[name].matrix.filled(np.nan) for name in PUBLISHED}
    for taught in data.teaching:
        found.taught_as_published = published.teaches_as_published(taught.settings)
        for course in taught.courses:
            means = {group: course.means[:, places] for group, places in taught.members.items()}
            found.taught[course.actor] = Taught(course.episodes, means)
    return found
