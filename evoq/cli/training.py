"""The commands that train: run, settings and resume."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evoq.cli import options
from evoq.cli.output import print_json, print_runs, print_summary, say, say_queued
from evoq.cli.study import conclude, resume_studies
from evoq.errors import Mistake
from evoq.store.folders import is_live, own_runs, runs_folder, runs_of, select_named
from evoq.store.run import Run

if TYPE_CHECKING:
    from evoq.jobs.executor import Executor
    from evoq.jobs.job import Job


def run(
    method: options.Method,
    preset: options.Preset = "quick",
    task: options.Task = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="0-19", help="A run for each, named NAME-s0, ...")
    ] = None,
    name: options.Name = None,
    device: options.Device = None,
    backend: options.Backend = None,
    on: options.On = None,
    slurm: options.Slurm = None,
    detach: options.Detach = False,
    runs: options.Runs = None,
    json: options.Json = False,
) -> None:
    """Train, and save the run."""
    from evoq.config.resolve import parse_assignments, read_toml, resolve
    from evoq.jobs.job import parse_seeds

    if seed is not None and seeds is not None:
        raise Mistake("give --seed or --seeds, not both")
    flags = {key: value for key, value in [("task", task), ("seed", seed)] if value is not None}
    layers = read_toml(config) if config else {}, parse_assignments(assignments or []), flags
    settings = resolve(method, preset, *layers)
    executor = executor_for(runs_folder(runs), device, backend, on, slurm, detach)
    jobs = executor.create(settings, name, seeds=[] if seeds is None else parse_seeds(seeds))
    raise typer.Exit(carry_out(executor, jobs, detach, json, several=seeds is not None))


def settings(method: options.Method, preset: options.Preset = "quick", task: options.Task = None) -> None:
    """Print a method's settings, with their help, as TOML."""
    from evoq.config.resolve import to_template

    print(to_template(method, preset, task), end="")


def resume(
    patterns: options.SomeRuns,
    assignments: options.Assignments = None,
    repaired: Annotated[
        bool, typer.Option("--repaired", help="Go on although your task's or strategy's code has changed.")
    ] = False,
    device: options.Device = None,
    backend: options.Backend = None,
    on: options.On = None,
    slurm: options.Slurm = None,
    detach: options.Detach = False,
    runs: options.Runs = None,
    json: options.Json = False,
) -> None:
    """Go on with runs, or lengthen them with --set generations=N."""
    from evoq.config.resolve import parse_assignments

    root, changes = runs_folder(runs), parse_assignments(assignments or [])
    named = select_named(root, patterns)
    studies = [run for run in named if run.is_study]
    if studies and changes:
        raise Mistake(
            f"{studies[0].name} is a study: to change it, type its `evoq study` or `evoq tune` command again"
        )
    theirs = {run.path for study in studies for run in [study, *own_runs(study), *runs_of(study)]}
    chosen, status = [run for run in named if run.path not in theirs], 0
    executor = executor_for(root, device, backend, on, slurm, detach) if chosen else None
    if studies:
        how: dict[str, Any] = {"device": device, "backend": backend, "on": on}
        status, studies = resume_studies(studies, how, slurm, detach, repaired, skip_live=len(named) > 1)
    if executor is None or status == 130:
        conclude(studies, detach, json)
        raise typer.Exit(status)
    idle = [run for run in chosen if changes or len(chosen) == 1 or not is_live(run)]
    jobs = executor.reopen(idle, changes, repaired, notify=say)
    for passed_over in sorted(set(chosen) - {job.writer.run for job in jobs}, key=chosen.index):
        say(f"{passed_over.name} is {passed_over.status}, so there is nothing to resume")
    raise typer.Exit(max(status, carry_out(executor, jobs, detach, json, len(chosen) > 1, chosen)))


def executor_for(
    root: Path, device: str | None, backend: str | None, on: str | None, slurm: list[str] | None, detach: bool
) -> Executor:
    from evoq.jobs.executor import Foreground
    from evoq.jobs.queue import Queue
    from evoq.jobs.sbatch import slurm_settings

    typed = options.slurm_changes(on, slurm)
    if on != "slurm":
        return (Queue if detach else Foreground)(root, device, backend)
    from evoq.jobs.slurm import Slurm

    return Slurm(slurm_settings({}, typed), root, device, backend)


def carry_out(
    executor: Executor,
    jobs: list[Job],
    detach: bool,
    json: bool,
    several: bool = False,
    shown: list[Run] | None = None,
) -> int:
    """Start the jobs or wait for them, and print their runs or those `shown`. Gives the exit status."""
    from evoq.cli.progress import Watcher

    writers, watcher = {job.writer.run: job.writer for job in jobs}, Watcher()  # writers follow moved runs
    if not detach:
        executor.complete(jobs, watcher.watch)
    elif jobs:
        executor.start(jobs)
        say_queued([run.name for run in writers])
    summaries = [(writers[run].run if run in writers else run).summary() for run in shown or writers]
    if json:
        print_json(summaries if several else summaries[0])
    elif several:
        print_runs(summaries)
    elif not watcher.status and not detach:
        print_summary(summaries[0])
    return watcher.status
