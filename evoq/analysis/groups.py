"""Which runs belong together: those of one method, settings and code, unless they are labelled."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from evoq.analysis.tasks import base_name
from evoq.config.resolve import setting_names
from evoq.config.words import as_typed, natural_order
from evoq.errors import Mistake
from evoq.store.run import Run

Labels = Mapping[str, str]
"""A group's label by the name, or glob, of its runs. The first that matches decides."""

INCIDENTAL = ("method", "seed", "checkpoint_seconds")
"""Settings that do not set runs of one method apart."""
MOST_NAMED = 3
MOST_GROUPS = 40
IMPORTED = " (imported)"
"""It ends the group of imported critics whose label is also a group of trained runs."""


def names_of(runs: Sequence[Run]) -> list[str]:
    """Each run's name, or its path where two share a name."""
    counts = Counter(run.name for run in runs)
    return [run.name if counts[run.name] == 1 else str(run.path) for run in runs]


def settings_of(run: Run) -> dict[str, Any]:
    """The settings that can set a run apart, those most often changed first."""
    config = run.config
    values = config.model_dump()
    return {name: values[name] for name in setting_names(config) if name not in INCIDENTAL}


def groups_of(runs: Sequence[Run], labels: Labels | None = None, any_length: bool = False) -> list[str]:
    """Each run's group, such as "eq" or "eq population=64". An import's is its label, or else its name.

    Not even a label joins runs on different tasks or code. If `any_length`, length sets no run apart.
    """
    settings, names = [settings_of(run) for run in runs], names_of(runs)
    if any_length:
        settings = [each | {f"{run.config.unit}s": 1} for run, each in zip(runs, settings, strict=True)]
    groups = [label_for(labels, run.name, name) for run, name in zip(runs, names, strict=True)]
    for method in {run.method for run in runs} - {"import"}:
        numbers = [n for n, run in enumerate(runs) if run.method == method and not groups[n]]
        for n, group in zip(numbers, _described(method, [settings[n] for n in numbers]), strict=True):
            groups[n] = group
    trained = {group for run, group in zip(runs, groups, strict=True) if run.method != "import"}
    for n in [n for n, group in enumerate(groups) if not group]:
        label = settings[n]["group"] or names[n]
        groups[n] = label + IMPORTED if label in trained else label
    groups = _split(groups, [f" on {run.task.name}" for run in runs])
    return _split(groups, [f" (code {run.code[:8]})" if run.code else "" for run in runs])


def _split(groups: list[str], suffixes: list[str]) -> list[str]:
    """Add the suffixes in those groups where they differ. An empty one is unknown, and differs from none."""
    found: dict[str, set[str]] = {}
    for group, suffix in zip(groups, suffixes, strict=True):
        found.setdefault(group, set()).add(suffix)
    return [
        group + suffix if len(found[group] - {""}) > 1 else group
        for group, suffix in zip(groups, suffixes, strict=True)
    ]


def regrouped(group: str, label: str, task: str) -> str:
    """`label`, if there is one, in place of a group. What was set apart by its task or code stays apart."""
    if not label:
        return group
    code, on = (
        re.search(r" \(code \w+\)$", group),
        re.search(r" on ([\w:.-]+)(\(.*?\))?(?= \(code |$)", group),
    )
    return label + (on[0] if on and base_name(on[1]) == base_name(task) else "") + (code[0] if code else "")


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
    """Each group's positions. Groups come as they first appear, or by number where only numbers differ."""
    members: dict[str, list[int]] = {}
    for n, group in enumerate(groups):
        members.setdefault(group, []).append(n)
    families: dict[str, list[str]] = {}
    for group in members:
        families.setdefault(re.sub(r"-?[0-9][-+0-9.,e]*", "0", group), []).append(group)
    return {g: members[g] for family in families.values() for g in sorted(family, key=natural_order)}


def check_count(groups: Iterable[str]) -> None:
    """Every two groups are compared, so their number has a limit."""
    if (count := len(set(groups))) > MOST_GROUPS:
        raise Mistake(
            f"these runs fall into {count} groups, and at most {MOST_GROUPS} can be compared: "
            "choose fewer, or join some with --group LABEL=GLOB"
        )


def listing(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _described(method: str, settings: list[dict[str, Any]]) -> list[str]:
    def kinds(names: list[str]) -> int:
        return len({tuple(as_typed(values[name]) for name in names) for values in settings})

    differing = [name for name in (settings[0] if settings else ()) if kinds([name]) > 1]
    named = differing
    if len(differing) > MOST_NAMED:  # Name only enough settings to tell the groups apart.
        named = [name for n, name in enumerate(differing) if kinds(differing[: n + 1]) > kinds(differing[:n])]
    more = ["..."] if named != differing else []
    return [" ".join([method, *(f"{n}={as_typed(values[n])}" for n in named), *more]) for values in settings]
