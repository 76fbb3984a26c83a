"""Teaching and reports from Python. Heavy modules load on first use."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoq.errors import Mistake, brief
from evoq.store.folders import PathLike, runs_folder, select
from evoq.store.run import Run

if TYPE_CHECKING:
    from evoq.jobs.callbacks import Callback

Chosen = Run | PathLike | Iterable[Run | PathLike]
"""A run, a name, a glob or a path, or several."""


def teach(
    chosen: Chosen,
    /,
    preset: str = "quick",
    *,
    task: Any = None,
    as_evolved: bool = False,
    groups: Mapping[str, str] | None = None,
    config: PathLike | None = None,
    name: PathLike | None = None,
    runs: PathLike | None = None,
    device: str = "auto",
    backend: str = "auto",
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Let the critics of these runs train fresh actors in this process, and save that as a run.

    `task` is one or a list of names, `Task` classes or functions that make Gymnasium environments. Without
    it, they teach on the task that they learned. `evoq.analyze` gives the results.
    """
    from evoq.config.resolve import read_toml
    from evoq.config.task_lists import passing_tasks
    from evoq.jobs.callbacks import CallbackProgress
    from evoq.jobs.derived import teach_job
    from evoq.jobs.executor import Foreground

    executor, progress = Foreground(runs_folder(runs), str(device), backend), CallbackProgress(callback)
    teachers, from_file = chosen_runs(chosen, runs), read_toml(Path(config).expanduser()) if config else {}
    if task is not None:
        settings["task"] = task if isinstance(task, list | tuple) else [task]
    with passing_tasks(settings | ({"as_evolved": as_evolved} if as_evolved else {})) as named:
        title = None if name is None else str(name)
        job, notes = teach_job(teachers, executor, title, preset, from_file | named, groups)
        for note in notes:
            job.writer.log(note)
        return progress.complete(executor, job)


def report(
    chosen: Chosen,
    /,
    output: PathLike = "report.md",
    *,
    figures: str = "png",
    groups: Mapping[str, str] | None = None,
    runs: PathLike | None = None,
) -> Path:
    """Write a Markdown report on these runs, with its figures and CSV files in a folder beside it."""
    from evoq.reports.report import write_report

    if not isinstance(output, str | os.PathLike):
        raise Mistake(f"the report's path cannot be {brief(output)}: give the runs as one list, then a path")
    return write_report(chosen_runs(chosen, runs), Path(output).expanduser(), figures.lower(), groups).path


def chosen_runs(chosen: Chosen, runs: PathLike | None) -> list[Run]:
    one = isinstance(chosen, Run | str | os.PathLike) or not isinstance(chosen, Iterable)
    entries: list[Any] = [chosen] if one else list(chosen)  # type: ignore[arg-type]
    if not (entries and all(isinstance(entry, Run | str | os.PathLike) for entry in entries)):
        raise Mistake(f"give a run, a name, a glob, a path or a list of those, not {brief(chosen)}")
    return select(runs_folder(runs), [os.fspath(e.path if isinstance(e, Run) else e) for e in entries])
