"""The critics in saved runs: a trained run's champion, an import's rows, and snapshots through training."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from evoq.analysis.forward import evaluate
from evoq.analysis.groups import Labels, groups_of, label_for, names_of
from evoq.arrays import Array, Arrays, Doubles, Floats
from evoq.config.catalogue import DERIVED
from evoq.errors import Damaged, Mistake
from evoq.networks.layout import Layout
from evoq.store.run import Run
from evoq.tasks.base import TaskInfo

MOST_CRITICS = 1000
"""How many can be imported, analysed or set to teach at once."""
USUAL_DISCOUNT = 0.99
"""The γ that a critic is held to if it was not trained with one."""


@dataclass(frozen=True, eq=False)
class Critic:
    """`visited` [n, observations] is a sample of the states that its actor met."""

    name: str
    group: str
    task: TaskInfo = field(repr=False)
    layout: Layout = field(repr=False)
    weights: Floats = field(repr=False)
    visited: Floats = field(repr=False)
    method: str = ""
    discount: float = USUAL_DISCOUNT

    def evaluate(
        self, observations: Array, actions: Array, along: int = 0, others: Array | None = None
    ) -> tuple[Doubles, Doubles]:
        """Q and dQ/da, each [n, m]: see `forward.evaluate`."""
        return evaluate(self.layout, self.weights, observations, actions, along, others)


class Gathered(NamedTuple):
    """`notes` say, a sentence each, which runs gave no critic and which are unfinished."""

    critics: list[Critic]
    notes: list[str]


def critics_of(run: Run) -> list[Critic]:
    """A run's critic; an import's, named NAME[row]; or those that a teaching run set to teach.

    Raises `Mistake` if there is none, or none yet.
    """
    return _read(run, run.name, groups_of([run])[0])


def snapshot_of(run: Run, done: int) -> Critic:
    """The best critic after generation or episode `done`, which is one of `run.snapshots`."""
    if done not in run.snapshots:
        kept = f"the nearest is {min(run.snapshots, key=lambda n: abs(n - done))}" if run.snapshots else ""
        raise Mistake(f"{run.name} kept no critic at {done}: {kept or 'it has no snapshots'}")
    # Snapshots come before the first checkpoint, and so before any champion.
    visited = np.zeros((0, run.task.observations), np.float32)
    with suppress(Mistake, Damaged):
        visited = run.champion["visited"]
    arrays = {"visited": visited} | run.snapshot(done)
    return _from_arrays(run, arrays, f"{run.name}@{done}", run.method)[0]


def gather(runs: Sequence[Run], labels: Labels | None = None) -> Gathered:
    """The runs' critics, grouped, in order of runs and then of rows. There may be none.

    A teaching run's copies of its critics count only if no other run has a critic.
    """
    check_labels(runs, labels)
    critics: list[Critic] = []
    notes: list[str] = []
    for run, name, group in zip(runs, names_of(runs), groups_of(runs, labels), strict=True):
        try:
            critics += [] if run.method == "teach" else _read(run, name, group)
        except Mistake as error:
            notes.append(f"Left out: {error}.")
        else:
            if run.method != "teach" and (status := run.status) != "finished":
                notes.append(f"{name} is {status}: its critic is the best at its last checkpoint.")
    if not critics:
        copies = (critic for run in runs if run.method == "teach" for critic in unpack(run))
        critics = list({(critic.name, critic.weights.tobytes()): critic for critic in copies}.values())
    return Gathered([relabelled(critic, labels) for critic in critics], notes)


def check_labels(runs: Sequence[Run], labels: Labels | None) -> None:
    """A label that fits no run and no critic is a slip."""
    if not labels:
        return
    names = {*names_of(runs), *(run.name for run in runs)}
    names |= {critic.name for run in runs if run.method in DERIVED for critic in critics_of(run)}
    for pattern, label in labels.items():
        if not label_for({pattern: label}, *names):
            raise Mistake(
                f"the group {label!r} would be empty: none of the chosen runs is called {pattern!r}"
            )


def relabelled(critic: Critic, labels: Labels | None) -> Critic:
    return replace(critic, group=label_for(labels, critic.name) or critic.group)


def common_task(gathered: Gathered) -> TaskInfo:
    """The task of critics that are to be compared. Raises `Mistake` if they cannot be."""
    critics = gathered.critics
    if not critics:
        reason = gathered.notes[0].removeprefix("Left out: ").rstrip(".") if gathered.notes else "none given"
        raise Mistake(f"none of these runs has a critic ({reason}): choose eq, ddpg or imported runs")
    if len(critics) > MOST_CRITICS:
        raise Mistake(f"{len(critics):,} critics are too many at once: choose at most {MOST_CRITICS:,}")
    first = critics[0]
    if other := next((critic for critic in critics if critic.task.name != first.task.name), None):
        raise Mistake(
            f"{first.name} learned {first.task.name} and {other.name} learned {other.task.name}: "
            "compare the critics of one task at a time"
        )
    return first.task


def pack(critics: Sequence[Critic]) -> Arrays:
    """Copies of critics, as a teaching run's inputs."""
    roster = [{key: getattr(c, key) for key in ("name", "group", "method", "discount")} for c in critics]
    arrays: Arrays = {"roster": np.frombuffer(json.dumps(roster).encode(), np.uint8)}
    for n, critic in enumerate(critics):
        hidden = np.array(critic.layout.widths[1:-1], np.int64)
        arrays |= {f"critic.{n}": critic.weights, f"hidden.{n}": hidden, f"visited.{n}": critic.visited}
    return arrays


def unpack(run: Run) -> list[Critic]:
    """The critics that a teaching run began from."""
    arrays, task = run.inputs, run.task
    try:
        return [
            Critic(
                task=task,
                layout=Layout.critic(task.observations, arrays[f"hidden.{n}"].tolist(), task.actions),
                weights=arrays[f"critic.{n}"],
                visited=arrays[f"visited.{n}"],
                **entry,
            )
            for n, entry in enumerate(json.loads(arrays["roster"].tobytes()))
        ]
    except KeyError:
        raise Damaged(f"{run.name} has lost its copies of the critics: restore it from a copy") from None


def _read(run: Run, name: str, group: str) -> list[Critic]:
    return unpack(run) if run.method == "teach" else _from_arrays(run, run.champion, name, group)


def _from_arrays(run: Run, arrays: Arrays, name: str, group: str) -> list[Critic]:
    if "critic" not in arrays:
        raise Mistake(f"{run.name} has no critic, as {run.method} does not make one")
    task, config, rows = run.task, run.config, np.atleast_2d(arrays["critic"])
    layout = Layout.critic(task.observations, config["critic"], task.actions)
    if rows.shape[1:] != (layout.size,) or not np.isfinite(rows).all():
        raise Damaged(f"{run.name}'s critic does not fit its config.toml: restore the run from a copy")
    names = [name] if len(rows) == 1 else [f"{name}[{row}]" for row in range(len(rows))]
    discount = getattr(config, "discount", USUAL_DISCOUNT)
    return [
        Critic(name, group, task, layout, weights, arrays["visited"], run.method, discount)
        for name, weights in zip(names, rows, strict=True)
    ]
