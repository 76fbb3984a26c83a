"""Tasks by name."""

from pkgutil import resolve_name

from evoq.config.base import Settings
from evoq.errors import unknown
from evoq.tasks.base import Task

BUILT_IN = {
    "pendulum": "evoq.tasks.pendulum:Pendulum",
    "mountain-car": "evoq.tasks.mountain_car:MountainCar",
    "job-scheduling": "evoq.tasks.scheduling:JobScheduling",
}


def open_task(settings: Settings) -> Task:
    if settings.task not in BUILT_IN:
        raise unknown("task", settings.task, BUILT_IN)
    return resolve_name(BUILT_IN[settings.task])()
