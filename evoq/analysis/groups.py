"""Which runs belong together: those of one method and the same settings, unless they are labelled."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from evoq.config.resolve import ordered_names
from evoq.config.words import as_typed
from evoq.errors import Mistake
from evoq.store.run import Run

Labels = Mapping[str, str]
"""A group's label by the name, or glob, of its runs. The first that matches decides."""

INCIDENTAL = ("method", "seed", "checkpoint_seconds")
"""Settings that do not set runs of one method apart."""
MOST_NAMED = 3
MOST_GROUPS = 40


def names_of(runs: Sequence[Run]) -> list[str]:
    """Each run's name, or its path where two share a name."""
    counts = Counter(run.name for run in runs)
    return [run.name if counts[run.name] == 1 else str(run.path) for run in runs]


def settings_of(run: Run) -> dict[str, Any]:
    """The settings that can set a run apart, those most often changed first."""
    config = run.config
    values = config.model_dump()
    return {name: values[name] for name in ordered_names(type(config)) if name not in INCIDENTAL}


def groups_of(runs: Sequence[Run], labels: Labels | None = None) -> list[str]:
    """Each run's group, such as "eq" or "eq population=64". An import's is its label, or else its name."""
    settings, names = [settings_of(run) for run in runs], names_of(runs)
    groups = [label_for(labels, run.name, name) for run, name in zip(runs, names, strict=True)]
    for method in {run.method for run in runs}:
        numbers = [n for n, run in enumerate(runs) if run.method == method and not groups[n]]
        if method == "import":
            found = [settings[n]["group"] or names[n] for n in numbers]
        else:
            found = _described(method, [settings[n] for n in numbers])
        for n, group in zip(numbers, found, strict=True):
            groups[n] = group
    return groups


def label_for(labels: Labels | None, *names: str) -> str:
    """The label of whatever goes by these names, or "" if it has none."""
    for pattern, label in (labels or {}).items():
        if any(name == pattern or fnmatchcase(name, pattern) for name in names):
            return label
    return ""


def parse_labels(assignments: Iterable[str]) -> dict[str, str]:
    """LABEL=GLOB pairs. A label may itself hold an equals sign."""
    labels: dict[str, str] = {}
    for assignment in assignments:
        label, _, pattern = (part.strip() for part in assignment.rpartition("="))
        if not (label and pattern):
            raise Mistake(f"--group takes LABEL=GLOB, such as small='a-*', not {assignment!r}")
        labels.setdefault(pattern, label)
    return labels


def members_of(groups: Sequence[str]) -> dict[str, list[int]]:
    """Each group's positions, with groups in order of first appearance."""
    members: dict[str, list[int]] = {}
    for n, group in enumerate(groups):
        members.setdefault(group, []).append(n)
    return members


def check_count(groups: Iterable[str]) -> None:
    """Every two groups are compared, so their number has a limit."""
    if (count := len(set(groups))) > MOST_GROUPS:
        raise Mistake(
            f"these runs fall into {count} groups, and at most {MOST_GROUPS} can be compared: "
            "choose fewer, or join some with --group LABEL=GLOB"
        )


def _described(method: str, settings: list[dict[str, Any]]) -> list[str]:
    def kinds(names: list[str]) -> int:
        return len({tuple(as_typed(values[name]) for name in names) for values in settings})

    differing = [name for name in (settings[0] if settings else ()) if kinds([name]) > 1]
    named = differing
    if len(differing) > MOST_NAMED:  # as between two presets: name only enough to tell the groups apart
        named = [name for n, name in enumerate(differing) if kinds(differing[: n + 1]) > kinds(differing[:n])]
    more = ["..."] * (named != differing)
    return [" ".join([method, *(f"{n}={as_typed(values[n])}" for n in named), *more]) for values in settings]
