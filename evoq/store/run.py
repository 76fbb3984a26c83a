"""A saved run, read from its folder. It may be in progress, so each read gets the latest."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.errors import Damaged, Mistake, unknown
from evoq.store import format as names
from evoq.store.annotations import Annotations, read_annotations
from evoq.store.checkpoint import read_checkpoint
from evoq.store.damage import check_results, check_stream, config_values
from evoq.store.files import read_arrays, read_table
from evoq.store.frames import Table
from evoq.store.liveness import current_status, read_status
from evoq.store.origin import Origin
from evoq.store.study_manifest import StudyManifest

if TYPE_CHECKING:
    from evoq.arrays import Array, Arrays, Doubles, Floats
    from evoq.config.base import Settings
    from evoq.store.status import Status
    from evoq.tasks.base import TaskInfo

Row = dict[str, Any]


class NotTrained(Mistake, Damaged):
    """A study was asked for what only its runs have. Whatever skips unreadable runs skips it too."""


class Run:
    """A run's name is its folder's, so it can be moved, renamed or copied."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow a link, and lose its name)
        self.name = self.path.name

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """How the run began: format, id, method, task, first code and settings, origin, time, versions."""
        manifest = read_table(self.path / names.MANIFEST, json.loads)
        if (
            not isinstance(manifest.get("evoq_format"), int)
            or not {"id", "method", "task"} <= manifest.keys()
        ):
            raise Damaged(f"{self.path / names.MANIFEST} does not describe a run")
        if manifest["evoq_format"] > names.VERSION:
            raise Damaged(f"{self.name} was saved by a newer evoq: upgrade to open it")
        return manifest

    @property
    def method(self) -> str:
        return str(self.manifest["method"])

    @property
    def code(self) -> str | None:
        """A digest of the user's task and strategy. None where the run has recorded no such code.

        A repaired run was trained by more than one version of that code, so its digest is none of theirs.
        """
        versions = self.code_versions
        if len(versions) == 1:
            return versions[0]
        return hashlib.sha256(json.dumps(versions).encode()).hexdigest()[:16]

    @property
    def code_versions(self) -> dict[int, str | None]:
        """Each digest that has trained the run, by the unit after which it took over."""
        path = self.path / names.REPAIRS
        repairs = read_table(path, json.loads) if path.exists() else {}
        if not all(after.isdecimal() for after in repairs):
            raise Damaged(f"{path} does not list repairs")
        return {0: self.manifest.get("code")} | {int(after): code for after, code in repairs.items()}

    def code_at(self, done: int) -> str | None:
        """The digest that is on record for the units after `done`."""
        return [code for after, code in self.code_versions.items() if after <= done][-1]

    @property
    def tags(self) -> list[str]:
        """Those that `evoq tag` gave it."""
        return read_annotations(self.path).tags

    @property
    def note(self) -> str:
        """The one that `evoq note` gave it."""
        return read_annotations(self.path).note

    @property
    def is_study(self) -> bool:
        try:
            return self.method == names.STUDY
        except Damaged:
            return False

    def _require_trained(self) -> None:
        if self.method == names.STUDY:
            raise NotTrained(f"{self.name} is a study: name one of its runs, which `evoq show` lists")

    @property
    def task(self) -> TaskInfo:
        """Its task's name, horizon, and the names and bounds of its observations and actions."""
        from evoq.tasks.base import TaskInfo

        try:
            return TaskInfo.from_json(self.manifest["task"])
        except (AttributeError, TypeError):
            raise Damaged(f"{self.path / names.MANIFEST} does not describe its task") from None

    @property
    def config(self) -> Settings:
        """Its settings, as attributes or by name."""
        from evoq.config.resolve import validate

        self._require_trained()
        values = config_values(self.path, self.manifest)[0]
        try:
            return validate(values)
        except Mistake as error:
            raise Damaged(f"{self.path / names.CONFIG}: {error}") from None

    @property
    def config_is_cut(self) -> bool:
        """If so, `config` comes from a copy in another of the run's files."""
        return config_values(self.path, self.manifest)[1]

    @property
    def status(self) -> str:
        """queued, running, stopped, crashed, failed or finished."""
        return self.state().status

    def state(self) -> Status:
        """The status, which is `crashed` if it claims a worker that has gone."""
        return current_status(self.path)

    def last_status(self) -> Status:
        """The status as it was last written."""
        return read_status(self.path)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints. It never raises: a damaged run is `failed`, with the reason in `error`."""
        known = {"name": self.name, "path": str(self.path), "id": None, "method": None, "created": None}
        known |= Origin()._asdict() | Annotations([], "")._asdict()
        with suppress(Damaged):  # they are no part of the results
            known |= read_annotations(self.path)._asdict()
        try:
            known |= {key: self.manifest.get(key) for key in ("id", "method", "created", *Origin._fields)}
            config, cut = config_values(self.path, self.manifest)
            summary = known | self.state().model_dump() | {"config": config}
            if cut and not summary["error"]:
                summary["error"] = f"{names.CONFIG} is cut short; `evoq resume` restores it from a copy"
            return summary | StudyManifest.read(self.path).summary(self.path) if self.is_study else summary
        except Damaged as error:
            from evoq.store.status import Status

            return known | Status(status="failed", error=str(error)).model_dump() | {"config": {}}

    @property
    def metrics(self) -> Table[Row]:
        """One row for each generation or episode."""
        return self.rows()

    @property
    def streams(self) -> list[str]:
        """The names of its metric streams."""
        written = (stream for stream in names.STREAMS if (self.path / names.stream_file(stream)).exists())
        return sorted({names.MAIN_STREAM, *written})

    def rows(self, stream: str = names.MAIN_STREAM) -> Table[Row]:
        """A stream's rows. Raises `Damaged` if some that were saved are missing."""
        self.check_stream(stream)
        if stream not in self.streams:
            raise unknown("metric stream", stream, self.streams)
        return Table(self.rows_from(0, stream)[0])

    def check_stream(self, stream: str) -> None:
        check_stream(self.path, self.method, stream)

    def damage(self) -> str | None:
        """The first thing that is wrong with the run's results, as far as their sizes show."""
        try:
            check_results(self.path, self.method)
        except Damaged as error:
            return str(error)
        return None

    def rows_from(self, offset: int, stream: str = names.MAIN_STREAM) -> tuple[list[Row], int]:
        """Whole rows from a byte offset on, and the offset after them.

        A run that stops or resumes drops rows past its checkpoint: when its status or `attempt`
        changes, read from 0 again.
        """
        path = self.path / names.stream_file(stream)
        try:
            with path.open("rb") as file:
                file.seek(offset)
                text = file.read()
            whole = text[: text.rfind(b"\n") + 1]
            return json.loads(b"[" + b",".join(whole.splitlines()) + b"]"), offset + len(whole)
        except FileNotFoundError:
            return [], 0
        except (OSError, ValueError) as error:
            raise Damaged(f"cannot read {path}: {error}") from error

    @property
    def champion(self) -> Arrays:
        """The champion's arrays by name, with a sample of the states that it `visited`."""
        self._require_trained()
        try:
            return read_arrays(self.path / names.CHAMPION)[0]
        except Damaged:
            if copy := read_checkpoint(self.path)[0].champion:
                return copy
            if (self.path / names.CHAMPION).exists():
                raise
        if (state := self.last_status()).status == "finished" and state.progress.done:
            raise Damaged(
                f"{self.name} has lost its champion and its checkpoint: restore one, or run it anew"
            )
        raise Mistake(f"{self.name} has saved no champion yet: let it run, or resume it")

    @property
    def critic(self) -> Floats:
        """The champion's critic, flat: W1, b1, W2, b2, ..."""
        return self._network("critic")

    @property
    def actor(self) -> Floats:
        """The champion's actor, flat: W1, b1, W2, b2, ..."""
        return self._network("actor")

    @property
    def inputs(self) -> Arrays:
        """Copies of whatever the run started from."""
        path = self.path / names.INPUTS
        return read_arrays(path)[0] if path.exists() else {}

    @property
    def snapshots(self) -> list[int]:
        """The generations or episodes after which the best member was kept."""
        files = (self.path / names.SNAPSHOTS).glob("*")
        return sorted(int(file.stem) for file in files if names.FOLDERS[names.SNAPSHOTS].fullmatch(file.name))

    def snapshot(self, done: int) -> Arrays:
        """The arrays by name of one of `snapshots`."""
        return read_arrays(self.path / names.snapshot_file(done))[0]

    def act(self, observations: Any, at: int | None = None) -> Array:
        """The champion's actions, in the task's own units, for a row or a batch of raw observations.

        `at` is one of `snapshots`, to use in place of the champion.
        """
        from evoq.policies.policy import act
        from evoq.store.policies import policy_of

        return act(policy_of(self, at), observations)

    def q(self, observations: Any, actions: Any, at: int | None = None) -> Doubles:
        """The champion's Q [n] for raw observations, and actions in the task's own units."""
        from evoq.store.policies import values_of

        return values_of(self, at).q(observations, actions)

    def signal(self, observations: Any, actions: Any, at: int | None = None) -> Doubles:
        """The critic's training signal, dQ/da [n, actions], for each of the task's own units of action."""
        from evoq.store.policies import values_of

        return values_of(self, at).signal(observations, actions)

    def _network(self, name: str) -> Floats:
        from evoq.store.policies import saved_network

        return saved_network(self, name)
