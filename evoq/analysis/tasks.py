"""What the analysis knows of a task from its name. A user's own code is never imported."""

from dataclasses import replace

from evoq.config.task_names import TASKS, arguments_of, canonical_task, class_of, identity_of
from evoq.task import Task
from evoq.tasks.base import TaskInfo
from evoq.tasks.trace import describe

_TWINS = {
    spelling: name
    for name, task in TASKS.items()
    if task.twin
    for spelling in (task.twin, task.twin.partition("-v")[0])
}


def base_name(name: str) -> str:
    """The name without its arguments. Gymnasium's original of a built-in task has the built-in one's."""
    return _TWINS.get(identity_of(name), identity_of(name))


def built_in(name: str) -> type[Task] | None:
    """The built-in `Task` that a name stands for, or whose original it is."""
    kind = class_of(base_name(name)) if base_name(name) in TASKS else None
    return kind if kind and issubclass(kind, Task) else None


def equivalent_name(name: str) -> str:
    """One name for all equal tasks: pendulum for Pendulum-v1, and for pendulum(g=10)."""
    kind = built_in(name)
    if kind is None or not (given := arguments_of(name)).keys() <= kind.parameters.keys():
        return name
    changed = (f"{key}={value!r}" for key, value in given.items() if value != kind.parameters[key])
    return canonical_task(f"{base_name(name)}({', '.join(changed)})")


def spaces_of(task: TaskInfo) -> tuple[object, ...]:
    """Critics take the same inputs, and so can share a map, if this is equal for their tasks."""
    return base_name(task.name), task.observations, task.action_low, task.action_high


def with_names(task: TaskInfo) -> TaskInfo:
    """Gymnasium names no observation or action, so the original of a built-in task borrows its twin's."""
    if (kind := built_in(task.name)) is None:
        return task
    twin = describe(kind, task.name)
    return replace(twin, horizon=task.horizon) if twin.observations == task.observations else task
