"""The critics in saved runs: a trained run's champion, an import's rows, and snapshots through training."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from evoq.analysis.groups import Labels, groups_of, label_for, members_of, regrouped
from evoq.analysis.results import Results, Source, digest, find_repeats, read_results, repeat_notes
from evoq.analysis.tasks import base_name, equivalent_name, spaces_of
from evoq.arrays import Array, Arrays, Doubles, Floats
from evoq.config.base import Settings
from evoq.config.catalogue import DERIVED
from evoq.config.task_names import TASKS, identity_of
from evoq.errors import Damaged, Mistake
from evoq.methods.teach_inputs import as_array, learned_tasks, own_settings, pack_origins
from evoq.networks.forward import evaluate
from evoq.networks.layout import Layout
from evoq.store.run import Run
from evoq.tasks.base import TaskInfo

MOST_CRITICS = 1000
"""How many can be imported, analysed or set to teach at once."""
USUAL_DISCOUNT = 0.99
"""The γ that a critic is held to if it was not trained with one."""


@dataclass(frozen=True, eq=False)
class Critic:
    """`visited` [n, observations] is a sample of the states that its actor met.

    `left_out` says why it is in no statistic, and is "" if it counts. `settings` are its run's, if known.
    """

    name: str
    group: str
    task: TaskInfo = field(repr=False)
    layout: Layout = field(repr=False)
    weights: Floats = field(repr=False)
    visited: Floats = field(repr=False)
    method: str = ""
    discount: float = USUAL_DISCOUNT
    source: Source = field(default=Source(""), repr=False)
    left_out: str = ""
    settings: Settings | None = field(default=None, repr=False)

    def evaluate(
        self, observations: Array, actions: Array, along: int = 0, others: Array | None = None
    ) -> tuple[Doubles, Doubles]:
        """Q and dQ/da, each [n, m]: see `forward.evaluate`."""
        return evaluate(self.layout, self.weights, observations, actions, along, others)


class Gathered(NamedTuple):
    """`notes` say, a sentence each, which runs gave no critic and which do not count."""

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


def read_critics(run: Run) -> None:
    """Raises `Damaged` if the run should have critics, and they cannot be read."""
    with suppress(Mistake):
        _read(run, run.name, "")


def gather(runs: Sequence[Run], labels: Labels | None = None) -> Gathered:
    """The runs' critics, grouped, in order of runs and then of rows. There may be none."""
    return critics_among(read_results(runs, labels, read_critics))


def critics_among(results: Results) -> Gathered:
    """A teaching run's copies of its critics count only if no other run has a critic."""
    check_labels(results)
    critics: list[Critic] = []
    notes, labels = list(results.notes), results.labels
    for run, name, group, _, source, left_out in results.readable:
        try:
            found = [] if run.method == "teach" else _read(run, name, group)
        except Mistake as error:
            notes.append(f"Left out: {error}.")
            continue
        if len(found) > 1:  # An import's rows have their own names, and so their own labels.
            found = [relabelled(critic, labels) for critic in found]
        trained = run.method not in DERIVED
        critics += [replace(c, source=source if trained else c.source, left_out=left_out) for c in found]
    if not critics:
        copies = (c for each in results.readable if each.run.method == "teach" for c in unpack(each.run))
        critics = list({(c.name, c.source): relabelled(c, labels) for c in copies}.values())
    critics, repeated = without_repeats(critics)
    return Gathered(critics, [*notes, *repeated])


def without_repeats(critics: Sequence[Critic]) -> Gathered:
    """The same critics, with each repeat marked as left out."""
    repeats = find_repeats({n: (c.group, c.source) for n, c in enumerate(critics) if not c.left_out})
    marked = [
        replace(critic, left_out=f"repeats {critics[repeats[n]].name}") if n in repeats else critic
        for n, critic in enumerate(critics)
    ]
    return Gathered(marked, repeat_notes(repeats, [critic.name for critic in critics]))


def counted_members(critics: Sequence[Critic]) -> dict[str, list[int]]:
    """Each group's positions, of the critics that count."""
    members = members_of([critic.group for critic in critics])
    return {group: [n for n in numbers if not critics[n].left_out] for group, numbers in members.items()}


