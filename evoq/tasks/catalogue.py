"""Opens a task by its name."""

from evoq.config.task_names import PAPERS_TASKS, arguments_of, class_of, identity_of
from evoq.errors import Mistake
from evoq.task import Task
from evoq.tasks.base import Environment
from evoq.tasks.compiled import CompiledEnvironment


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
