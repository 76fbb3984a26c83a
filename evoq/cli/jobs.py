"""The commands about runs in the background: watch, stop and limits."""

import time

import typer

from evoq.cli.options import Assignments, Json, OneRun, Runs, SomeRuns
from evoq.cli.output import print_json, print_summary, print_table, say
from evoq.jobs.control import await_stop, request_stop
from evoq.store.folders import runs_folder, select, select_one
from evoq.store.liveness import ACTIVE


def watch(pattern: OneRun, runs: Runs = None, json: Json = False) -> None:
    """Follow a run until it ends. Ctrl-C leaves it going."""
    from evoq.cli.progress import showing_progress

    run = select_one(runs_folder(runs), pattern)
    with showing_progress(run.name) as audience:
        while (state := run.state())["status"] in ACTIVE:
            audience.progress(state)
            time.sleep(0.25)
    summary = run.summary()
    (print_json if json else print_summary)(summary)
    if summary["status"] != "finished":
        raise typer.Exit(1)


def stop(patterns: SomeRuns, runs: Runs = None) -> None:
    """Stop queued and running runs, so that they can be resumed."""
    chosen = select(runs_folder(runs), patterns)
    # The queued go first, or they would take the seats that the others leave.
    asked = [run for run in sorted(chosen, key=lambda run: run.status != "queued") if request_stop(run)]
    for run in chosen:
        await_stop(run)
        state = run.state()
        where = "{unit} {done} of {total}".format(**state["progress"])
        say(f"{run.name} {'' if run in asked else 'was already '}{state['status']} at {where}")


def limits(assignments: Assignments = None, runs: Runs = None) -> None:
    """Show or set how much of the machine background runs may use."""
    from evoq.config.resolve import parse_assignments
    from evoq.jobs.limits import Limits, read_limits, set_limits

    root = runs_folder(runs)
    current = set_limits(root, parse_assignments(assignments)) if assignments else read_limits(root)
    print_table([(name, value, Limits.model_fields[name].description) for name, value in current], right={1})
