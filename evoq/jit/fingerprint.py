"""A digest of all that a compiler reads from a function: its code, and the values that it freezes into it."""

import hashlib
from collections.abc import Iterator
from enum import EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(*values: Any) -> str:
    """It follows functions to the constants, helpers and closures that they use, wherever these lie."""
    return hashlib.sha256(repr(list(_parts(values, (), []))).encode()).hexdigest()[:16]


def _parts(value: Any, names: tuple[str, ...], seen: list[Any]) -> Iterator[object]:
    """`names` are those that the enclosing function uses, which pick the attributes of a module."""
    value = getattr(value, "py_func", value)  # a function that Numba has wrapped
    if isinstance(value, FunctionType | ModuleType):
        visit = value, names if isinstance(value, ModuleType) else ()
        if visit in seen:
            yield "again", seen.index(visit)
            return
        seen.append(visit)
    own, children = _contents(value, names)
    yield own, len(children)
    for child in children:
        yield from _parts(child, _names(value.__code__) if isinstance(value, FunctionType) else names, seen)


def _contents(value: Any, names: tuple[str, ...]) -> tuple[object, list[Any]]:
    """What a value is by itself, and the values that it refers to."""
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        used = _among(_names(value.__code__), value.__globals__)
        return "function", [value.__code__, value.__defaults__, cells, used]
    if isinstance(value, CodeType):
        return (value.co_code, value.co_names, value.co_varnames), list(value.co_consts)
    if isinstance(value, ModuleType):
        return value.__name__, [] if value is np else _among(names, vars(value))
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()), []
    if isinstance(value, tuple | list):
        return (type(value).__name__, getattr(value, "_fields", ())), list(value)
    if isinstance(value, frozenset):
        return "set", sorted(value, key=repr)
    if isinstance(value, EnumMeta):
        return "enum", list(value)
    if hasattr(value, "__qualname__"):  # a class or a built-in function, whose repr may hold an address
        return (value.__module__, value.__qualname__, getattr(value, "_fields", ())), []
    return repr(value), []


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const))
    return (*code.co_names, *inner)


def _among(names: tuple[str, ...], namespace: dict[str, Any]) -> list[Any]:
    return [(name, namespace[name]) for name in names if name in namespace]
