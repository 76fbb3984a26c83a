"""Studies and tuning from Python."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.errors import Mistake, brief, unknown
from evoq.store.folders import PathLike, runs_folder, runs_of
from evoq.store.run import Run
from evoq.store.study_manifest import StudyManifest

if TYPE_CHECKING:
    from evoq.studies.plan import Plan


class Study(Run):
    """A study's folder. Each read gets the latest."""

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def _found(self) -> dict[str, Any]:
        return StudyManifest.read(self.path).summary(self.path)

    @property
    def runs(self) -> list[Run]:
        """Its runs, without those on fresh seeds."""
        return runs_of(self)

    @property
    def best(self) -> dict[str, Any] | None:
        """The winner's values of the settings that were varied."""
        return self._found().get("best")

    @property
    def ranking(self) -> list[dict[str, Any]]:
        """A row for each group or trial, best first."""
        return list(self._found().get("ranking", []))

    @property
    def confirmation(self) -> list[dict[str, Any]]:
        """A row for each finalist, on fresh seeds."""
        return list(self._found().get("confirmation", []))


def study(
    spec: PathLike | Mapping[str, Any] | None = None,
    preset: str | None = None,
    *,
    seeds: str | Iterable[int] | None = None,
    confirm: int | None = None,
    name: str | None = None,
    runs: PathLike | None = None,
    on: str = "local",
    slurm: Mapping[str, Any] | None = None,
    device: str = "auto",
    backend: str = "auto",
    keep_state: bool = False,
    detach: bool = False,
    **settings: Any,
) -> Study:
    """Carry out a paper's study or a spec, as `evoq study` does. Call it again to go on.

    `spec` is a paper's name, a file or a dict. Without one, its entries are keywords, such as `methods`
    and `grid`. Other keywords are settings.
    """
    from evoq.studies.spec import Spec, make_plan, usual_name

    if spec is None:
        spec = {entry: settings.pop(entry) for entry in Spec.model_fields if entry in settings}
    if not isinstance(spec, Mapping | str | os.PathLike):
        raise Mistake(f"a spec is a paper's name, a file or a dict, not {brief(spec)}")
    how, root = _how(on, slurm, device, backend, keep_state), runs_folder(runs)
    with _named(spec if isinstance(spec, Mapping) else os.fspath(spec), settings) as (source, changes):
        plan = make_plan(source, preset, seeds, changes, slurm, root, confirm, **how)
        usual = usual_name(plan) if isinstance(source, str) else _name_of(plan)
        return _carry_out(plan, root, usual, name, detach)


def tune(
    method: str,
    vary: Mapping[str, Any],
    trials: int | None = None,
    *,
    minutes: float | None = None,
    preset: str = "quick",
    config: PathLike | None = None,
    seeds: str | Iterable[int] | None = None,
    confirm: int | None = None,
    parallel: int | None = None,
    name: str | None = None,
    runs: PathLike | None = None,
    on: str = "local",
    slurm: Mapping[str, Any] | None = None,
    device: str = "auto",
    backend: str = "auto",
    keep_state: bool = False,
    detach: bool = False,
    **settings: Any,
) -> Study:
    """Search for a method's best settings, as `evoq tune` does. Call it again to go on.

    `vary` has a pair (low, high) or a list of choices for each setting. Other keywords are fixed settings.
    """
    from evoq.config.resolve import read_toml
    from evoq.studies.search import make_tuning_plan
    from evoq.studies.spec import usual_name

    if not isinstance(vary, Mapping):
        raise Mistake(f"vary is a dict, such as {{'actor_rate': (1e-4, 1e-1)}}, not {brief(vary)}")
    with _named(vary, settings) as (varied, changes):
        plan = make_tuning_plan(
            method,
            varied,
            preset,
            read_toml(Path(config).expanduser()) if config else {},
            changes,
            trials=trials,
            minutes=minutes,
            seeds=seeds,
            confirm=confirm,
            parallel=parallel,
            slurm=slurm,
            **_how(on, slurm, device, backend, keep_state),
        )
        return _carry_out(plan, runs_folder(runs), usual_name(plan), name, detach)


def _how(on: str, slurm: object, device: str, backend: str, keep_state: bool) -> dict[str, Any]:
    if on not in ("local", "slurm"):
        raise unknown("place to run", on, ("local", "slurm"))
    if slurm and on != "slurm":
        raise Mistake('slurm sets what jobs ask of Slurm: add on="slurm"')
    return {"on": on, "device": str(device), "backend": str(backend), "keep_state": bool(keep_state)}


@contextmanager
def _named(*given: Any) -> Iterator[list[Any]]:
    """These as a file would have them: with names for objects, paths for runs, and lists for arrays."""
    from evoq.config.objects import ROLES, passing

    objects: dict[str, Any] = {}

    def plain(value: Any, key: str = "") -> Any:
        if isinstance(value, Mapping):
            return {name: plain(entry, name) for name, entry in value.items()}
        if isinstance(value, list | range):
            return [plain(entry, key) for entry in value]
        if isinstance(value, Run | os.PathLike):
            return str(Path(value.path if isinstance(value, Run) else value).absolute())
        if key in ROLES and callable(value):
            name = passed.enter_context(passing({key: value}))[key]
            if objects.setdefault(name, value) is not value:
                raise Mistake(f"two of these are both called {name}: define each with a name of its own")
            return name
        return value.tolist() if hasattr(value, "tolist") else value

    with ExitStack() as passed:
        yield [plain(each) for each in given]


def _name_of(plan: Plan) -> str:
    """For a spec with no file: its labels and the settings of its grid, as in eq-ddpg-batch."""
    words = (word.partition("=")[0] for arm in plan.arms for word in arm.group.split())
    return re.sub(r"[^\w-]+", "-", "-".join(dict.fromkeys(words)), flags=re.ASCII)[:60].strip("-") or "study"


def _carry_out(plan: Plan, root: Path, usual: str, name: str | None, detach: bool) -> Study:
    from evoq.studies.folder import study_folder
    from evoq.studies.start import begin

    if plan.in_process and (detach or plan.on == "slurm"):
        raise Mistake(
            f"other processes cannot import {plan.in_process}: move it to a module, to detach or use Slurm"
        )
    runner = begin(plan, study_folder(root, plan, usual, None if name is None else str(name)))
    if detach:
        runner.detach()
    else:
        runner.run()
    return Study(runner.study.path)
