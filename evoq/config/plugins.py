"""The user's own code, such as a task or a strategy. It is imported only to train."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from evoq.errors import Failure, Mistake, first_line


def import_own(name: str, quiet: bool = False) -> ModuleType:
    """A module that lies in the current folder, or else is installed.

    What it prints goes to the standard error, or nowhere if `quiet`, as the standard output is for results.
    """
    folder, package = str(Path.cwd()), name.partition(".")[0]
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that no other file there hides a library's own imports
    if name in sys.modules and package not in sys.stdlib_module_names:
        return sys.modules[name]
    invalidate_caches()
    spec = PathFinder.find_spec(package, [folder]) if package != "__main__" else None
    own = spec if spec and spec.has_location else None
    in_use = sys.modules.get(package) if package in sys.stdlib_module_names else None
    if own and in_use and getattr(in_use, "__file__", None) != own.origin:
        raise Mistake(f"{package} is also a module of Python's own that is in use: give yours another name")
    try:
        with _diverted(quiet):
            if own and package not in sys.modules:
                _load(own)
            return import_module(name)
    except (Exception, SystemExit) as error:
        raise Mistake(f"cannot import {name}: {first_line(error)}") from error


def _load(spec: ModuleSpec) -> None:
    assert spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise


@contextmanager
def _diverted(quiet: bool) -> Iterator[None]:
    """By descriptor, as compiled libraries print too."""
    flush_output()
    with ExitStack() as stack, Path(os.devnull).open("w") as nowhere:
        with suppress(OSError):  # there is no standard output
            for descriptor in (1, 2) if quiet else (1,):
                stack.callback(os.close, saved := os.dup(descriptor))
                stack.callback(os.dup2, saved, descriptor)
                os.dup2(nowhere.fileno() if quiet else 2, descriptor)
        stack.callback(flush_output)
        yield


def flush_output() -> None:
    """Python's buffers, and C's."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    ctypes.CDLL(None).fflush(None)


@contextmanager
def their_errors(who: str) -> Iterator[None]:
    """An exception inside becomes a one-line `Failure` that says whose it was."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise their_failure(who, error) from error


def their_failure(who: str, error: BaseException) -> Failure:
    if isinstance(error, Failure) and str(error).startswith(who):  # another process has named it already
        return error
    return Failure(f"{who} raised {first_line(error)}")
