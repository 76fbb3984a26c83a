"""Checks a request to resume runs. A mistake is found here, before anything is written."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from evoq.config.base import Settings
from evoq.config.resolve import validate
from evoq.devices.placement import Placement
from evoq.errors import Mistake
from evoq.store.checkpoint import read_checkpoint
from evoq.store.mending import mends_for
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.worker.changes import check_unchanged
from evoq.worker.orders import Order, allow_open_files, check, last_placement, planned


def resume_orders(
    runs: Sequence[Run],
    changes: Mapping[str, Any],
    device: str | None,
    backend: str | None,
    patient: bool = False,
    repaired: bool = False,
    notify: Callable[[str], None] = lambda line: None,
) -> list[Order]:
    """Claim those runs that have something left to do: all of them, or none if there is a mistake.

    Each goes on with the back end that it had, unless a device or back end is given. `repaired` accepts
    changes to the user's code. `notify` takes a line for each damaged file that is mended.
    """
    allow_open_files()
    claimed, mends, idle = [], [], []
    with ExitStack() as undo:
        for run in runs:
            settings, writer = _changed(run.config, changes), undo.enter_context(Writer.open(run))
            mends += [(writer, *mend) for mend in mends_for(writer)]
            if not _has_work(writer, settings):
                idle.append(writer)
                continue
            asked = last_placement(writer.status, patient)
            if device or backend:
                asked = Placement(device or "auto", backend or "auto", patient)
            task, placements = check(settings, run.inputs, asked)
            done = read_checkpoint(run.path, with_state=True)[0].done
            code = check_unchanged(writer, settings, task, done, repaired)
            claimed.append((Order(writer, settings, task, asked, placements), code, done))
        for writer, fault, mend in mends:
            mend()
            writer.log(f"mended: {fault}")
            notify(f"mended {writer.run.name}: {fault}")
        for writer in idle:
            writer.close()
        for order, code, done in claimed:
            order.writer.tidy()
            order.writer.record_code(code, done)
            order.writer.configure(order.settings)
            order.writer.publish(status="queued", error=None, job=None, **planned(order.placements))
        undo.pop_all()
    return [order for order, _, _ in claimed]


def resume_order(
    run: Run, changes: Mapping[str, Any], device: str | None, backend: str | None, repaired: bool = False
) -> Order | None:
    return next(iter(resume_orders([run], changes, device, backend, repaired=repaired)), None)


def _has_work(writer: Writer, settings: Settings) -> bool:
    run = writer.run
    checkpoint, notes = read_checkpoint(run.path)
    if notes:
        _changed(validate(notes["settings"]), settings.model_dump(), f"{run.name}'s config.toml was edited: ")
    if settings.total < checkpoint.done:
        raise Mistake(
            f"{run.name} has done {checkpoint.done} {settings.unit}s already: ask for at least that many"
        )
    if writer.status.status != "finished":
        return True
    if settings.total != writer.status.progress.done and not notes:
        raise Mistake(f"{run.name} has no checkpoint to go on from: start a new run with its config.toml")
    return bool(settings.total != writer.status.progress.done)


def _changed(settings: Settings, changes: Mapping[str, Any], context: str = "") -> Settings:
    """The settings with changes that leave the work so far as it would have been."""
    changed = validate({**settings.model_dump(), **changes})
    free = (f"{settings.unit}s", "checkpoint_seconds")
    for name, before in settings:
        if name not in free and getattr(changed, name) != before:
            cure = f"only {' and '.join(free)} can; start a new run"
            raise Mistake(f"{context}{name} cannot change from {settings[name]} in mid-run: {cure}")
    return changed
