"""How kernels are compiled, and the disk cache that spares later runs the wait."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
from filelock import BaseFileLock, FileLock, Timeout
from numba.core import event
from numba.core.codegen import get_host_cpu_features

from evoq.learning.cache import cache_folder
from evoq.learning.learner import Pulse

Function = TypeVar("Function", bound=Callable[..., Any])

_features = numba.config.CPU_FEATURES
FEATURES: str = get_host_cpu_features() if _features is None else _features

# Kernels never allocate, so arrays need no reference counts. Full fastmath would assume there is no NaN.
OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": {"contract"}}
_INNER = {**OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """A small kernel that melts into its caller's loop, which can then be vectorised."""
    return cast(Function, numba.njit(**_INNER, forceinline=True)(function))


def pasted(function: Function) -> Function:
    """A kernel that is never compiled alone, which would compile every large kernel below it once more."""
    return cast(Function, numba.njit(**_INNER, inline="always")(function))


def apart(function: Function) -> Function:
    """A large kernel. One that is not marked so is inlined wherever its caller is."""
    return cast(Function, numba.njit(**_INNER, forceinline=False)(function))


@cache
def _folder(sources: tuple[str, ...]) -> Path:
    """Numba notices edits only in an entry point's own file, so the folder is named for all its sources."""
    processor = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    digest = hashlib.sha256(f"{numba.__version__} {processor} {FEATURES}".encode())
    for pattern in ("learning/cpu/compiler.py", *sources):
        for source in sorted(Path(__file__).parents[2].glob(pattern)):
            digest.update(source.read_bytes())
    return cache_folder() / "numba" / digest.hexdigest()[:16]


class _Pulsing(event.Listener):  # type: ignore[misc]
    def __init__(self, pulse: Pulse) -> None:
        self.pulse = pulse

    def on_start(self, _: object) -> None:
        self.pulse()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def cached(sources: tuple[str, ...], pulse: Pulse = lambda: None) -> Iterator[None]:
    """Compile with `cache=True` inside this. Of jobs that start at once, one compiles and the rest load.

    `sources` are globs, within the package, of every file that the compiled code comes from.
    """
    usual = numba.config.CACHE_DIR
    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:run_pass", _Pulsing(pulse)))
        try:
            _folder(sources).mkdir(parents=True, exist_ok=True)
            lock = FileLock(_folder(sources) / "lock", is_singleton=True)
            while not _acquired(lock):
                pulse()
            stack.callback(lock.release)
            numba.config.CACHE_DIR = str(_folder(sources))
        except OSError:  # a read-only home, as on many compute nodes
            numba.config.CACHE_DIR = stack.enter_context(tempfile.TemporaryDirectory())
        try:
            yield
        finally:
            numba.config.CACHE_DIR = usual


def _acquired(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        return False
    return True


def entry_point(function: Callable[..., Any], sources: tuple[str, ...], *example: Any) -> Callable[..., Any]:
    """Compile, or load, a kernel that Python calls with arguments like these. It releases the GIL."""
    return _entry_point(function, sources, tuple(numba.typeof(argument) for argument in example))


@cache
def _entry_point(
    function: Callable[..., Any], sources: tuple[str, ...], signature: Any
) -> Callable[..., Any]:
    with cached(sources):
        return numba.njit(signature, cache=True, nogil=True, **OPTIONS)(function)
