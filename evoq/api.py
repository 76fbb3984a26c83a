"""evoq from Python. Heavy modules load on first use, so that `import evoq` is quick."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.store.folders import PathLike, runs_folder, select_one
from evoq.store.run import Run
from evoq.task import Task
from evoq.teaching import chosen_runs

if TYPE_CHECKING:
    import gymnasium

    from evoq.analysis.analysis import Analysis
    from evoq.jobs.callbacks import Callback
    from evoq.store.scores import Score


def run(
    method: str,
    preset: str = "quick",
    *,
    config: PathLike | None = None,
    name: PathLike | None = None,
    runs: PathLike | None = None,
    device: str = "auto",
    backend: str = "auto",
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Train in this process and save the run. `settings` override the `config` file, and that the preset.

    `task`, `strategy` and `fitness` take objects as well as names, and `start_from` takes a run.
    `callback(row)` is called after each generation or episode. It may return a dict of more metrics, or
    False, which stops the run so that it can be resumed.
    """
    from evoq.config.objects import passing
    from evoq.config.resolve import read_toml, resolve
    from evoq.jobs.callbacks import CallbackProgress
    from evoq.jobs.executor import Foreground

    executor, progress = Foreground(runs_folder(runs), str(device), backend), CallbackProgress(callback)
    if isinstance(source := settings.get("start_from"), Run | os.PathLike):
        path = Path(source.path if isinstance(source, Run) else source).absolute()
        settings["start_from"] = path.name if path.parent == executor.root.absolute() else str(path)
    with passing(settings) as named:
        resolved = resolve(method, preset, read_toml(Path(config).expanduser()) if config else {}, named)
        return progress.complete(executor, *executor.create(resolved, None if name is None else str(name)))


def load(run: Run | PathLike, *, runs: PathLike | None = None) -> Run:
    """A saved run, by path or by name."""
    found = run if isinstance(run, Run) else select_one(runs_folder(runs), str(run))
    found.manifest  # noqa: B018 (reading it refuses a damaged run now rather than later)
    return found


def resume(
    run: Run | PathLike,
    *,
    runs: PathLike | None = None,
    device: str | None = None,
    backend: str | None = None,
    repaired: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Go on from a run's last checkpoint. `settings` may lengthen it, as in `generations=200`.

    `repaired` lets it go on although the code of its task or strategy has changed. A `task`, `strategy` or
    `fitness` that cannot be imported is passed again here.
    """
    from evoq.config.task_lists import passing_tasks
    from evoq.jobs.callbacks import CallbackProgress
    from evoq.jobs.executor import Foreground

    found, progress = load(run, runs=runs), CallbackProgress(callback)
    executor = Foreground(found.path.parent, device and str(device), backend)
    with passing_tasks(settings) as named:
        jobs = executor.reopen([found], named, repaired)
        return progress.complete(executor, *jobs) if jobs else found


def evaluate(
    run: Run | PathLike,
    task: str | type[Task] | None = None,
    episodes: int = 1000,
    at: int | None = None,
    *,
    runs: PathLike | None = None,
) -> Score:
    """The score of a run's champion, or of its snapshot `at` a generation or episode, on held-out states.

    `task` is the run's own, or any other of its sizes. The result has name, task, mean, std and episodes.
    """
    from evoq.config.objects import passing
    from evoq.store.scores import scores

    with passing({"task": task}) as named:
        return scores([load(run, runs=runs)], [] if task is None else [named["task"]], episodes, at)[0]


def analyze(
    chosen: Run | PathLike | Iterable[Run | PathLike],
    /,
    *,
    groups: Mapping[str, str] | None = None,
    runs: PathLike | None = None,
) -> Analysis:
    """Compare the critics of runs, or of names, globs and paths. `groups` has a label by name or glob."""
    from evoq.analysis import analysis

    return analysis.analyze(chosen_runs(chosen, runs), groups)


def make_env(task: str | type[Task], **parameters: Any) -> gymnasium.Env[Any, Any]:
    """A `Task`, or the name of one, as a Gymnasium environment. A family is drawn from at each reset."""
    from evoq.tasks.as_gymnasium import make_env

    return make_env(task, parameters)
