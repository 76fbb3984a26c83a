"""Checks a request to resume runs. A mistake is found here, before anything is written."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from evoq.config.base import Settings
from evoq.config.resolve import validate
from evoq.errors import Mistake
from evoq.learning.placement import Placement
from evoq.store.run import Run
from evoq.store.writer import Writer
from evoq.worker.orders import Order, allow_open_files, check, last_placement, planned


def resume_orders(
    runs: Sequence[Run],
    changes: Mapping[str, Any],
    device: str | None,
    backend: str | None,
    patient: bool = False,
    repaired: bool = False,
) -> list[Order]:
    """Claim those runs that have something left to do: all of them, or none if there is a mistake.

    Each goes on with the back end that it had, unless a device or back end is given.
    """
    allow_open_files()
    orders = []
    with ExitStack() as undo:
        for run in runs:
            run.manifest  # noqa: B018 (reading it refuses a damaged or newer run)
            settings, writer = _changed(run.config, changes), undo.enter_context(Writer.open(run))
            if not _has_work(writer, settings):
                writer.close()
                continue
            asked = last_placement(writer.status, patient)
            if device or backend:
                asked = Placement(device or "auto", backend or "auto", patient)
            task, placements = check(settings, run.inputs, asked)
            if (task.info.observations, task.info.actions) != (run.task.observations, run.task.actions):
                raise Mistake(
                    f"{settings.task} has changed its sizes since {run.name} began: start a new run"
                )
            orders.append(Order(writer, settings, task, asked, placements))
        for order in orders:
            order.writer.tidy()
            order.writer.configure(order.settings)
            order.writer.publish(status="queued", error=None, job=None, **planned(order.placements))
        undo.pop_all()
    return orders


def resume_order(
    run: Run, changes: Mapping[str, Any], device: str | None, backend: str | None, repaired: bool = False
) -> Order | None:
    return next(iter(resume_orders([run], changes, device, backend, repaired=repaired)), None)


def _has_work(writer: Writer, settings: Settings) -> bool:
    name, saved = writer.run.name, writer.saved_notes()
    if saved:
        _changed(validate(saved["settings"]), settings.model_dump(), f"{name}'s config.toml was edited: ")
        if settings.total < saved["done"]:
            raise Mistake(
                f"{name} has done {saved['done']} {settings.unit}s already: ask for at least that many"
            )
    if writer.status["status"] != "finished":
        return True
    if settings.total != writer.status["progress"]["done"] and not saved:
        raise Mistake(f"{name} has no checkpoint to go on from: start a new run with its config.toml")
    return bool(settings.total != writer.status["progress"]["done"])


def _changed(settings: Settings, changes: Mapping[str, Any], context: str = "") -> Settings:
    """The settings with changes that leave the work so far as it would have been."""
    changed = validate({**settings.model_dump(), **changes})
    free = (f"{settings.unit}s", "checkpoint_seconds")
    for name, before in settings:
        if name not in free and getattr(changed, name) != before:
            cure = f"only {' and '.join(free)} can; start a new run"
            raise Mistake(f"{context}{name} cannot change from {settings[name]} in mid-run: {cure}")
    return changed
