"""The commands about saved runs: list, show and rm."""

from __future__ import annotations

import sys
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
    select_named,
    select_one,
    with_own_runs,
)

if TYPE_CHECKING:
    pass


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
