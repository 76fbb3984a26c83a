"""The commands about saved runs: list, show, tag, note, diff, mv and rm."""

import sys
from typing import Annotated

import typer

from evoq.cli.options import Json, OneRun, Runs, SomeRuns
from evoq.cli.output import (
    print_json,
    print_records,
    print_runs,
    print_summary,
    print_table,
    provenance,
    say,
    value_text,
)
from evoq.cli.study import print_study
from evoq.config.words import printable
from evoq.errors import Damaged, Mistake, unknown
from evoq.store.annotations import read_annotations, set_note, set_tag
from evoq.store.folders import (
    matching,
    remove,
    require_idle,
    runs_folder,
    select_named,
    select_one,
    with_own_runs,
)
from evoq.store.query import find, keys_in
from evoq.store.records import differences
from evoq.store.renaming import rename
from evoq.store.run import Run


def list_runs(
    patterns: Annotated[
        list[str] | None, typer.Argument(metavar="[GLOB]...", help="Only runs with such names.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONDITION",
            help="Such as 'held_out>-160' or tags=good, with = != < <= > >= or ~ (has). May be repeated.",
        ),
    ] = None,
    sort: Annotated[
        str | None, typer.Option(metavar="KEY", help="Lowest first, or highest first for -KEY.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="KEY,...", help="Show these beside the name.")
    ] = None,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """List the saved runs.

    A key is held_out, fitness, task_steps, tags, note, any other entry of --json, or any setting.
    """
    root, globs, keys = runs_folder(runs), patterns or ["*"], []
    if where or sort is not None or columns is not None:
        found = find(globs, where, sort=sort, runs=root)
        summaries = [run.found_summary for run in found]
        keys = [] if columns is None else keys_in(columns, found)
    else:  # this needs no method's settings, and so starts sooner
        summaries = [run.summary() for run in matching(root, globs)]
    if keys and "name" not in keys:
        keys.insert(0, "name")
    if json:
        print_json([{key: run.get(key) for key in keys} for run in found] if keys else summaries)
    elif not summaries:
        filtered = patterns or where
        say(
            f"No run in {root} matches."
            if filtered
            else f"No runs in {root} yet. Start one with: evoq run eq"
        )
    elif keys:
        print_records(found, keys)
    else:
        print_runs(summaries)


def show(pattern: OneRun, runs: Runs = None, json: Json = False) -> None:
    """Show one run's results and settings, or a study's runs and verdicts."""
    run = select_one(runs_folder(runs), pattern)
    summary = run.summary()
    if not (run.is_study or summary["error"]):
        summary["error"] = run.damage()
    try:
        read_annotations(run.path)
    except Damaged as error:
        say(str(error))
    if json:
        print_json(summary)
    elif run.is_study:
        print_study(run, with_runs=True)
        if rows := provenance(summary):
            print()
            print_table(rows)
    else:
        print_summary(summary, with_settings=True)


def tag(
    patterns: SomeRuns,
    text: Annotated[str, typer.Argument(metavar="TAG", help="Any short text.")],
    untag: Annotated[bool, typer.Option("--remove", help="Take the tag off.")] = False,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Tag runs, to find them with: evoq list --where tags=TAG"""
    chosen, text = select_named(runs_folder(runs), patterns), text.strip()
    tags = {run: _readable(run).tags for run in chosen}
    if untag and not (chosen := [run for run in chosen if text in tags[run]]):
        known = dict.fromkeys(each for own in tags.values() for each in own)
        raise unknown("tag", text, known, "no run that you named has it")
    for run in chosen:
        set_tag(run.path, text, present=not untag)
    if json:
        print_json([{"name": run.name, "tags": run.tags} for run in tags])
    else:
        which = chosen[0].name if len(chosen) == 1 else f"{len(chosen):,} runs"
        say(f"took the tag {text} off {which}" if untag else f"tagged {which} with {text}")


def note(
    pattern: OneRun,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="It replaces any note. '' removes it.")],
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Write a note on a run."""
    run = _readable(select_one(runs_folder(runs), pattern))
    before = set_note(run.path, text)
    say(f"replaced the note of {run.name}, which was: {before}" if before else f"set the note of {run.name}")
    if json:
        print_json({"name": run.name, "note": run.note})


def _readable(run: Run) -> Run:
    run.manifest  # noqa: B018 (reading it refuses a newer evoq's run)
    return run


def diff(
    first: OneRun,
    second: Annotated[str, typer.Argument(metavar="OTHER", help="The run to compare it with.")],
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Show where two runs' settings and results differ."""
    found = differences(*(select_one(runs_folder(runs), pattern) for pattern in (first, second)))
    if json:
        print_json(found)
        return
    settings = [
        [key, *(value_text("setting", each) for each in pair)] for key, pair in found["settings"].items()
    ]
    rest = [[key, *(value_text(key, each) for each in pair)] for key, pair in found["summary"].items()]
    gap = [["", "", ""]] if rest else []
    print_table([["", *found["runs"]], *(settings or [["settings", "the same", ""]]), *gap, *rest])


def mv(
    pattern: OneRun,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name that is free.")],
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Rename a run or a study. One that is running or queued goes on."""
    run = select_one(runs_folder(runs), pattern)
    renamed = rename(run, name)
    say(f"renamed {run.name} to {renamed.name}")
    if json:
        print_json(renamed.summary())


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
