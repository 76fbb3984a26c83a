"""The Python state that a task keeps, in its instance and in the classes and modules that its code names."""

import hashlib
import random
import re
import sys
from collections import deque
from collections.abc import Collection, Iterator
from copy import copy
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from evoq.tasks.recipe import SCRIPT
from evoq.tasks.spaces import Env, layers_of

MOST_VARIABLES, MOST_WATCHED, DEEPEST, SMALL = 20_000, 200, 4, 1024
_SCALARS = (int, float, complex, str, bytes, type(None), np.generic)
_CONTAINERS = (list, tuple, deque, set, dict)


class Variable(NamedTuple):
    """`owner` is an object, a class or a dict. A `shared` variable outlives the instance."""

    owner: Any
    name: Any
    shared: bool

    @property
    def namespace(self) -> Any:
        return self.owner if isinstance(self.owner, dict) else vars(self.owner)


def variables_of(env: Env) -> dict[str, Variable]:
    """By their paths, which are the same in every process."""
    layers, found, seen = layers_of(env), dict[str, Variable](), set[int]()
    packages = {type(layer).__module__.partition(".")[0] for layer in layers} - {"gymnasium"} | {SCRIPT}
    waiting: deque[tuple[str, Any, bool]] = deque([("env", env, False)])
    while waiting and len(found) < MOST_VARIABLES:
        path, value, shared = waiting.popleft()
        if id(value) in seen or isinstance(value, (*_SCALARS, Space)):
            continue
        seen.add(id(value))
        for label, variable in _inside(value, shared, packages):
            found[key := f"{path}.{label}"] = variable
            waiting.append((key, variable.namespace[variable.name], variable.shared))
        if isinstance(value, list | tuple) and len(value) < SMALL:
            waiting += [(f"{path}.{n}", entry, shared) for n, entry in enumerate(value)]
        kinds = value.__bases__ if isinstance(value, type) else [type(value)]
        waiting += [(kind.__qualname__, kind, True) for kind in kinds if _is_own(_module_of(kind), packages)]
        for holder, attribute in [(MethodType | staticmethod | classmethod, "__func__"), (partial, "func")]:
            waiting += [(path, getattr(value, attribute), shared)] if isinstance(value, holder) else []
        waiting += [(f"{path}.get", value.fget, True)] if isinstance(value, property) else []
    return found


def _inside(value: Any, shared: bool, packages: set[str]) -> Iterator[tuple[str, Variable]]:
    if isinstance(value, FunctionType):
        if _is_own(_module_of(value), packages):
            names = [name for name in _names(value.__code__) if name in value.__globals__]
            yield from ((name, Variable(value.__globals__, name, True)) for name in names)
            held = {"defaults": value.__defaults__, "cells": list(map(_contents, value.__closure__ or ()))}
            yield from ((name, Variable(held, name, shared)) for name in held)
    elif isinstance(value, dict):
        yield from ((str(name), Variable(value, name, shared)) for name in value if len(value) < SMALL)
    else:
        lasting = isinstance(value, type | ModuleType)
        module = _module_of(value if lasting else type(value))
        if _is_own(module, packages) or (not lasting and module.startswith("gymnasium")):
            names = [name for name in getattr(value, "__dict__", ()) if name not in ("spec", "_cached_spec")]
            names = [name for name in names if name in ("__init__", "__call__") or not name.startswith("__")]
            yield from ((name, Variable(value, name, shared or lasting)) for name in names)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _names(code: CodeType) -> list[str]:
    inner = (name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const))
    return [*code.co_names, *inner]


def _module_of(value: Any) -> str:
    return str(getattr(value, "__name__" if isinstance(value, ModuleType) else "__module__", ""))


def is_opaque(env: Env) -> bool:
    """Whether it holds an object of another library, such as a physics engine's world."""
    values = [each.namespace[each.name] for each in variables_of(env).values() if not each.shared]
    packages = {_module_of(type(value)).partition(".")[0] for value in values}
    known = {"numpy", "gymnasium", *sys.stdlib_module_names}
    return any(not _is_own(package, {SCRIPT}) for package in packages - known)


def _is_own(module: str, packages: set[str]) -> bool:
    """Of installed packages, only those that hold the task are looked into."""
    package = module.partition(".")[0]
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "site-packages")
    installed = package in sys.stdlib_module_names or {"site-packages", "dist-packages"} & set(file.parts)
    return package in packages or not (installed or package == "evoq")


def digests(variables: dict[str, Variable]) -> dict[str, str]:
    """Those of shared variables have paths that begin with a slash."""
    return {
        f"/{path}" if each.shared else path: _digest(each.namespace[each.name])
        for path, each in variables.items()
    }


def _digest(value: Any, depth: int = 0) -> str:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, np.random.Generator):
        return str(value.bit_generator.state)
    if isinstance(value, np.random.RandomState | random.Random):
        return str(value.getstate() if isinstance(value, random.Random) else value.get_state())
    if isinstance(value, _CONTAINERS):
        entries = list(value.values() if isinstance(value, dict) else value)
        return str(
            [len(entries), *(_digest(each, depth + 1) for each in entries[-SMALL:] if depth < DEEPEST)]
        )
    if isinstance(value, _SCALARS) or _module_of(type(value)) in ("itertools", "types"):
        return re.sub(r"0x[0-9a-f]+", "", repr(value))
    return type(value).__name__


class Watch:
    """Finds, in microseconds, a change to variables that no episode had been seen to change."""

    def __init__(self, env: Env, paths: Collection[str]) -> None:
        watched = [each for path, each in variables_of(env).items() if f"/{path}" in paths or path in paths]
        values = [(each.namespace, each.name, each.namespace[each.name], each) for each in watched]
        values = [entry for entry in values if isinstance(entry[2], (*_SCALARS, *_CONTAINERS, np.ndarray))]
        values = values[:MOST_WATCHED]  # the nearest to the instance come first
        self._values = [entry[:3] for entry in values]
        self._sizes = [(value, len(value)) for _, _, value, _ in values if isinstance(value, _CONTAINERS)]
        arrays = [value for _, _, value, _ in values if isinstance(value, np.ndarray) and value.size <= SMALL]
        self._arrays = [(array, array.tobytes()) for array in arrays]
        self._shared = [(each, value, copy(value)) for _, _, value, each in values if each.shared]

    def changed(self) -> bool:
        rebound = [
            (space.get(name), value) for space, name, value in self._values if space.get(name) is not value
        ]
        return (
            any(_digest(now) != _digest(before) for now, before in rebound)
            or any(len(value) != size for value, size in self._sizes)
            or any(array.tobytes() != content for array, content in self._arrays)
        )

    def undo(self) -> None:
        """Put the shared variables back as they were."""
        for variable, value, saved in self._shared:
            if isinstance(value, list):
                value[:] = saved
            elif isinstance(value, np.ndarray) and value.flags.writeable:
                value[...] = saved
            elif isinstance(value, set | dict | deque):
                value.clear()
                (value.extend if isinstance(value, deque) else value.update)(saved)
            if variable.namespace.get(variable.name) is value:
                continue
            if isinstance(variable.owner, dict):
                variable.owner[variable.name] = value
            else:
                setattr(variable.owner, variable.name, value)
