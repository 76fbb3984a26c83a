"""What views show of a saved NEAT, NEAT+Q or Q-learning run, and the published values to compare it with."""

from functools import cache
from typing import NamedTuple

import numpy as np

from evoq.analysis.tasks import with_names
from evoq.arrays import Doubles, Integers
from evoq.config.base import Settings
from evoq.config.neat import NeatQSettings, NeatSettings
from evoq.errors import Mistake
from evoq.networks.graph import Graph, from_arrays, greedy, sigmoid
from evoq.store.run import Run
from evoq.tasks import mountain_car, schedulers, scheduling
from evoq.tasks.base import HELD_OUT, TaskInfo, held_out_states

METHODS = ("neat", "neatq", "qlearning")
CAR, JOBS = mountain_car.MountainCar.info.name, scheduling.JobScheduling.info.name

PUBLISHED = {
    "Q-learning": {CAR: -406.0, JOBS: -13_090.0},
    "off-line NEAT": {CAR: -123.0, JOBS: -11_930.0},
    "off-line NEAT+Q": {CAR: -118.0, JOBS: -11_040.0},
    "off-line NEAT+Q, Lamarckian": {CAR: -77.0, JOBS: -11_680.0},
    "ε-greedy NEAT": {CAR: -73.0, JOBS: -10_540.0},
    "softmax NEAT": {CAR: -59.0, JOBS: -10_500.0},
    "softmax NEAT+Q": {CAR: -60.0, JOBS: -10_230.0},
}
"""Whiteson and Stone's mean reward per episode at the end of a run, read from their figures."""
PUBLISHED_CHAMPIONS = {"softmax NEAT+Q": {CAR: -52.75, JOBS: -9723.0}}
PUBLISHED_SCHEDULERS = {
    "random": -15_502.0,
    "insertion": -13_607.0,
    "generalised cμ": -10_891.0,
    "assignment": -7819.0,
}


class SpeciesHistory(NamedTuple):
    """`sizes` and `best` are [species, generations], oldest species first; 0 and NaN where one is absent."""

    generations: Integers
    ids: Integers
    sizes: Integers
    best: Doubles


class Node(NamedTuple):
    """`kind` is input, bias, hidden or output. `layer` is 0 for inputs. `x` and `y` lie in [0, 1]."""

    name: str
    kind: str
    layer: int
    x: float
    y: float


class Link(NamedTuple):
    """Its ends are places in `Drawing.nodes`. A `direct` one joins an input or the bias to an output."""

    source: int
    target: int
    weight: float
    direct: bool


class Drawing(NamedTuple):
    """A network's enabled links. Every one leads to a higher layer, so toward greater `y`."""

    nodes: list[Node]
    links: list[Link]


class ValueMap(NamedTuple):
    """Two grids [rows, columns] over the same axes, NaN where nothing is known.

    With `actions`, `policy` holds the greedy action's place in it. Without, each cell is itself an action,
    and `policy` is the share of visited states in which the champion takes it.
    """

    values: Doubles
    policy: Doubles
    actions: tuple[str, ...]
    value_label: str
    policy_label: str
    row_label: str
    rows: tuple[str, ...]
    column_label: str
    columns: tuple[str, ...]


class Baldwin(NamedTuple):
    """The population's mean return with the weights it was born with, and with those it learned."""

    generations: Integers
    before: Doubles
    after: Doubles


class Comparison(NamedTuple):
    label: str
    ours: float | None
    published: float | None


class Baseline(NamedTuple):
    """A scheduler's mean return on the first held-out initial states, with its standard error."""

    name: str
    mean: float
    error: float
    episodes: int
    published: float


