"""The user's own code, such as a task or a strategy. It is imported only to train."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

from evoq.errors import Failure, Mistake, first_line


def import_own(name: str) -> ModuleType:
    """A module that is installed, or lies in the current folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    invalidate_caches()
    try:
        return import_module(name)
    except Exception as error:
        raise Mistake(f"cannot import {name}: {first_line(error)}") from error


@contextmanager
def their_errors(who: str) -> Iterator[None]:
    """An exception inside becomes a one-line `Failure` that says whose it was."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise their_failure(who, error) from error


def their_failure(who: str, error: BaseException) -> Failure:
    return Failure(f"{who} raised {first_line(error)}")
