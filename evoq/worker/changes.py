"""Keeps a run from going on with another task, or with other code, than it was trained by."""

import shlex

from evoq.config.base import Settings
from evoq.errors import Mistake
from evoq.store.writer import Writer
from evoq.tasks.base import Environment
from evoq.worker.digests import code_digest

_SPACES = {
    "observation space": ("observation_low", "observation_high"),
    "action space": ("action_low", "action_high", "n_actions"),
    "time limit": ("horizon",),
}


def check_unchanged(
    writer: Writer, settings: Settings, task: Environment, done: int, repaired: bool
) -> str | None:
    """The digest to record for the units after `done`. Raises `Mistake` if the run may not go on."""
    run = writer.run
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
