"""Several runs' curves and settings, side by side."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from evoq.analysis.groups import INCIDENTAL, Labels, groups_of, members_of
from evoq.analysis.results import UNREADABLE, Source, find_repeats, source_of
from evoq.analysis.statistics import Estimate, estimate
from evoq.arrays import Doubles, Integers
from evoq.config.words import as_typed
from evoq.errors import Mistake
from evoq.reports import dossier
from evoq.reports.figures import band
from evoq.store.damage import check_stream
from evoq.store.format import MAIN_STREAM
from tui.curves import Curve, curves_of
from tui.library import Entry

UPDATES, SHARE = "updates", "% of the run"


class Wish(NamedTuple):
    """What the user asks to see. A metric or an axis that the runs lack gives way to the first they have."""

    metric: str = "best"
    axis: str = ""
    grouped: bool = True


@dataclass(frozen=True, eq=False)
class Group:
    """At each x: the mean, SD and 95% interval of the runs that span it, and how many do.

    The runs `scored` are the finished ones of one length.
    """

    label: str
    entries: list[Entry]
    scored: list[Entry]
    x: Doubles
    mean: Doubles
    deviation: Doubles
    low: Doubles
    high: Doubles
    count: Integers

    @property
    def held_out(self) -> Estimate:
        return estimate(np.array([entry.held_out for entry in self.scored], float))

    def at(self, x: float) -> tuple[float, float, int] | None:
        """Mean, SD and count at the last point up to x. None outside the curve."""
        if not len(self.x) or not self.x[0] <= x <= self.x[-1]:
            return None
        n = int(np.searchsorted(self.x, x, side="right")) - 1
        return float(self.mean[n]), float(self.deviation[n]), int(self.count[n])


class Comparison(NamedTuple):
    """`metrics` and `axes` are those on offer. `differences` has a row a setting, and a column a group.

    `left_out` names the runs that cannot be read, and `repeats` those that another run stands for.
    """

    shown: Wish
    metrics: list[str]
    axes: list[str]
    groups: list[Group]
    differences: list[list[str]]
    left_out: list[str]
    repeats: list[str]


class _Reading(NamedTuple):
    source: Source
    curves: dict[str, Curve]


class Comparer:
    """It remembers the grouping and the idle runs' curves, so that one live run among many costs little."""

    def __init__(self) -> None:
        self._grouped: tuple[object, dict[str, str]] = None, {}
        self._readings: dict[object, _Reading] = {}

    def compare(self, entries: Sequence[Entry], wish: Wish, labels: Labels) -> Comparison:
        read = self._read(entries)
        kept = [entry for entry in entries if entry.name in read]
        curves, group_of = {name: each.curves for name, each in read.items()}, self._groups(kept, labels)
        sources = {n: (group_of[entry.name], read[entry.name].source) for n, entry in enumerate(kept)}
        repeats = [kept[n].name for n in find_repeats(sources)] if wish.grouped else []
        kept = [entry for entry in kept if entry.name not in repeats]
        metrics = [
            name for name in {n: 0 for found in curves.values() for n in found} if "(first)" not in name
        ]
        if not metrics:
            raise Mistake("These runs have recorded no curves yet." if kept else "These runs cannot be read.")
        metric = wish.metric if wish.metric in metrics else metrics[0]
        options = {entry.name: _placings(entry, curves[entry.name], metric) for entry in kept}
        offered = [each for each in options.values() if each]
        axes = [axis for axis in offered[0] if all(axis in each for each in offered)]
        axis = wish.axis if wish.axis in axes else axes[0]
        groups = []
        for label, numbers in members_of(
            [group_of[e.name] if wish.grouped else e.name for e in kept]
        ).items():
            members = [kept[n] for n in numbers]
            scored = _of_one_length([entry for entry in members if entry.status == "finished"])
            drawn = [options[entry.name][axis] for entry in members if options[entry.name]]
            groups.append(_group(label, members, scored, drawn))
        groups.sort(key=lambda group: not len(group.x))
        left_out = [entry.name for entry in entries if entry.name not in curves]
        return Comparison(
            Wish(metric, axis, wish.grouped), metrics, axes, groups, differences(groups), left_out, repeats
        )

    def _read(self, entries: Sequence[Entry]) -> dict[str, _Reading]:
        """By name, of the runs that can be read."""
        read = {}
        for entry in entries:
            with suppress(*UNREADABLE):
                read[entry.name] = self._readings.get(entry.version) or _reading(entry)
        self._readings = {e.version: read[e.name] for e in entries if e.name in read and not e.active}
        return read

    def _groups(self, entries: Sequence[Entry], labels: Labels) -> dict[str, str]:
        """A longer run draws the same curve further, so length sets no run apart."""
        key = [(entry.name, entry.id, entry.config, entry.attempt) for entry in entries], dict(labels)
        if key != self._grouped[0]:
            groups = groups_of([entry.run for entry in entries], labels, any_length=True)
            self._grouped = key, dict(zip((entry.name for entry in entries), groups, strict=True))
        return self._grouped[1]


def _reading(entry: Entry) -> _Reading:
    check_stream(entry.run, MAIN_STREAM)
    return _Reading(source_of(entry.run, entry.run.summary()), curves_of(entry))


def _of_one_length(entries: list[Entry]) -> list[Entry]:
    """Those of the commonest length, or the greatest of several."""
    lengths = Counter(entry.total for entry in entries)
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return [entry for entry in entries if entry.total == usual]


def _placings(entry: Entry, curves: dict[str, Curve], metric: str) -> dict[str, Curve]:
    """The curve along each axis that suits it. Generations and episodes can share only the later ones."""
    if metric not in curves:
        return {}
    curve, updates = curves[metric], curves.get(UPDATES)
    own = curve.x_name == entry.unit
    placings = {
        curve.x_name: curve,
        SHARE: replace(curve, x=100 * curve.x / max(entry.total * own, curve.x[-1], 1)),
    }
    if own and updates and (np.diff(updates.y, prepend=0) > 0).all():
        placings[UPDATES] = replace(curve, x=np.interp(curve.x, updates.x, updates.y))
    return placings


def _group(label: str, entries: list[Entry], scored: list[Entry], curves: list[Curve]) -> Group:
    if not curves:
        empty = np.zeros(0)
        return Group(label, entries, scored, empty, empty, empty, empty, empty, np.zeros(0, np.int64))
    return Group(
        label,
        entries,
        scored,
        *band([dossier.Curve("", cast(Integers, curve.x), curve.y) for curve in curves]),
    )


def differences(groups: Sequence[Group]) -> list[list[str]]:
    """The settings that are not the same throughout: those that every run has, then the rest."""
    configs = [entry.config for group in groups for entry in group.entries]
    names = sorted(
        {name: 0 for config in configs for name in config}, key=lambda n: any(n not in c for c in configs)
    )
    rows = []
    for name in names:
        values = [list({as_typed(e.config.get(name, "-")): 0 for e in group.entries}) for group in groups]
        by_the_way = name in INCIDENTAL and any(len(each) > 1 for each in values)
        if len({value for each in values for value in each}) > 1 and not by_the_way:
            rows.append([name, *(" or ".join(each) for each in values)])
    return rows
