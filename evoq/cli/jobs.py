"""The commands about runs in the background: watch, stop and limits."""

import time

import typer

from evoq.cli.options import Assignments, Json, OneRun, Runs, SomeRuns
from evoq.cli.output import print_json, print_summary, print_table, say
from evoq.cli.study import print_study
from evoq.errors import Damaged
from evoq.jobs.control import await_stop, request_stops
from evoq.store.folders import distinct, is_live, own_runs, runs_folder, select_named, select_one
from evoq.store.liveness import ACTIVE
from evoq.store.run import Run


def watch(pattern: OneRun, runs: Runs = None, json: Json = False) -> None:
    """Follow a run until it ends. Ctrl-C leaves it going."""
    from evoq.cli.progress import Watcher

    run = select_one(runs_folder(runs), pattern)
    with Watcher().watch(run.name) as progress:
        while (state := run.state()).status in ACTIVE:
            progress.update(state)
            time.sleep(0.25)
    summary = run.summary()
    if run.is_study and not json:
        print_study(run)
    else:
        (print_json if json else print_summary)(summary)
    if summary["status"] != "finished":
        raise typer.Exit(1)


def stop(patterns: SomeRuns, runs: Runs = None) -> None:
    """Stop queued and running runs or studies, so that they can be resumed."""
    named = select_named(runs_folder(runs), patterns)
    theirs: list[Run] = []
    damage = None
    # A study's runs outlive it if it is killed, and it must not take their stopping for their end.
    for study in (run for run in named if run.is_study):
        try:
            theirs += filter(is_live, own_runs(study))
        except Damaged as error:
            damage = error
    chosen = distinct([*theirs, *named])
    asked = request_stops(run for run in chosen if run.is_study)
    asked += request_stops(run for run in chosen if not run.is_study)
    for run in chosen:
        await_stop(run)
        state = run.state()
        say(f"{run.name} {'' if run in asked + theirs else 'was already '}{state.status} at {state.progress}")
    if damage:
        raise damage


def limits(assignments: Assignments = None, runs: Runs = None) -> None:
    """Show or set how much of the machine background runs may use."""
    from evoq.config.resolve import parse_assignments
    from evoq.jobs.limits import Limits, read_limits, set_limits

    root = runs_folder(runs)
    current = set_limits(root, parse_assignments(assignments)) if assignments else read_limits(root)
    print_table([(name, value, Limits.model_fields[name].description) for name, value in current], right={1})
