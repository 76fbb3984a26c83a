"""The commands about saved runs: list, show, export and rm."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evoq.cli.options import Json, OneRun, Runs, SomeRuns
from evoq.cli.output import print_json, print_runs, print_summary, say
from evoq.cli.study import print_study
from evoq.config.words import printable
from evoq.errors import Mistake
from evoq.store.folders import (
    all_runs,
    remove,
    require_idle,
    runs_folder,
    select,
    select_named,
    select_one,
    with_own_runs,
)
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Row, Run

if TYPE_CHECKING:
    from evoq.arrays import Floats


def list_runs(runs: Runs = None, json: Json = False) -> None:
    """List the saved runs."""
    root = runs_folder(runs)
    summaries = [run.summary() for run in all_runs(root)]
    if json:
        print_json(summaries)
    elif summaries:
        print_runs(summaries)
    else:
        say(f"No runs in {root} yet. Start one with: evoq run eq")


def show(pattern: OneRun, runs: Runs = None, json: Json = False) -> None:
    """Show one run's results and settings, or a study's runs and verdicts."""
    run = select_one(runs_folder(runs), pattern)
    summary = run.summary()
    if not (run.is_study or summary["error"]):
        summary["error"] = run.damage()
    if json:
        print_json(summary)
    elif run.is_study:
        print_study(run, with_runs=True)
    else:
        print_summary(summary, with_settings=True)


def export(
    pattern: OneRun,
    critic: Annotated[Path | None, typer.Option(metavar="F.npy", help="The champion's critic, flat.")] = None,
    actor: Annotated[
        Path | None,
        typer.Option(metavar="F.npy", help="Its actor, flat; or as F.pt2, for torch.export.load."),
    ] = None,
    metrics: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Every row of a metric stream.")
    ] = None,
    stream: Annotated[
        str, typer.Option(metavar="NAME", help="The stream that --metrics writes.")
    ] = MAIN_STREAM,
    runs: Runs = None,
) -> None:
    """Write a run's networks and metrics to files. A study's networks are a row each."""
    from evoq.store.export import as_csv, as_npy, check_export, write_all

    run = select_one(runs_folder(runs), pattern)
    program = actor is not None and actor.suffix.lower() == ".pt2"
    for path, suffix in [(critic, ".npy"), (actor, ".pt2" if program else ".npy"), (metrics, ".csv")]:
        if path:
            check_export(path, suffix)
    source = _Pooled(run) if run.is_study else run
    files = [
        *([(critic, as_npy(source.critic))] if critic else []),
        *([(actor, _program(run) if program else as_npy(source.actor))] if actor else []),
        *([(metrics, as_csv(source.rows(stream)))] if metrics else []),
    ]
    if not files:
        raise Mistake("nothing to export: give --critic, --actor or --metrics")
    write_all(files)
    say(f"wrote {', '.join(str(path) for path, _ in files)}")


class _Pooled:
    """A study's runs as one, in the order that `evoq show` lists them."""

    def __init__(self, study: Run) -> None:
        self.name, self.runs = study.name, select(study.path.parent, [str(study.path)])

    @property
    def critic(self) -> Floats:
        return self._stacked("critic")

    @property
    def actor(self) -> Floats:
        return self._stacked("actor")

    def rows(self, stream: str) -> list[Row]:
        runs = [run for run in self.runs if stream in run.streams] or self.runs
        return [{"run": run.name, **row} for run in runs for row in run.rows(stream)]

    def _stacked(self, kind: str) -> Floats:
        import numpy as np

        trained = [run for run in self.runs if run.method != "teach" and run.status == "finished"]
        networks = {run.name: found[kind] for run in trained if kind in (found := run.champion)}
        if len({network.shape for network in networks.values()}) != 1:
            problem = "of several sizes" if networks else "in none of its finished runs"
            raise Mistake(f"{self.name} has {kind}s {problem}: name one of its runs")
        say(f"the {kind}s, row by row: {', '.join(networks)}")
        return np.stack(list(networks.values()))


def _program(run: Run) -> bytes:
    weights = run.actor
    from evoq.learning.reference.export import as_program

    return as_program(run.config["actor"], weights, run.task)


def rm(
    patterns: SomeRuns,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    runs: Runs = None,
) -> None:
    """Remove runs that are not running. A study goes with its runs."""
    doomed = with_own_runs(select_named(runs_folder(runs), patterns))
    for run in doomed:
        require_idle(run)
    listing = printable(", ".join(run.name for run in doomed))
    if not yes and not sys.stdin.isatty():
        raise Mistake(f"there is no terminal to ask on: add --yes to remove {listing}")
    if not yes and not typer.confirm(f"Remove {listing}?", err=True):
        return
    for run in doomed:
        left = ", ".join(path.name for path in remove(run))
        say(
            f"removed {run.name}"
            + (f", but kept files that are not evoq's in {run.path}: {left}" if left else "")
        )
