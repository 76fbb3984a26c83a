"""A run's metrics as a TensorBoard event file."""

import hashlib
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter

from evoq.errors import Mistake
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Run


def event_files(runs: list[Run], folder: Path) -> list[tuple[Path, bytes]]:
    """Each run's file and what to write in it. Their folders are made here, once every run has been read."""
    files = [(_path(run, folder, alone=len(runs) == 1), as_events(run)) for run in runs]
    for path, _ in files:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise Mistake(
                f"{path.parent} cannot be a folder, as a file is in the way: choose another"
            ) from None
    return files


def _path(run: Run, folder: Path, alone: bool) -> Path:
    """TensorBoard joins the files of one folder into one run, so runs that would share one get an inner one.

    A file is named for its run's id and name, so it can replace only an earlier export of the same run.
    """
    digest = hashlib.sha256(ascii((run.manifest["id"], run.name)).encode()).hexdigest()
    name = f"events.out.tfevents.evoq-{digest[:16]}"
    places = (folder, folder / run.name) if alone else (folder / run.name,)
    for place in places:
        if (place / name).exists():
            return place / name
    for place in places:
        if not any(place.glob("*tfevents*")):
            return place / name
    raise Mistake(f"{places[-1]} holds the events of another run: choose another folder")


def as_events(run: Run) -> bytes:
    """Every number of every row. A row's step is its generation or episode.

    Other streams have several rows in each of those, so their steps count rows, under tags `stream/name`.
    """
    unit, begun = run.config.unit, datetime.fromisoformat(run.manifest["created"]).timestamp()
    with TemporaryDirectory() as scratch:
        writer = RecordWriter(str(path := Path(scratch) / "events"))
        writer.write(Event(wall_time=begun, file_version="brain.Event:2").SerializeToString())
        for stream in run.streams:
            prefix = "" if stream == MAIN_STREAM else f"{stream}/"
            for number, row in enumerate(run.rows(stream), 1):
                event = Event(wall_time=begun, step=number if prefix else row.pop(unit, number))
                for name, value in row.items():
                    if isinstance(value, int | float):
                        event.summary.value.add(tag=prefix + name, simple_value=value)
                writer.write(event.SerializeToString())
        writer.close()
        return path.read_bytes()