def species_history(run: Run) -> SpeciesHistory:
    """Empty for a run that has no species, or none yet."""
    run.check_stream("species")
    rows = run.rows_from(0, "species")[0]
    generations, columns = np.unique(np.array([row["generation"] for row in rows], int), return_inverse=True)
    ids, places = np.unique(np.array([row["species"] for row in rows], int), return_inverse=True)
    sizes, best = np.zeros((len(ids), len(generations)), int), np.full((len(ids), len(generations)), np.nan)
    sizes[places, columns] = [row["size"] for row in rows]
    best[places, columns] = np.array([row["best"] for row in rows], float)
    return SpeciesHistory(generations, ids, sizes, best)


def baldwin(run: Run) -> Baldwin:
    """Empty for a run that does not measure it."""
    names = ("generation", "before_learning", "after_learning")
    rows = [[row[name] for name in names] for row in run.metrics if "before_learning" in row]
    generations, before, after = np.array(rows, float).reshape(-1, 3).T
    return Baldwin(generations.astype(int), before, after)


def network(run: Run, snapshot: int | None = None) -> Graph:
    """The champion, or the fittest network at one of `run.snapshots`, with the weights it learned."""
    if run.method not in METHODS:
        raise Mistake(f"{run.name} is a run of {run.method}: these views are of {', '.join(METHODS)}")
    return from_arrays(run.champion if snapshot is None else run.snapshot(snapshot))[0]


def action_names(task: TaskInfo) -> tuple[str, ...]:
    known = {CAR: mountain_car.ACTIONS, JOBS: task.observation_names}
    numbered = tuple(f"action {n}" for n in range(task.n_actions))
    return known.get(task.name) or with_names(task).action_names or numbered


def drawing(graph: Graph, task: TaskInfo) -> Drawing:
    """Inputs at the bottom and outputs on top, but for any that must lie under a unit they feed."""
    sources, targets = graph.places[:, graph.enabled].tolist()
    first, hidden = graph.inputs + 1, graph.output_nodes.stop
    layers = [0] * first + [1 + depth for depth in graph.depths.values()]
    top = max(*layers, 1 + max(layers[hidden:], default=0))
    for output in set(graph.output_nodes) - set(sources):
        layers[output] = top
    xs = [(n + 0.5) / first for n in range(first)] + [(n + 0.5) / graph.outputs for n in range(graph.outputs)]
    xs += [0.5] * len(graph.hidden)
    for layer in range(1, top):  # Ordering units by their sources avoids most crossings.
        units = [n for n, height in enumerate(layers) if height == layer]
        for unit in units:
            below = [xs[source] for source, target in zip(sources, targets, strict=True) if target == unit]
            xs[unit] = xs[unit] if unit < hidden or not below else sum(below) / len(below)
        for rank, unit in enumerate(sorted(units, key=xs.__getitem__)):
            xs[unit] = (rank + 0.5) / len(units)
    names = [
        *with_names(task).observation_names,
        "bias",
        *action_names(task),
        *(f"h{n + 1}" for n in range(len(graph.hidden))),
    ]
    kinds = ["input"] * graph.inputs + ["bias"] + ["output"] * graph.outputs + ["hidden"] * len(graph.hidden)
    nodes = [Node(*node, y=node[2] / top) for node in zip(names, kinds, layers, xs, strict=True)]
    links = zip(sources, targets, graph.weights[graph.enabled].tolist(), strict=True)
    return Drawing(nodes, [Link(*link, direct=link[0] < first and link[1] < hidden) for link in links])


