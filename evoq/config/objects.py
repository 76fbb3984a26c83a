"""The user's classes and functions. Settings name one as module:name, and Python may pass the object."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from operator import attrgetter
from typing import Any

from evoq.config.plugins import import_own
from evoq.errors import Mistake

ROLES = ("task", "strategy", "fitness")
"""The settings that take objects."""

_passed: ContextVar[Mapping[str, Any]] = ContextVar("passed")


def name_of(value: Any) -> str:
    named = getattr(value, "func", value)  # a functools.partial
    named = named if hasattr(named, "__qualname__") else type(named)
    return f"{named.__module__}:{named.__qualname__}"


@contextmanager
def passing(settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The settings with names in place of objects, which `find_object` gives back inside the block."""
    objects = {role: settings[role] for role in ROLES if callable(settings.get(role))}
    # Each name is its role's alone, as two lambdas have the same.
    names = {role: name_of(value).replace("<lambda>", f"<{role}>") for role, value in objects.items()}
    token = _passed.set({**_passed.get({}), **{names[role]: value for role, value in objects.items()}})
    try:
        yield {**settings, **names}
    finally:
        _passed.reset(token)


def passed_object(name: str) -> Any:
    """The object of this name, if it was passed and importing the name would not give it. Else None."""
    value = _passed.get({}).get(name)
    return None if value is None or value is _imported(name, strictly=False) else value


def find_object(name: str) -> Any:
    """What module:name stands for, or None if the module has no such thing."""
    return _passed.get({}).get(name) or _imported(name)


def require_object(name: str, role: str) -> Any:
    if (found := find_object(name)) is not None:
        return found
    module, _, attribute = name.partition(":")
    if module == "__main__" or "<" in attribute:
        cure = f"from Python, pass it again, as in evoq.resume(run, {role}=...)"
        raise Mistake(f"the {role} {name} cannot be imported: {cure}")
    raise Mistake(f"{role} {name}: {module} has no {attribute}")


def _imported(name: str, strictly: bool = True) -> Any:
    module, _, attribute = name.partition(":")
    try:
        return attrgetter(attribute)(import_own(module))
    except AttributeError:
        return None
    except Mistake:
        if strictly:
            raise
        return None
