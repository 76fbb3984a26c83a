"""Tasks as users name them: `name`, `module:Name`, and either with arguments in brackets."""

import ast
import math
import re
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, NamedTuple

from evoq.config.objects import find_object, name_of
from evoq.config.words import usual_spelling
from evoq.errors import Mistake, brief
from evoq.task import Task


class BuiltIn(NamedTuple):
    """`good_score` is a return that the default settings come close to. `twin` is Gymnasium's equal."""

    place: str
    good_score: float
    twin: str = ""


TASKS = {
    "pendulum": BuiltIn("evoq.tasks.builtin.pendulum:Pendulum", -150, "Pendulum-v1"),
    "cartpole-swingup": BuiltIn("evoq.tasks.builtin.swingup:CartPoleSwingUp", 131),
    "reacher": BuiltIn("evoq.tasks.builtin.reacher:Reacher", -6),
    "lander": BuiltIn("evoq.tasks.builtin.lander:Lander", 128),
    "mountain-car-continuous": BuiltIn(
        "evoq.tasks.builtin.mountain_car:MountainCarContinuous", 93.5, "MountainCarContinuous-v0"
    ),
    "cartpole": BuiltIn("evoq.tasks.builtin.cartpole:CartPole", 500, "CartPole-v1"),
    "acrobot": BuiltIn("evoq.tasks.builtin.acrobot:Acrobot", -76.6, "Acrobot-v1"),
    "mountain-car": BuiltIn("evoq.tasks.mountain_car:MountainCar", -52),
    "job-scheduling": BuiltIn("evoq.tasks.scheduling:JobScheduling", -7400),
}

PAPERS_TASKS = ("pendulum", "mountain-car", "job-scheduling")
"""Their networks take raw observations, as in the papers."""

_GYMNASIUM_IDS = ("Pendulum", "MountainCar", "MountainCarContinuous", "CartPole", "Acrobot", "Reacher")
"""Spelled just so, these are Gymnasium's names for the latest versions of its own tasks."""


def identity_of(name: str) -> str:
    """The name without its arguments."""
    return name.partition("(")[0].strip()


def arguments_of(name: str) -> dict[str, Any]:
    """The arguments in brackets after a name, which are Python literals."""
    _, bracket, rest = name.partition("(")
    try:
        call = ast.parse(f"task({rest.strip() if bracket else ')'}", mode="eval").body
        if (
            not isinstance(call, ast.Call)
            or not isinstance(call.func, ast.Name)
            or call.args
            or not all(word.arg for word in call.keywords)
        ):
            raise ValueError
        arguments = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
        if len(arguments) < len(call.keywords):
            raise ValueError
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        cure = "write each argument once, as in pendulum(g=9.8, m=(0.8, 1.2)), and quote text"
        raise Mistake(f"cannot read the task {brief(name)}: {cure}") from None
    return arguments


def canonical_task(name: Any) -> Any:
    """A built-in task's usual spelling, so that equal tasks have equal names. A class is module:Name."""
    name = name_of(name) if isinstance(name, type) else name
    name = next((key for key, task in TASKS.items() if task.place == name), name)
    if not isinstance(name, str) or identity_of(name) in _GYMNASIUM_IDS:
        return name
    spellings = {**{task: task for task in TASKS}, "server job scheduling": "job-scheduling"}
    identity = spellings.get(usual_spelling(identity_of(name), spellings))
    if identity is None:
        return name
    arguments = ", ".join(f"{key}={_plain(value)!r}" for key, value in sorted(arguments_of(name).items()))
    return f"{identity}({arguments})" if arguments else identity


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(map(_plain, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def own_object(name: str) -> Any:
    """What module:Name stands for, if it is no Gymnasium id with a version. This imports the module."""
    return find_object(identity_of(name)) if _may_be_an_object(identity_of(name)) else None


def own_task(name: str) -> type[Any] | None:
    found = own_object(name)
    return found if isinstance(found, type) and issubclass(found, Task) else None


def _may_be_an_object(identity: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.<>]+", identity) is not None


def class_of(name: str) -> type[Any] | None:
    """A built-in task's class, or a `Task` of the user's. None for any other name."""
    return resolve_name(TASKS[identity_of(name)].place) if identity_of(name) in TASKS else own_task(name)


def kinds_of(name: str) -> list[str]:
    """The keys of `Settings.by_task` that apply to a task, from the general to the particular."""
    identity = identity_of(name)
    if identity in PAPERS_TASKS:
        return ["compiled"] if is_family(name) else [identity]
    with suppress(Mistake):  # it is named when the task is opened
        if identity in TASKS or own_task(name):
            return ["compiled", identity]
    return ["gymnasium"]


def choices_of(name: str) -> list[int]:
    """For each parameter that varies, how many values it lists, or 1 for a range. It imports nothing."""
    identity = identity_of(name)
    if identity in TASKS or _may_be_an_object(identity):
        with suppress(Mistake):
            varying = [value for value in arguments_of(name).values() if isinstance(value, tuple | list)]
            return [len(value) if isinstance(value, list) else 1 for value in varying]
    return []


def is_family(name: str) -> bool:
    return bool(choices_of(name))


def usual_draws(name: str) -> int:
    """Every combination of a family's choices, if there are few, and at least two."""
    choices = choices_of(name)
    return max(2, *choices, min(math.prod(choices), 8)) if choices else 1
