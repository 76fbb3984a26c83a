"""Tasks by name."""

from pkgutil import resolve_name

from evoq.config.base import Settings
from evoq.config.catalogue import TASKS
from evoq.tasks.base import Environment


def open_task(settings: Settings) -> Environment:
    if settings.task in TASKS:
        return resolve_name(TASKS[settings.task])()
    from evoq.tasks.gym import GymEnvironment

    return GymEnvironment(settings.task, list(TASKS))
