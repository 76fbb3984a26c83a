"""Makes the runs that begin from saved critics: imports and teaching."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evoq.analysis.critics import (
    MOST_CRITICS,
    USUAL_DISCOUNT,
    Critic,
    Gathered,
    check_critics,
    common_task,
    gather,
    pack,
    without_repeats,
)
from evoq.analysis.groups import Labels, check_count, listing
from evoq.analysis.optimal import solve
from evoq.analysis.space import space_of
from evoq.arrays import Array, Floats
from evoq.config.actor_critic import ActorCriticSettings, DdpgSettings
from evoq.config.catalogue import canonical_preset
from evoq.config.derived import TeachSettings
from evoq.config.resolve import validate
from evoq.config.task_names import kinds_of
from evoq.config.words import as_typed
from evoq.errors import Mistake
from evoq.jobs.executor import Executor
from evoq.jobs.job import Job
from evoq.methods.teach_inputs import pack_tasks
from evoq.methods.teach_specs import FITTING, open_other_tasks, require_sizes
from evoq.networks.layout import Layout
from evoq.store.checkpoint import NO_SCORES, Checkpoint
from evoq.store.folders import folder_for
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.tasks.catalogue import open_task


def teach_job(
    runs: Sequence[Run],
    executor: Executor,
    name: str | None,
    preset: str = "quick",
    changes: Mapping[str, Any] | None = None,
    labels: Labels | None = None,
) -> tuple[Job, list[str]]:
    """A run in which copies of these runs' critics teach, and notes on what was left out or chosen for them.

    They teach on the task that they learned, unless `changes` name another.
    """
    preset, changes = canonical_preset("teach", preset), dict(changes or {})
    if changes.setdefault("method", "teach") != "teach":
        raise Mistake(f"method must be teach here, not {changes['method']!r}: drop that setting")
    critics, notes = gathered = _teachers(gather(runs, labels))
    check_critics(gathered)
    check_count(critic.group for critic in critics)
    values: dict[str, Any] = TeachSettings.presets[preset] | (
        {} if "task" in changes else {"task": common_task(gathered).name}
    )
    settings = _settings(values | changes)
    values["scaling"] = any(
        kinds_of(task) == ["gymnasium"] for task in (settings.task, *settings.other_tasks)
    )
    if settings.as_evolved:
        usual = _settings(values | {"method": "teach"})
        longest = _longest_lifetime(critics, usual.episodes)
        values |= {"episodes": longest, "assess_every": min(usual.assess_every, max(1, longest // 10))}
        notes = [*notes, *_as_evolved(critics, changes)]
    settings = _settings(values | changes).from_preset(preset)
    first = open_task(settings.task)
    for critic in critics:
        require_sizes(f"{critic.name} learned {critic.task.name}, which", critic.task, first.info)
    tasks = [first, *open_other_tasks(settings, first, {})]
    notes = [*notes, *(task.notice for task in tasks[1:] if task.notice)]
    return executor.create(settings, name, pack(critics) | pack_tasks(tasks))[0], notes


def _settings(values: Mapping[str, Any]) -> TeachSettings:
    settings = validate(values)
    assert isinstance(settings, TeachSettings)
    return settings


def _longest_lifetime(critics: Sequence[Critic], usual: int) -> int:
    settings = (critic.settings for critic in critics)
    return int(max(own["episodes"] if isinstance(own, ActorCriticSettings) else usual for own in settings))


def _as_evolved(critics: Sequence[Critic], changes: Mapping[str, Any]) -> list[str]:
    """Notes on the critics that were not evolved. A setting that no critic would take is a mistake."""
    unknown = [critic.name for critic in critics if not isinstance(critic.settings, ActorCriticSettings)]
    learning = [critic.name for critic in critics if isinstance(critic.settings, DdpgSettings)]
    own = ("actors", *FITTING)
    given = [name for name in own if name in changes]
    if not unknown and 0 < len(given) < len(own):  # A whole config.toml has them all.
        raise Mistake(f"--as-evolved gives each critic its own {given[0]}: drop one of the two")
    notes = {
        "These critics go on learning while they teach, as they did in their own runs": learning,
        "These critics have no actor or lifetime on record, so they stay fixed and take this run's": unknown,
    }
    return [f"{note}: {listing(names)}." for note, names in notes.items() if names]


def _teachers(gathered: Gathered) -> Gathered:
    """The critics that count. If no run has finished, the critics so far, in groups that say so."""
    critics, notes = gathered
    if all(critic.left_out for critic in critics) and critics:
        unfinished = [replace(c, group=f"unfinished {c.group}", left_out="") for c in critics]
        critics, repeats = without_repeats(unfinished)
        notes = [*notes, *repeats, "No run has finished, so the critics at their last checkpoints teach."]
    return Gathered([critic for critic in critics if not critic.left_out], notes)


def import_critics(path: Path, root: Path, name: str, **given: Any) -> Run:
    """A finished run that holds a file's critics. `given` may have their `group` and `critic` widths."""
    folder, settings = folder_for(root, name), validate({"method": "import", **given})
    task = open_task(settings.task)
    space, info = space_of(task.info), task.info
    critics = read_critics(path, Layout.critic(info.observations, settings["critic"], info.actions))
    settings = validate({**settings.model_dump(), "rows": len(np.atleast_2d(critics))})
    champion = {"critic": critics, "visited": solve(space, USUAL_DISCOUNT).visited(task)}
    with Writer.create(folder, settings, info) as writer:
        writer.save(Checkpoint(settings.total, 0, NO_SCORES, champion, {}), settings)
        writer.log(f"imported from {path.name!r}")
        writer.status.progress.done = settings.total
        writer.publish(status="finished")
    return writer.run


def read_critics(path: Path, layout: Layout) -> Floats:
    """One flat critic, or one a row. The file is mapped, so a wrong or huge one is refused unread."""
    saved = _mapped(path)
    if saved.dtype.kind not in "fiu":
        raise Mistake(f"{path} holds {saved.dtype}, not real numbers: save the weights as floats")
    shape = saved.shape
    if shape[-1:] != (layout.size,) or saved.ndim > 2:
        saved = saved.squeeze()  # a lone column, or rows that were each saved as [1, size]
    if saved.shape[-1:] != (layout.size,) or saved.ndim > 2:
        transposed = saved.ndim == 2 and len(saved) == layout.size
        cure = (
            "save its transpose"
            if transposed
            else "save one critic a row, or give other widths with --critic"
        )
        hidden = as_typed(layout.widths[1:-1])
        raise Mistake(
            f"{path} has shape {shape}, but a {hidden} critic is a row of {layout.size} numbers: {cure}"
        )
    count = saved.size // layout.size
    if not 1 <= count <= MOST_CRITICS:
        raise Mistake(f"{path} holds {count:,} critics: import from 1 to {MOST_CRITICS:,} at a time")
    with np.errstate(over="ignore"):
        critics = np.array(saved, np.float32, order="C")
    if len(broken := np.flatnonzero(~np.isfinite(np.atleast_2d(critics)).all(axis=1))):
        raise Mistake(f"row {broken[0]} of {path} has a weight that is not a finite float32: remove that row")
    return critics


def _mapped(path: Path) -> Array:
    if os.path.lexists(path) and not path.is_file():
        raise Mistake(f"{path} is not a plain file: name a .npy file")
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise Mistake(f"cannot read {path}: {error.strerror or error}") from None
    except Exception:  # NumPy lets its header parser's errors through
        raise Mistake(
            f"{path} is not a whole .npy file of plain numbers (pickles are never opened): "
            "save one array of floats with numpy.save"
        ) from None
