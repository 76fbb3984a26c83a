"""Mends those of a run's files that another of them has a copy of."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from evoq.arrays import Arrays
from evoq.errors import Damaged
from evoq.store import format as names
from evoq.store.checkpoint import read_checkpoint
from evoq.store.files import read_arrays
from evoq.store.run import Run
from evoq.store.status import Completion, Scores
from evoq.store.writer import Writer

Mend = tuple[str, Callable[[], None]]
"""What is wrong, and the call that puts it right."""


def mends_for(writer: Writer) -> list[Mend]:
    """Raises `Damaged` if something is lost for good. It writes nothing, but corrects `writer.status`."""
    run, mends = writer.run, list[Mend]()
    checkpoint, notes = read_checkpoint(run.path)
    if run.config_is_cut:
        mends.append((f"its {names.CONFIG} was cut short", partial(writer.configure, run.config)))
    if _lacks_champion(run, checkpoint.champion):
        mends.append(
            (f"its {names.CHAMPION} was damaged or missing", partial(writer.write_champion, checkpoint))
        )
    if writer.status.status == "finished":
        run.champion  # noqa: B018 (reading it is the check)
        for stream in names.STREAMS:
            run.check_stream(stream)
            run.rows_from(0, stream)
    elif not writer.status.heartbeat and _recall_finish(writer):
        mends.append((f"its {names.STATUS} was damaged or missing", writer.publish))
    else:
        writer.check_saved(notes)
    return mends


def _lacks_champion(run: Run, copy: Arrays) -> bool:
    """Whether the champion's file lacks anything of the checkpoint's `copy`."""
    with suppress(Damaged):
        found = read_arrays(run.path / names.CHAMPION)[0]
        return any(name not in found or found[name].tobytes() != copy[name].tobytes() for name in copy)
    return bool(copy)


def _recall_finish(writer: Writer) -> bool:
    """Rebuild a lost status, if the other files show that the run finished."""
    run = writer.run
    settings, (checkpoint, notes) = run.config, read_checkpoint(run.path)
    if notes:
        files = {run.path / names.stream_file(stream): size for stream, size in notes["lengths"].items()}
        whole = all(path.exists() and path.stat().st_size == size for path, size in files.items())
        if not (whole and notes["final"] and checkpoint.done == settings.total):
            return False
        scores, updates = checkpoint.scores, checkpoint.updates
        if checkpoint.task_steps is not None:
            writer.status.task_steps = checkpoint.task_steps + notes["concluding_steps"]
    elif (run.path / names.CHAMPION).exists() and len(rows := run.metrics) == settings.total:
        scores, updates = read_arrays(run.path / names.CHAMPION)[1], rows[-1]["updates"]
    else:
        return False
    status = writer.status
    status.status, status.error, status.updates, status.best = "finished", None, updates, scores["fitness"]
    status.champion = Scores.model_validate(scores)
    status.progress = Completion(done=settings.total, total=settings.total, unit=settings.unit)
    return True
