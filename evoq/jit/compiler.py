"""How kernels are compiled, and the disk cache that spares later runs the wait."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
from filelock import BaseFileLock, FileLock, Timeout
from numba.core import event, serialize
from numba.core.caching import NullCache
from numba.core.ccallback import CFunc
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler import CompileResult
from numba.extending import register_jitable

from evoq.jit import OnTick
from evoq.jit.cache import cache_folder, read_entry, write_entry

Function = TypeVar("Function", bound=Callable[..., Any])

_features = numba.config.CPU_FEATURES
FEATURES: str = get_host_cpu_features() if _features is None else _features

# Kernels never allocate, so arrays need no reference counts. Full fastmath would assume there is no NaN.
OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": {"contract"}}
_INNER = {**OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_compiled: dict[tuple[str, str, Any], Any] = {}


def rebind(function: Callable[..., Any], **names: Any) -> Callable[..., Any]:
    """A copy of `function` that sees other values for some of its module's globals."""
    seen = function.__globals__ | names
    copy = FunctionType(function.__code__, seen, None, function.__defaults__, function.__closure__)
    copy.__qualname__ = function.__qualname__
    return copy


def also_in_kernels(function: Function) -> Function:
    """A small function that both Python and kernels call."""
    return cast(Function, register_jitable(**_INNER, forceinline=True)(function))


def inlined(function: Function) -> Function:
    """A small kernel that melts into its caller's loop, which can then be vectorised."""
    return cast(Function, numba.njit(**_INNER, forceinline=True)(function))


def inline_always(function: Function) -> Function:
    """A kernel that is never compiled alone, which would compile every large kernel below it once more."""
    return cast(Function, numba.njit(**_INNER, inline="always")(function))


def noinline(function: Function) -> Function:
    """A large kernel. One that is not marked so is inlined wherever its caller is."""
    return cast(Function, numba.njit(**_INNER, forceinline=False)(function))


@cache
def _sources_digest(sources: tuple[str, ...]) -> str:
    processor = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    tools = f"{sys.implementation.cache_tag} {numba.__version__} {llvmlite.binding.get_process_triple()}"
    digest = hashlib.sha256(f"{tools} {processor} {FEATURES}".encode())
    for pattern in ("jit/*.py", *sources):
        for source in sorted(Path(__file__).parents[1].glob(pattern)):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _folder(sources: tuple[str, ...]) -> Path:
    """It is named for the kernels' sources, the compiler and the processor."""
    return cache_folder() / "numba" / _sources_digest(sources)


class _Entry(NullCache):  # type: ignore[misc]
    """One kernel on disk. Numba's own cache runs damaged files, and ends the process on a full disk."""

    def __init__(self, function: Callable[..., Any], sources: tuple[str, ...], signature: Any) -> None:
        name = f"{function.__module__}.{function.__qualname__}"
        self._path = _folder(sources) / f"{name}-{hashlib.sha256(str(signature).encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        content = read_entry(self._path)
        with suppress(ImportError):  # it names the module of the task that was compiled, which may be gone
            return CompileResult._rebuild(context, *pickle.loads(content)) if content else None
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # such as a large array, which is reached by its address
            write_entry(self._path, serialize.dumps(result._reduce()))


class _Ticking(event.Listener):  # type: ignore[misc]
    def __init__(self, on_tick: OnTick) -> None:
        self.on_tick = on_tick

    def on_start(self, _: object) -> None:
        self.on_tick()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def cached(sources: tuple[str, ...], on_tick: OnTick = lambda: None) -> Iterator[None]:
    """Compile inside this. Of jobs that start at once, one compiles and the rest load.

    `sources` are globs, within the package, of every file that the compiled code comes from.
    """
    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:run_pass", _Ticking(on_tick)))
        with suppress(OSError):  # a full disk, or a read-only home, as on many compute nodes
            _folder(sources).mkdir(parents=True, exist_ok=True)
            lock = FileLock(_folder(sources) / "lock", is_singleton=True)
            while not _acquired(lock):
                on_tick()
            stack.callback(lock.release)
        yield


def _acquired(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        return False
    return True


def entry_point(function: Callable[..., Any], sources: tuple[str, ...], *example: Any) -> Callable[..., Any]:
    """Compile, or load, a kernel that Python calls with arguments like these. It releases the GIL.

    If the function holds code from beyond `sources`, its `__qualname__` must hold that code's fingerprint.
    """
    signature = tuple(numba.typeof(argument) for argument in example)
    key = function.__module__, function.__qualname__, signature
    if key not in _compiled:
        dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
        dispatcher._cache = _Entry(function, sources, signature)
        with cached(sources):
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        _compiled[key] = dispatcher
    return cast(Callable[..., Any], _compiled[key])


def c_function(function: Callable[..., Any], sources: tuple[str, ...], signature: tuple[Any, ...]) -> int:
    """As `entry_point`, but the address of a C function that takes these types and returns nothing."""
    key = function.__module__, function.__qualname__, signature
    if key not in _compiled:
        callback: Any = CFunc(function, (signature, numba.void), locals={}, options=dict(OPTIONS))
        callback._cache = _Entry(function, sources, signature)
        with cached(sources):
            callback.compile()
        _compiled[key] = callback
    return int(_compiled[key].address)
