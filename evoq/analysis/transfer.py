"""How well critics teach on tasks that they did not learn: a matrix, and curves against a parameter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

from evoq.analysis.critics import Critic, counted_members
from evoq.analysis.statistics import Estimate, estimate
from evoq.analysis.tasks import base_name, built_in
from evoq.analysis.teaching_curves import ActorCurves
from evoq.config.task_names import arguments_of, identity_of

Usual = Mapping[str, Mapping[str, float]]
"""Parameters' usual values, by the task's name without its arguments."""


class TransferRow(NamedTuple):
    """A group's `critics` that `learned` one task, with one kind of actor, at its last assessment.

    `returns` has an estimate for each task, whose unit is the critic. `own` are the tasks that equal
    `learned`. `learned_value` is the varied parameter's in that task: a number, a range, a list or None.
    """

    group: str
    learned: str
    actor: str
    episodes: int
    critics: list[int]
    returns: dict[str, Estimate]
    own: list[str]
    learned_value: Any


@dataclass(frozen=True, eq=False)
class Transfer:
    """If the tasks differ in one `parameter`, `values` has its value in each, in rising order."""

    tasks: list[str]
    rows: list[TransferRow]
    parameter: str | None
    values: dict[str, float]

    def cells(self) -> list[dict[str, Any]]:
        return [
            {"group": row.group, "learned": row.learned, "actor": row.actor, "episodes": row.episodes}
            | {"task": task, "own_task": task in row.own, "parameter": self.parameter}
            | {"value": self.values.get(task), **found._asdict()}
            for row in self.rows
            for task, found in row.returns.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {"group": row.group, "learned": row.learned, "actor": [int(n) for n in row.actor.split(",")]}
            | {"episodes": row.episodes, "learned_value": row.learned_value}
            | {"returns": [self._cell(row, task) for task in self.tasks]}
            for row in self.rows
        ]
        return {"tasks": self.tasks, "parameter": self.parameter, "rows": rows}

    def _cell(self, row: TransferRow, task: str) -> dict[str, Any]:
        about = {"task": task, "value": self.values.get(task), "own_task": task in row.own}
        return about | row.returns[task]._asdict()


def transfer(critics: list[Critic], curves: list[ActorCurves], tasks: list[str], usual: Usual) -> Transfer:
    """An actor has no rows until it has been assessed on every task."""
    parameter, values = _varied(tasks, usual)
    by_actor: dict[str, dict[str, ActorCurves]] = {}
    for each in curves:
        by_actor.setdefault(each.actor, {})[each.task] = each
    rows = []
    for actor, by_task in by_actor.items():
        if by_task.keys() != set(tasks):
            continue
        means = {task: dict(zip(each.episodes, each.means, strict=True)) for task, each in by_task.items()}
        alike: dict[tuple[str, str, int], list[int]] = {}
        for group, numbers in counted_members(critics).items():
            for n in numbers:
                if assessed := set.intersection(*(set(each.episodes_of(n)) for each in by_task.values())):
                    alike.setdefault((group, critics[n].task.name, max(assessed)), []).append(n)
        for (group, learned, episodes), numbers in alike.items():
            returns = {task: estimate(means[task][episodes][numbers]) for task in tasks}
            own = [task for task in tasks if _equal(task, learned, usual)]
            value = _learned_value(learned, tasks[0], parameter, usual)
            rows.append(TransferRow(group, learned, actor, episodes, numbers, returns, own, value))
    return Transfer(tasks, rows, parameter, values)


def learned_values(learned: Any) -> list[float]:
    """A row's `learned_value` as numbers: the one, the choices, or the ends of the range."""
    if isinstance(learned, dict):
        return list(learned.values())
    return learned if isinstance(learned, list) else [] if learned is None else [learned]


def _parameters(name: str, usual: Usual) -> dict[str, Any]:
    kind = built_in(name)
    return {**(kind.parameters if kind else usual.get(identity_of(name), {})), **arguments_of(name)}


def _differing(names: list[str], usual: Usual) -> list[str]:
    first, *others = every = [_parameters(name, usual) for name in names]
    keys = dict.fromkeys(key for parameters in every for key in parameters)
    return [key for key in keys if any(other.get(key) != first.get(key) for other in others)]


def _equal(first: str, second: str, usual: Usual) -> bool:
    return base_name(first) == base_name(second) and not _differing([first, second], usual)


def _varied(tasks: list[str], usual: Usual) -> tuple[str | None, dict[str, float]]:
    """A task in which the parameter is a range or a choice has no value, and nor has a second with one."""
    differing = _differing(tasks, usual) if len(set(map(base_name, tasks))) == 1 else []
    if len(differing) != 1:
        return None, {}
    by_value: dict[float, str] = {}
    for task in tasks:
        if _is_number(value := _parameters(task, usual).get(differing[0])):
            by_value.setdefault(float(value), task)
    values = {task: value for value, task in sorted(by_value.items())}
    return (differing[0], values) if len(values) > 1 else (None, {})


def _learned_value(learned: str, taught: str, parameter: str | None, usual: Usual) -> Any:
    """None unless the task that was learned differs from those taught on in nothing else."""
    alike = base_name(learned) == base_name(taught) and set(_differing([learned, taught], usual)) <= {
        parameter
    }
    value = _parameters(learned, usual).get(parameter) if parameter and alike else None
    if isinstance(value, tuple) and len(value) == 2 and all(map(_is_number, value)):
        return {"low": value[0], "high": value[1]}
    return value if all(map(_is_number, value if isinstance(value, list) else [value])) else None


def _is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)