def check_labels(results: Results) -> None:
    """A label that fits no run and no critic is a mistake."""
    if not results.labels:
        return
    names = {*results.damaged, *(name for each in results.readable for name in (each.name, each.run.name))}
    derived = (each.run for each in results.readable if each.run.method in DERIVED)
    names |= {critic.name for run in derived for critic in critics_of(run)}
    for pattern, label in results.labels.items():
        if not label_for({pattern: label}, *names):
            raise Mistake(
                f"the group {label!r} would be empty: none of the chosen runs is called {pattern!r}"
            )


def relabelled(critic: Critic, labels: Labels | None) -> Critic:
    return replace(critic, group=regrouped(critic.group, label_for(labels, critic.name), critic.task.name))


def check_critics(gathered: Gathered) -> None:
    """Raises `Mistake` if there are none, or too many."""
    critics = gathered.critics
    if not critics:
        reason = gathered.notes[-1].removeprefix("Left out: ").rstrip(".") if gathered.notes else "none given"
        raise Mistake(f"none of these runs has a critic ({reason}): choose eq, ddpg or imported runs")
    if len(critics) > MOST_CRITICS:
        raise Mistake(f"{len(critics):,} critics are too many at once: choose at most {MOST_CRITICS:,}")


def check_comparable(gathered: Gathered) -> None:
    """Raises `Mistake` unless the critics take the same inputs. Their tasks' parameters may differ."""
    check_critics(gathered)
    critics = gathered.critics
    _check_same(critics, lambda task: base_name(task.name), "compare the critics of one task at a time")
    first = critics[0]
    if other := next((c for c in critics if spaces_of(c.task) != spaces_of(first.task)), None):
        raise Mistake(
            f"{first.name} and {other.name} learned versions of {base_name(first.task.name)} with different "
            "numbers of observations or actions, or other bounds: compare one version's critics at a time"
        )


def common_task(gathered: Gathered) -> TaskInfo:
    """The one task that all the critics learned. A built-in task stands for its Gymnasium original."""
    check_critics(gathered)
    cure = "teach with the critics of one task, or say where they teach with --task"
    _check_same(gathered.critics, lambda task: equivalent_name(task.name), cure)
    check_comparable(gathered)
    return min((critic.task for critic in gathered.critics), key=lambda t: identity_of(t.name) not in TASKS)


def _check_same(critics: list[Critic], key: Callable[[TaskInfo], str], cure: str) -> None:
    first = critics[0]
    if other := next((critic for critic in critics if key(critic.task) != key(first.task)), None):
        raise Mistake(
            f"{first.name} learned {first.task.name}, and {other.name} learned {other.task.name}: {cure}"
        )


def pack(critics: Sequence[Critic]) -> Arrays:
    """Copies of critics, as a teaching run's inputs."""
    roster = [{key: getattr(c, key) for key in ("name", "group", "method", "discount")} for c in critics]
    arrays: Arrays = {"roster": as_array(roster)}
    arrays |= pack_origins([critic.task for critic in critics], [critic.settings for critic in critics])
    for n, critic in enumerate(critics):
        hidden = np.array(critic.layout.widths[1:-1], np.int64)
        arrays |= {f"critic.{n}": critic.weights, f"hidden.{n}": hidden, f"visited.{n}": critic.visited}
    return arrays


def unpack(run: Run) -> list[Critic]:
    """The critics that a teaching run began from."""
    arrays, task = run.inputs, run.task
    try:
        learned, settings = learned_tasks(arrays, task), own_settings(arrays)
        return [
            Critic(
                task=learned[n],
                layout=Layout.critic(task.observations, arrays[f"hidden.{n}"].tolist(), task.actions),
                weights=arrays[f"critic.{n}"],
                visited=arrays[f"visited.{n}"],
                source=Source(digest([arrays[f"critic.{n}"]])),
                settings=settings[n],
                **entry,
            )
            for n, entry in enumerate(json.loads(arrays["roster"].tobytes()))
        ]
    except LookupError:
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
    if arrays["visited"].shape[1:] != (task.observations,):
        raise Damaged(f"{run.name}'s visited states do not fit its task: restore the run from a copy")
    names = [name] if len(rows) == 1 else [f"{name}[{row}]" for row in range(len(rows))]
    discount, visited = getattr(config, "discount", USUAL_DISCOUNT), arrays["visited"]
    return [
        Critic(
            name, group, task, layout, row, visited, run.method, discount, Source(digest([row])), "", config
        )
        for name, row in zip(names, rows, strict=True)
    ]
