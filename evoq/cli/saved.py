"""The commands about saved runs: list, show, export and rm."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evoq.cli.options import Json, OneRun, Runs, SomeRuns
from evoq.cli.output import print_json, print_runs, print_summary, say
from evoq.config.words import printable
from evoq.errors import Mistake
from evoq.store.folders import all_runs, remove, require_idle, runs_folder, select, select_one
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Run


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
    """Show one run's results and settings."""
    summary = select_one(runs_folder(runs), pattern).summary()
    if json:
        print_json(summary)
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
    """Write a run's networks and metrics to files."""
    from evoq.store.export import as_csv, as_npy, write_all

    run = select_one(runs_folder(runs), pattern)
    files = [
        *([(critic, as_npy(run.critic))] if critic else []),
        *([(actor, _program(run) if actor.suffix == ".pt2" else as_npy(run.actor))] if actor else []),
        *([(metrics, as_csv(run.rows(stream)))] if metrics else []),
    ]
    if not files:
        raise Mistake("nothing to export: give --critic, --actor or --metrics")
    write_all(files)
    say(f"wrote {', '.join(str(path) for path, _ in files)}")


def _program(run: Run) -> bytes:
    weights = run.actor
    from evoq.learning.reference.export import as_program

    return as_program(run.config["actor"], weights, run.task)


def rm(
    patterns: SomeRuns,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    runs: Runs = None,
) -> None:
    """Remove runs that are not running."""
    doomed = select(runs_folder(runs), patterns)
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
