"""The results of teaching runs: Table 1 and Figure 3 of Leite, Candadai and Izquierdo (2020)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from evoq.analysis.critics import Critic, counted_members, read_critics, relabelled, unpack, without_repeats
from evoq.analysis.groups import Labels
from evoq.analysis.results import Results
from evoq.analysis.statistics import Estimate, estimate, permutation, welch
from evoq.analysis.tasks import equivalent_name
from evoq.analysis.teaching_curves import ActorCurves, read_curves
from evoq.analysis.transfer import Transfer, Usual, transfer
from evoq.config.base import Settings
from evoq.methods.teach_inputs import usual_parameters
from evoq.store.run import Run

EARLY = 50
"""The paper's early period, which is one eQ lifetime."""


class Difference(NamedTuple):
    a: str
    b: str
    welch_p: float | None
    permutation_p: float | None


class Period(NamedTuple):
    """A row of Table 1. It has only those groups whose actors were assessed then."""

    task: str
    actor: str
    episodes: int
    groups: dict[str, Estimate]
    tests: list[Difference]


@dataclass(frozen=True, eq=False)
class TeachingResult:
    """One teaching run. `notes` name the critics that are left out as repeats."""

    name: str
    critics: list[Critic]
    curves: list[ActorCurves]
    settings: Settings
    notes: list[str]
    usual: Usual

    @property
    def members(self) -> dict[str, list[int]]:
        return counted_members(self.critics)

    @property
    def tasks(self) -> list[str]:
        return [self.settings.task, *self.settings["other_tasks"]]

    @property
    def courses(self) -> list[ActorCurves]:
        """The curves on the first task."""
        return [each for each in self.curves if each.task == self.settings.task]

    @cached_property
    def transfer(self) -> Transfer | None:
        """None if, as in the paper, all critics teach the same actors on the task that they learned."""
        names = {*self.tasks, *(critic.task.name for critic in self.critics)}
        if len(self.tasks) == len(set(map(equivalent_name, names))) == 1 and not self.settings["as_evolved"]:
            return None
        return transfer(self.critics, self.curves, self.tasks, self.usual)

    @property
    def broken(self) -> int:
        """Pupils whose weights or returns ceased to be numbers. The means leave them out."""
        return sum(each.broken for each in self.curves)

    def periods(self) -> list[Period]:
        """For each task and kind of actor: its first assessment, that after 50 episodes, and its last."""
        periods, members = [], self.members
        for each in self.curves:
            ends = {end for n in range(len(self.critics)) for end in each.episodes_of(n)[-1:]}
            for episodes, means, assessed in zip(each.episodes, each.means, each.assessed, strict=True):
                if episodes in (each.episodes[0], EARLY, *ends):
                    samples = {group: means[ns] for group, ns in members.items() if assessed[ns].any()}
                    groups = {group: estimate(sample) for group, sample in samples.items()}
                    periods.append(Period(each.task, each.actor, episodes, groups, differences(samples)))
        return periods

    def to_dict(self) -> dict[str, Any]:
        periods = [
            {
                "task": period.task,
                "actor": [int(width) for width in period.actor.split(",")],
                "episodes": period.episodes,
                "groups": [{"group": group, **found._asdict()} for group, found in period.groups.items()],
                "tests": [test._asdict() for test in period.tests],
            }
            for period in self.periods()
        ]
        critics = [
            {"name": c.name, "group": c.group, "learned": c.task.name, "left_out": c.left_out or None}
            for c in self.critics
        ]
        found = {"name": self.name, "critics": critics, "broken": self.broken, "periods": periods}
        return found | {"transfer": self.transfer and self.transfer.to_dict()}


def differences(samples: dict[str, Any]) -> list[Difference]:
    """Both tests for each two groups, from one value a run."""
    return [
        Difference(a, b, welch(samples[a], samples[b]), permutation(samples[a], samples[b]))
        for a, b in combinations(samples, 2)
    ]


def teaching_result(run: Run, labels: Labels | None = None) -> TeachingResult:
    """A teaching run's results so far. Its critics keep the groups that they had, unless labelled anew."""
    critics, notes = without_repeats([relabelled(critic, labels) for critic in unpack(run)])
    curves = read_curves(run, len(critics))
    return TeachingResult(run.name, critics, curves, run.config, notes, usual_parameters(run.inputs))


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
