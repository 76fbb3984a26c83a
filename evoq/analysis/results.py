"""Which runs count. Every table, test, figure and screen takes its runs from here.

A damaged run is left out altogether. An unfinished run, or a repeat of another, is in no score or test.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from evoq.analysis.groups import INCIDENTAL, Labels, groups_of, names_of
from evoq.arrays import Array
from evoq.config.base import Settings
from evoq.errors import Damaged, Mistake, first_line
from evoq.store.run import Run

UNREADABLE = (Damaged, OSError, LookupError, TypeError, ValueError, AttributeError)
"""What reading raises if a run's file is missing, or holds something else than it should."""


class Source(NamedTuple):
    """Where a result came from. `content` is a digest of its weights, or "" if there are none yet.

    Runs of one `trajectory` have the same seed, settings and code, but for their length. `platform` is what
    computed a finished run.
    """

    content: str
    trajectory: str = ""
    length: int = 0
    platform: str = ""

    def repeats(self, other: "Source") -> bool:
        """Whether the two are one result, however far each went and whatever computed it."""
        if self.content and self.content == other.content:
            return True
        # On one platform a seed gives identical weights, so these differ by some randomness of the task's.
        diverged = self.platform and (self.length, self.platform) == (other.length, other.platform)
        return bool(self.trajectory) and self.trajectory == other.trajectory and not diverged


class Result(NamedTuple):
    """A run that can be read. `left_out` says why it is in no score or test, and is "" if it counts."""

    run: Run
    name: str
    group: str
    summary: dict[str, Any]
    source: Source
    left_out: str


class Results(NamedTuple):
    """`notes` name every run that is damaged or does not count. `damaged` names the unreadable ones."""

    readable: list[Result]
    damaged: list[str]
    notes: list[str]
    labels: Labels | None


def read_results(
    runs: Sequence[Run], labels: Labels | None = None, read: Callable[[Run], object] | None = None
) -> Results:
    """`read` reads whatever else the caller needs of a run. Raises `Damaged` if no run can be read."""
    whole, damage = [], {}
    for run, name in zip(runs, names_of(runs), strict=True):
        try:
            source = source_of(run, summary := run.summary())
            if read:
                read(run)
        except UNREADABLE as error:
            damage[name] = str(error) if isinstance(error, Damaged) else f"{name}: {first_line(error)}"
        else:
            status = summary["status"]
            whole.append(Result(run, name, "", summary, source, "" if status == "finished" else status))
    if damage and not whole:
        raise Damaged(next(iter(damage.values())))
    groups = groups_of([result.run for result in whole], labels)
    whole = [result._replace(group=group) for result, group in zip(whole, groups, strict=True)]
    notes = [f"{name} cannot be read, and is left out: {reason}." for name, reason in damage.items()]
    notes += [note for result in whole if (note := _caveat(result))]
    repeats = find_repeats({n: (r.group, r.source) for n, r in enumerate(whole) if not r.left_out})
    for n, original in repeats.items():
        whole[n] = whole[n]._replace(left_out=f"repeats {whole[original].name}")
    notes += repeat_notes(repeats, [result.name for result in whole])
    return Results(whole, list(damage), notes, labels)


def source_of(run: Run, summary: Mapping[str, Any]) -> Source:
    """Raises `Damaged` if the run's manifest, settings or champion cannot be read."""
    config, task, finished = run.config, run.task, summary["status"] == "finished"
    if config.method != run.method:
        raise Damaged(f"{run.name} is a run of {run.method}, and its config.toml is for {config.method}")
    champion = {}
    with suppress(Mistake):  # It has no champion yet.
        champion = run.champion
    weights = [champion["critic"]] if "critic" in champion else [champion[key] for key in sorted(champion)]
    if run.method == "import":  # Its rows are results, but the run is not.
        return Source("")
    trajectory, length = repr((task.name, run.code, _decisive(config))), summary["progress"]["done"]
    if run.method == "teach":  # Its result is a table, which its critics decide.
        return Source("", trajectory + digest(array for _, array in sorted(run.inputs.items())), length)
    platform = [*(summary[key] for key in ("backend", "device", "host")), run.manifest.get("versions")]
    return Source(digest(weights) if weights else "", trajectory, length, repr(platform) if finished else "")


def digest(arrays: Iterable[Array]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def find_repeats(results: Mapping[int, tuple[str, Source]]) -> dict[int, int]:
    """From results' groups and sources: for each repeat, the result that counts in its place.

    That is the longest in its group, or else the first. A run of another length may count in another group.
    """
    repeats: dict[int, int] = {}
    counted: dict[str, list[int]] = {}
    for n in sorted(results, key=lambda n: -results[n][1].length):
        group, source = results[n]
        keys = [key for key in (source.content, source.trajectory) if key]
        for earlier in (m for key in keys for m in counted.get(key, [])):
            its_group, its = results[earlier]
            same_run = (its.trajectory, its.length) == (source.trajectory, source.length) and its.trajectory
            if source.repeats(its) and (its_group == group or same_run):
                repeats[n] = earlier
                break
        else:
            for key in keys:
                counted.setdefault(key, []).append(n)
    return dict(sorted(repeats.items()))


def repeat_notes(repeats: Mapping[int, int], names: Sequence[str]) -> list[str]:
    copies: dict[int, list[str]] = {}
    for n, original in repeats.items():
        copies.setdefault(original, []).append(names[n])
    return [f"{names[n]} counts once. Left out as repeats of it: {', '.join(copies[n])}." for n in copies]


def _decisive(config: Settings) -> dict[str, Any]:
    """The seed, and the settings that decide what is learned up to any one step."""
    ignored = {*INCIDENTAL, f"{config.unit}s", "assess_every"} - {"method", "seed"}
    return config.model_dump(exclude=ignored)


def _caveat(result: Result) -> str:
    """A sentence on a run that is unfinished, or damaged in a part that was not needed. Otherwise ""."""
    error = result.summary["error"] or result.run.damage()
    if not result.left_out:
        return f"{result.name} counts, though it is damaged: {error}." if error else ""
    state = f"{result.name} is {result.left_out}" + (f" ({error})" if error else "")
    if result.run.method == "teach":
        return f"{state}, so only its assessments so far are shown."
    return f"{state}, so it is left out of scores and tests."