def value_map(run: Run, snapshot: int | None = None) -> ValueMap:
    """Mountain car: each state's value and greedy action. Elsewhere: each action's, over visited states."""
    graph, champion, task = network(run, snapshot), run.champion, run.task
    scale, what = champion["value_scale"].item(), "output" if run.method == "neat" else "value"
    if task.name == CAR:
        return _car_map(graph, scale, what)
    sums, allowed = graph.output_sums(champion["visited"].astype(float)), champion["allowed"]
    chances = np.where(allowed.any(axis=0), allowed.sum(axis=0), np.nan)
    values = (scale * sigmoid(sums) * allowed).sum(axis=0) / chances
    shares = np.bincount(greedy(sums, allowed, scale), minlength=graph.outputs) / len(sums)
    axes = "", ("",), "action", action_names(task)
    if task.name == JOBS:
        axes = "job", scheduling.TYPE_NAMES, "age", scheduling.RANGE_NAMES  # type: ignore[assignment]
    grids = values.reshape(len(axes[1]), -1), shares.reshape(len(axes[1]), -1)
    return ValueMap(*grids, (), f"mean {what} when allowed", "share of choices", *axes)


def _car_map(graph: Graph, scale: float, what: str) -> ValueMap:
    """Velocity rises from the last row to the first, as on a graph."""
    bins, one_hot = mountain_car.BINS, np.eye(mountain_car.BINS)
    sums = graph.output_sums(np.concatenate(np.broadcast_arrays(one_hot[None], one_hot[::-1, None]), axis=-1))
    policy = greedy(sums, np.ones(graph.outputs, bool), scale)
    values = scale * sigmoid(np.take_along_axis(sums, policy[..., None], axis=-1)[..., 0])
    positions, velocities = (
        mountain_car.MountainCar().initial_states((np.arange(bins)[:, None] + 0.5) / bins).T
    )
    rows, columns = tuple(f"{v:+.3f}" for v in velocities[::-1]), tuple(f"{p:+.2f}" for p in positions)
    labels = f"greedy action's {what}", "greedy action"
    return ValueMap(
        values, policy.astype(float), mountain_car.ACTIONS, *labels, "velocity", rows, "position", columns
    )


def read_views(run: Run) -> None:
    """Read all that a report shows of a finished run, so that any damage shows."""
    if run.status == "finished":
        for view in (species_history, baldwin, final_return, value_map):
            view(run)


def variant(settings: Settings) -> str:
    """The method as the paper names it, such as "softmax NEAT+Q"."""
    if not isinstance(settings, NeatSettings):
        return "Q-learning"
    selection = {"offline": "off-line", "epsilon-greedy": "ε-greedy"}.get(
        settings.selection, settings.selection
    )
    if not isinstance(settings, NeatQSettings):
        return f"{selection} NEAT"
    return f"{selection} NEAT+Q" + (", Lamarckian" if settings.inheritance == "lamarckian" else "")


def final_return(run: Run) -> float | None:
    """Mean reward per episode, over all networks, in the last tenth of the run so far."""
    rows = run.metrics
    returns = [row["return_mean"] for row in rows[len(rows) * 9 // 10 :] if row["return_mean"] is not None]
    return float(np.mean(returns)) if returns else None


def beside_published(run: Run) -> list[Comparison]:
    """The paper's values are for the `paper` preset; None where it has none for this method and task."""
    name, task = variant(run.config), run.task.name
    held_out = run.state().champion.held_out
    return [
        Comparison(
            f"{name}: reward per episode at the end", final_return(run), PUBLISHED.get(name, {}).get(task)
        ),
        Comparison(f"{name}: champion, held out", held_out, PUBLISHED_CHAMPIONS.get(name, {}).get(task)),
    ]


@cache
def baselines(task: str, assignment_episodes: int = 20) -> tuple[Baseline, ...]:
    """The task's baselines, played now. It takes a second or two, most of it for the assignment scheduler."""
    if task != JOBS:
        return ()
    starts, found = held_out_states(scheduling.JobScheduling()), []
    for name, scheduler in schedulers.SCHEDULERS.items():
        returns = schedulers.returns(
            scheduler, starts[: assignment_episodes if name == "assignment" else HELD_OUT]
        )
        error = float(returns.std(ddof=1) / np.sqrt(len(returns)))
        found.append(Baseline(name, float(returns.mean()), error, len(returns), PUBLISHED_SCHEDULERS[name]))
    return tuple(found)
