"""Several tasks from Python, each a name, a `Task` or a function that makes a Gymnasium environment."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from evoq.config.objects import name_of, passing
from evoq.errors import Mistake


@contextmanager
def passing_tasks(settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """As `passing`, but `task` may be a list, which becomes the settings `task` and `other_tasks`."""
    tasks = settings.get("task")
    if not isinstance(tasks, list | tuple):
        with passing(settings) as named:
            yield named
        return
    if not tasks:
        raise Mistake("the list of tasks is empty: name at least one, or leave `task` out")
    with ExitStack() as stack:
        names = [stack.enter_context(passing({"task": task}))["task"] for task in _named_apart(tasks)]
        yield stack.enter_context(passing({**settings, "task": names[0], "other_tasks": names[1:]}))


def _named_apart(tasks: list[Any] | tuple[Any, ...]) -> Iterator[Any]:
    """Lambdas, partials and closures share their names, so each later one is named for its position."""
    seen: dict[str, Any] = {}
    for position, task in enumerate(tasks, 1):
        if not callable(task) or name_of(task) not in seen:
            yield seen.setdefault(name_of(task), task) if callable(task) else task
        elif not any(task is earlier for earlier in tasks[: position - 1]):
            yield _renamed(task, f"<task{position}>")


def _renamed(task: Callable[..., Any], name: str) -> Any:
    def make(**arguments: Any) -> Any:
        return task(**arguments)

    renamed: Any = type(name, (task,), {}) if isinstance(task, type) else make
    renamed.__module__, renamed.__qualname__ = name_of(task).partition(":")[0], name
    return renamed
