"""Keeps a run from going on with other settings, another task or other code than it was trained by."""

import shlex
from collections.abc import Mapping
from typing import Any

from evoq.config.base import Settings
from evoq.config.resolve import validate
from evoq.errors import Mistake
from evoq.jobs.digests import code_digest
from evoq.jobs.job import Job
from evoq.store.checkpoint import read_checkpoint
from evoq.store.files import to_json, write_text
from evoq.store.format import MANIFEST
from evoq.store.run import Run
from evoq.store.writer import Writer

_SPACES = {
    "observation space": ("observation_low", "observation_high"),
    "action space": ("action_low", "action_high", "n_actions"),
    "time limit": ("horizon",),
}


def check_unchanged(job: Job, done: int, repaired: bool = False) -> str | None:
    """The digest to record for the units after `done`. Raises `Mistake` if the run may not go on."""
    writer, settings, task, run = job.writer, job.settings, job.task, job.writer.run
    task.adopt(Run(run.path).task, settings.scaling)  # read again, as `measure` may have changed it
    for part, fields in _SPACES.items():
        if any(getattr(task.info, field) != getattr(run.task, field) for field in fields):
            raise Mistake(f"{settings.task} has changed its {part} since {run.name} began: start a new run")
    if "code" not in run.manifest:
        return None
    code = code_digest(settings, task)
    if done and code != run.code_at(done) and not (repaired or writer.status.failed_in_code):
        raise Mistake(
            f"the code of {run.name}'s task or strategy has changed since it was trained: "
            f"start a new run, or go on with `evoq resume {shlex.quote(run.name)} --repaired`"
        )
    return code


def measure(job: Job) -> None:
    """Before a run's first unit, find its task's scaling and any time limit, and record them."""
    recorded = job.task.info
    job.task.measure()
    if job.task.info != recorded:
        manifest = job.writer.run.manifest
        manifest["task"] = job.task.info.to_json()
        write_text(job.writer.folder, MANIFEST, to_json(manifest, indent=1))


def has_work(writer: Writer, settings: Settings) -> bool:
    run, status = writer.run, writer.status
    checkpoint, notes = read_checkpoint(run.path)
    if notes:
        context = f"{run.name}'s config.toml was edited: "
        changed_settings(validate(notes["settings"]), settings.model_dump(), context)
    if settings.total < checkpoint.done:
        raise Mistake(
            f"{run.name} has done {checkpoint.done} {settings.unit}s already: ask for at least that many"
        )
    if status.status == "finished" and settings.total != status.progress.done and not notes:
        raise Mistake(f"{run.name} has no checkpoint to go on from: start a new run with its config.toml")
    return status.status != "finished" or settings.total != status.progress.done


def changed_settings(settings: Settings, changes: Mapping[str, Any], context: str = "") -> Settings:
    """The settings with changes that leave the work so far as it would have been."""
    changed = validate({**settings.model_dump(), **changes})
    free = (f"{settings.unit}s", "checkpoint_seconds")
    for name, before in settings:
        if name not in free and getattr(changed, name) != before:
            cure = f"only {' and '.join(free)} can; start a new run"
            raise Mistake(f"{context}{name} cannot change from {settings[name]} in mid-run: {cure}")
    return changed
