"""Opens a task by its name."""

from pkgutil import resolve_name
from typing import Any

from evoq.config.task_names import PAPERS_TASKS, TASKS, arguments_of, identity_of, own_task
from evoq.errors import Mistake
from evoq.tasks.base import Environment
from evoq.tasks.compiled import CompiledEnvironment
from evoq.task import Task


def class_of(name: str) -> type[Any] | None:
    """A built-in task's class, or a `Task` of the user's. None for any other name."""
    return resolve_name(TASKS[identity_of(name)].place) if identity_of(name) in TASKS else own_task(name)


def open_task(name: str) -> Environment:
    """A built-in task, a `Task` of the user's, or else Gymnasium's."""
    identity = identity_of(name)
    kind = class_of(name)
    if kind is None:
        from evoq.tasks.gym import GymEnvironment

        return GymEnvironment(name)
    if issubclass(kind, Task):
        return CompiledEnvironment(kind, name, arguments_of(name), scaled=identity not in PAPERS_TASKS)
    if arguments_of(name):
        raise Mistake(f"{identity} has no parameters: see `evoq tasks` for the tasks that have")
    return kind()
