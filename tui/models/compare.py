"""Several runs' curves and settings, side by side."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evoq.analysis.groups import INCIDENTAL, Labels, groups_of, members_of
from evoq.analysis.results import UNREADABLE, Source, find_repeats, source_of
from evoq.analysis.statistics import Band, Estimate, band, estimate
from evoq.config.words import as_typed
from evoq.errors import Mistake
from evoq.store.format import MAIN_STREAM
from tui.curves import Curve, curves_of
from tui.library import Entry

UPDATES, SHARE = "updates", "% of the run"


class CompareOptions(NamedTuple):
    """What the user asks to see. A metric or an axis that the runs lack gives way to the first they have."""

    metric: str = "best"
    axis: str = ""
    grouped: bool = True


class Group(NamedTuple):
    """The runs `scored` are the finished ones of one length."""

    label: str
    entries: list[Entry]
    scored: list[Entry]
    band: Band

    @property
    def held_out(self) -> Estimate:
        return estimate(np.array([entry.held_out for entry in self.scored], float))

    def at(self, x: float) -> tuple[float, float, int] | None:
        """Mean, SD and count at the last point up to x. None outside the curve."""
        steps, mean, deviation, _, _, counts = self.band
        if not len(steps) or not steps[0] <= x <= steps[-1]:
            return None
        n = int(np.searchsorted(steps, x, side="right")) - 1
        return float(mean[n]), float(deviation[n]), int(counts[n])


class CompareModel(NamedTuple):
    """`metrics` and `axes` are those on offer. `differences` has a row a setting, and a column a group.

    `left_out` names the runs that cannot be read, and `repeats` those that another run stands for.
    """

    shown: CompareOptions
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

    def compare(self, entries: Sequence[Entry], options: CompareOptions, labels: Labels) -> CompareModel:
        read = self._read(entries)
        kept = [entry for entry in entries if entry.name in read]
        curves, group_of = {name: each.curves for name, each in read.items()}, self._groups(kept, labels)
        sources = {n: (group_of[entry.name], read[entry.name].source) for n, entry in enumerate(kept)}
        repeats = [kept[n].name for n in find_repeats(sources)] if options.grouped else []
        kept = [entry for entry in kept if entry.name not in repeats]
        metrics = list(dict.fromkeys(n for found in curves.values() for n in found if "(first)" not in n))
        if not metrics:
            raise Mistake("These runs have recorded no curves yet." if kept else "These runs cannot be read.")
        metric = options.metric if options.metric in metrics else metrics[0]
        choices = {entry.name: _along_axes(entry, curves[entry.name], metric) for entry in kept}
        offered = [each for each in choices.values() if each]
        axes = [axis for axis in offered[0] if all(axis in each for each in offered)]
        axis = options.axis if options.axis in axes else axes[0]
        groups = []
        names = [group_of[entry.name] if options.grouped else entry.name for entry in kept]
        for label, numbers in members_of(names).items():
            members = [kept[n] for n in numbers]
            scored = _of_one_length([entry for entry in members if entry.status == "finished"])
            drawn = [choices[entry.name][axis] for entry in members if choices[entry.name]]
            groups.append(Group(label, members, scored, band([(curve.x, curve.y) for curve in drawn])))
        groups.sort(key=lambda group: not len(group.band.steps))
        left_out = [entry.name for entry in entries if entry.name not in curves]
        shown = CompareOptions(metric, axis, options.grouped)
        return CompareModel(shown, metrics, axes, groups, differences(groups), left_out, repeats)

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
    entry.run.check_stream(MAIN_STREAM)
    return _Reading(source_of(entry.run, entry.run.summary()), curves_of(entry))


def _of_one_length(entries: list[Entry]) -> list[Entry]:
    """Those of the commonest length, or the greatest of several."""
    lengths = Counter(entry.total for entry in entries)
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return [entry for entry in entries if entry.total == usual]


def _along_axes(entry: Entry, curves: dict[str, Curve], metric: str) -> dict[str, Curve]:
    """The curve along each axis that suits it. Generations and episodes can share only the later ones."""
    if metric not in curves:
        return {}
    curve, updates = curves[metric], curves.get(UPDATES)
    own = curve.x_name == entry.unit
    along = {
        curve.x_name: curve,
        SHARE: replace(curve, x=100 * curve.x / max(entry.total * own, curve.x[-1], 1)),
    }
    if own and updates and (np.diff(updates.y, prepend=0) > 0).all():
        along[UPDATES] = replace(curve, x=np.interp(curve.x, updates.x, updates.y))
    return along


def differences(groups: Sequence[Group]) -> list[list[str]]:
    """The settings that are not the same throughout: those that every run has, then the rest."""
    configs = [entry.config for group in groups for entry in group.entries]
    names = sorted(
        {name: 0 for config in configs for name in config}, key=lambda n: any(n not in c for c in configs)
    )
    rows = []
    for name in names:
        values = [list({as_typed(e.config.get(name, "-")): 0 for e in group.entries}) for group in groups]
        incidental = name in INCIDENTAL and any(len(each) > 1 for each in values)
        if len({value for each in values for value in each}) > 1 and not incidental:
            rows.append([name, *(" or ".join(each) for each in values)])
    return rows
