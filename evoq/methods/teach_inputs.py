"""What a teaching run's inputs record beside its critics' weights. Runs of format 1 have only the roster."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evoq.arrays import Array, Arrays, group_of
from evoq.config.actor_critic import ActorCriticSettings
from evoq.config.base import Settings
from evoq.config.resolve import validate
from evoq.config.task_names import identity_of
from evoq.tasks.base import Environment, TaskInfo
from evoq.tasks.compiled import CompiledEnvironment


def as_array(value: Any) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _read(inputs: Arrays, name: str, otherwise: Any) -> Any:
    return json.loads(inputs[name].tobytes()) if name in inputs else otherwise


def pack_origins(tasks: Sequence[TaskInfo], settings: Sequence[Settings | None]) -> Arrays:
    """For each critic, the task that it learned and the settings that trained it."""
    distinct = {task: n for n, task in enumerate(dict.fromkeys(tasks))}
    origins = [
        {"task": distinct[task], "settings": own and own.model_dump(mode="json")}
        for task, own in zip(tasks, settings, strict=True)
    ]
    return {"origins": as_array(origins), "learned": as_array([task.to_json() for task in distinct])}


def learned_tasks(inputs: Arrays, otherwise: TaskInfo) -> list[TaskInfo]:
    tasks = [TaskInfo.from_json(task) for task in _read(inputs, "learned", [])]
    origins = _read(inputs, "origins", [])
    return [tasks[origin["task"]] for origin in origins] or [otherwise] * len(group_of("hidden", inputs))


def own_settings(inputs: Arrays) -> list[ActorCriticSettings | None]:
    """Each critic's, or None if no actor is known to have learned from it, as with an import."""
    origins = _read(inputs, "origins", [{"settings": None}] * len(group_of("hidden", inputs)))
    found = (origin["settings"] and validate(origin["settings"]) for origin in origins)
    return [own if isinstance(own, ActorCriticSettings) else None for own in found]


def pack_tasks(tasks: Sequence[Environment]) -> Arrays:
    """The manifest records the first task, and this the others, and all their parameters' usual values."""
    usual = {identity_of(t.info.name): t.kind.parameters for t in tasks if isinstance(t, CompiledEnvironment)}
    others = [task.info.to_json() for task in tasks[1:]]
    return {"other_tasks": as_array(others), "parameters": as_array(usual)} if others else {}


def recorded_tasks(inputs: Arrays) -> dict[str, TaskInfo]:
    tasks: Iterable[TaskInfo] = map(TaskInfo.from_json, _read(inputs, "other_tasks", []))
    return {task.name: task for task in tasks}


def usual_parameters(inputs: Arrays) -> dict[str, dict[str, float]]:
    """By the task's name without its arguments."""
    return dict(_read(inputs, "parameters", {}))
