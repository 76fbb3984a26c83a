"""A run's champion or snapshot, as something that acts and has values."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from evoq.arrays import Array, Arrays, group_of
from evoq.config.base import Settings
from evoq.config.neat import TemporalDifferenceSettings
from evoq.errors import Damaged, Mistake, brief
from evoq.networks.graph import from_arrays
from evoq.networks.layout import Layout
from evoq.policies.policy import ActorPolicy, GraphPolicy, Policy
from evoq.policies.values import CriticValues, GraphValues, Values
from evoq.store import format as names
from evoq.tasks.base import TaskInfo

Read = TypeVar("Read")


class SavedRun(Protocol):
    """What is read here of a `Run`, whose own methods call these functions."""

    name: str
    path: Path

    def __init__(self, path: Path) -> None: ...
    @property
    def method(self) -> str: ...
    @property
    def task(self) -> TaskInfo: ...
    @property
    def config(self) -> Settings: ...
    @property
    def champion(self) -> Arrays: ...
    @property
    def inputs(self) -> Arrays: ...
    @property
    def snapshots(self) -> list[int]: ...
    def snapshot(self, done: int) -> Arrays: ...


def policy_of(run: SavedRun, at: int | None = None) -> Policy:
    """The champion's, or that of the snapshot after generation or episode `at`."""
    return _latest(_policy, run, at)


def values_of(run: SavedRun, at: int | None = None) -> Values:
    return _latest(_values, run, at)


def saved_network(run: SavedRun, name: str, at: int | None = None) -> Array:
    """The flat actor or critic."""
    arrays = _arrays(run, at)
    if name in arrays:
        return arrays[name]
    if at is not None and name in run.champion:
        raise Mistake(
            f"{run.name}'s snapshot at {at} holds no {name}, as an earlier evoq saved it: "
            "use the champion, or make the run again"
        )
    graph = ", only a graph, which exports as .onnx or .pt2" if "ends" in arrays and name == "actor" else ""
    raise Mistake(f"{run.name} has no {name}: {run.method} does not make one{graph}")


def _latest(read: Callable[[SavedRun, int | None], Read], run: SavedRun, at: int | None) -> Read:
    """A file is read again only once it has changed, since `act` may be called at every step."""
    if at is not None and (isinstance(at, bool) or not isinstance(at, Integral)):
        raise Mistake(f"`at` must be the number of a generation or episode, not {brief(at)}")
    try:
        stat = (run.path / (names.CHAMPION if at is None else names.snapshot_file(at))).stat()
    except OSError:
        return read(run, at)
    return _remembered(read, type(run), run.path, at, (stat.st_ino, stat.st_ctime_ns, stat.st_size))


@lru_cache(maxsize=16)
def _remembered(read: Callable[..., Any], kind: Any, path: Path, at: int | None, version: object) -> Any:
    return read(kind(path), at)


def _arrays(run: SavedRun, at: int | None) -> Arrays:
    if at is None:
        return run.champion
    unit, kept = run.config.unit, run.snapshots
    if at not in kept:
        cure = (
            f"the nearest is {min(kept, key=lambda n: abs(n - at))}" if kept else "it has only its champion"
        )
        raise Mistake(f"{run.name} kept no snapshot at {unit} {brief(at)}: {cure}")
    return run.snapshot(at)


def _policy(run: SavedRun, at: int | None) -> Policy:
    arrays, task, config = _arrays(run, at), run.task, run.config
    if task.n_actions:
        with _whole(run, "network"):
            graph = from_arrays(arrays)[0]
            _require((graph.inputs, graph.outputs) == (task.observations, task.n_actions), graph.weights)
            graph.arrivals  # noqa: B018 (it finds a loop)
        return GraphPolicy(task, graph, run.champion["value_scale"].item())
    weights = saved_network(run, "actor", at)
    hidden = arrays["hidden"].tolist() if "hidden" in arrays else config["actor"]
    with _whole(run, "actor"):
        layout = Layout.actor(task.observations, hidden, task.actions)
        _require(weights.shape == (layout.size,), weights)
    return ActorPolicy(task, layout, weights.astype(np.float64))


def _values(run: SavedRun, at: int | None) -> Values:
    task, config = run.task, run.config
    if isinstance(config, TemporalDifferenceSettings) and isinstance(policy := _policy(run, at), GraphPolicy):
        return GraphValues(policy)
    weights = saved_network(run, "critic", at)
    with _whole(run, "critic"):
        hidden = _teachers_widths(run.inputs, weights) if run.method == "teach" else config["critic"]
        layout = Layout.critic(task.observations, hidden, task.actions)
        _require(weights.shape[-1:] == (layout.size,), weights)
    weights = weights[0] if weights.shape[:-1] == (1,) else weights
    return CriticValues(task, layout, weights)


def _teachers_widths(inputs: Arrays, weights: Array) -> list[int]:
    """Those of the teaching run's critic that this is a copy of, but for rounding."""
    alike = {n: critic for n, critic in group_of("critic", inputs).items() if critic.shape == weights.shape}
    return inputs[f"hidden.{min(alike, key=lambda n: np.abs(alike[n] - weights).max())}"].tolist()


def _require(fits: bool, weights: Array) -> None:
    if not (fits and np.isfinite(weights).all()):
        raise ValueError


@contextmanager
def _whole(run: SavedRun, what: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, IndexError, ValueError):
        cure = "restore the run from a copy"
        raise Damaged(
            f"{run.name}'s {what} is not finite, or does not fit its task and settings: {cure}"
        ) from None
