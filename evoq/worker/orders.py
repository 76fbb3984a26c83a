"""Checks a request to start or resume a run. A mistake is found here, before anything is written."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from evoq.arrays import Arrays
from evoq.config.base import Settings
from evoq.config.resolve import validate
from evoq.errors import Mistake
from evoq.learning.placement import Placement
from evoq.methods.catalogue import method_class
from evoq.store.folders import folder_for, free_name
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.tasks.base import Task
from evoq.tasks.catalogue import open_task


class Order(NamedTuple):
    """A run that is claimed and ready for `work`."""

    writer: Writer
    settings: Settings
    task: Task
    placements: list[Placement]


def new_order(
    settings: Settings, root: Path, name: str | None, asked: Placement, inputs: Arrays | None = None
) -> Order:
    """Create a run. With no name it is called METHOD-sSEED."""
    stem = f"{settings.method}-s{settings.seed}"
    folder = folder_for(root, free_name(root, stem) if name is None else name)
    task = open_task(settings)
    placements = method_class(settings.method).placements(settings, task, inputs or {}, asked)
    while True:
        try:
            return Order(Writer.create(folder, settings, task.info, inputs), settings, task, placements)
        except Mistake:
            if name is not None or not folder.exists():
                raise
            folder = root / free_name(root, stem)  # another job took the name meanwhile


def resume_order(
    run: Run, changes: Mapping[str, Any], device: str | None, backend: str | None
) -> Order | None:
    """Claim a run to go on, where it last ran unless told otherwise. None if it has nothing left to do."""
    settings = _changed(run.config, changes)
    with ExitStack() as undo:
        writer = undo.enter_context(Writer.open(run))
        saved = writer.saved_notes()
        if saved:
            _changed(
                validate(saved["settings"]), settings.model_dump(), f"{run.name}'s config.toml was edited: "
            )
            if settings.total < saved["done"]:
                unit, done = settings.unit, saved["done"]
                raise Mistake(f"{run.name} has done {done} {unit}s already: ask for at least that many")
        if writer.status["status"] == "finished":
            if settings.total == writer.status["progress"]["done"]:
                return None
            if not saved:
                raise Mistake(
                    f"{run.name} has no checkpoint to go on from: start a new run with its config.toml"
                )
        if device is None and backend is None:
            asked = Placement(writer.status["device"] or "auto", writer.status["backend"] or "auto")
        else:
            asked = Placement(device or "auto", backend or "auto")
        task = open_task(settings)
        placements = method_class(settings.method).placements(settings, task, run.inputs, asked)
        writer.tidy()
        writer.configure(settings)
        writer.publish(status="queued", error=None)
        undo.pop_all()
    return Order(writer, settings, task, placements)


def _changed(settings: Settings, changes: Mapping[str, Any], context: str = "") -> Settings:
    """The settings with changes that leave the work so far as it would have been."""
    changed = validate({**settings.model_dump(), **changes})
    free = (f"{settings.unit}s", "checkpoint_seconds")
    for name, before in settings:
        if name not in free and getattr(changed, name) != before:
            cure = f"only {' and '.join(free)} can; start a new run"
            raise Mistake(f"{context}{name} cannot change from {settings[name]} in mid-run: {cure}")
    return changed
