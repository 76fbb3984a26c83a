"""The study command, and `resume` for runs and studies alike."""

from __future__ import annotations

import shlex
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from evoq.cli import training
from evoq.cli.options import Backend, Detach, Device, Json, Runs
from evoq.cli.output import print_json, print_runs, print_table, say
from evoq.config.words import duration, printable
from evoq.errors import Failure, Mistake, Stopped, unknown
from evoq.store.folders import is_live, own_runs, runs_folder, runs_of, select_named
from evoq.store.run import Run

if TYPE_CHECKING:
    from evoq.studies.plan import Plan

commands = typer.Typer()

VENUES = ("local", "slurm")


@commands.command("study")
def study(
    source: Annotated[
        str,
        Argument(
            metavar="leite|whiteson|generalist|SPEC.toml", help="A paper, a step beyond it, or your own spec."
        ),
    ],
    preset: Annotated[str | None, Option(metavar="P", help="quick or paper.")] = None,
    on: Annotated[str, Option("--on", metavar="WHERE", help="local or slurm.")] = "local",
    seeds: Annotated[str | None, Option(metavar="0-19", help="Seeds, in place of the spec's.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting; as LABEL.KEY, for one method or teach."),
    ] = None,
    slurm: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Change a Slurm setting, such as partition.")
    ] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The study's name.")] = None,
    device: Device = None,
    backend: Backend = None,
    keep_state: Annotated[
        bool, Option("--keep-state", help="Keep finished runs' checkpoints, to lengthen them later.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate time and disk from a brief trial, and start nothing.")
    ] = False,
    detach: Detach = False,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Reproduce a paper or run a grid, and report on it. Type it again to go on."""
    from evoq.config.resolve import parse_assignments
    from evoq.studies.folder import study_folder
    from evoq.studies.spec import make_plan, usual_name

    if on not in VENUES:
        raise unknown("place to run", on, VENUES)
    if slurm and on != "slurm":
        raise Mistake("--slurm sets what jobs ask of Slurm: add --on slurm")
    how = {"on": on, "device": device or "auto", "backend": backend or "auto", "keep_state": keep_state}
    root, changes = runs_folder(runs), parse_assignments(assignments or [])
    plan = make_plan(source, preset, seeds, changes, parse_assignments(slurm or []), root, **how)
    folder = study_folder(root, plan, usual_name(plan), name)
    if dry_run:
        _estimate(plan, folder, json)
        return
    status, ended = _conduct(plan, folder, detach)
    _conclude(ended, detach, json)
    raise typer.Exit(status)


@wraps(training.resume)
def resume(patterns: list[str], **options: Any) -> None:
    chosen = select_named(runs_folder(options["runs"]), patterns)
    studies = [run for run in chosen if run.is_study]
    if not studies:
        return training.resume(patterns, **options)
    from evoq.studies.plan import Plan

    if options["assignments"]:
        raise Mistake(f"{studies[0].name} is a study: to change it, type its `evoq study` command with --set")
    changes, status = {key: options[key] for key in ("device", "backend") if options[key]}, 0
    theirs = {run.path for each in studies for run in [each, *own_runs(each), *runs_of(each)]}
    plans = {each: Plan.load(each.path).model_copy(update=changes) for each in studies}
    shown: list[Run] = []
    for each, plan in plans.items():
        ending, ended = 0, [each]
        if status != 130 and (len(chosen) == 1 or not is_live(each)):
            ending, ended = _conduct(
                plan, each.path, options["detach"], resuming=True, repaired=options["repaired"]
            )
        status, shown = max(status, ending), shown + ended
    others = [str(run.path) for run in chosen if run.path not in theirs]
    if others and status != 130:
        try:
            training.resume(others, **options)
        except typer.Exit as ending:
            raise typer.Exit(max(status, ending.exit_code)) from None
    _conclude(shown, options["detach"], options["json"])
    raise typer.Exit(status)


def _conduct(
    plan: Plan, folder: Path, detach: bool, resuming: bool = False, repaired: bool = False
) -> tuple[int, list[Run]]:
    """Gives the exit status, and the study where it now is, unless it has been removed meanwhile."""
    from evoq.cli.progress import showing_progress
    from evoq.studies.conduct import begin

    conductor, status = begin(plan, folder, resuming, repaired), 0
    for note in conductor.notes:
        say(note)
    try:
        if detach:
            conductor.detach()
            say(f"queued {folder.name}; follow with `evoq watch {shlex.quote(folder.name)}` or `evoq-tui`")
        else:
            with showing_progress(folder.name) as conductor.audience:
                conductor.run()
    except Stopped as stop:
        say(str(stop))
        status = 130
    except Failure as failure:
        say(f"evoq: {folder.name} failed: {failure}")
        status = 1
    return status, [] if conductor.writer.gone else [conductor.study]


def _conclude(studies: list[Run], detach: bool, json: bool) -> None:
    summaries = [each.summary() for each in studies]
    if json:
        print_json(summaries[0] if len(summaries) == 1 else summaries)
    for summary in [] if json or detach else summaries:
        _print_findings(summary)


def print_study(study: Run, with_runs: bool = False) -> None:
    summary = study.summary()
    progress, config = summary["progress"], summary["config"]
    status = f"{summary['status']}, {progress['done']} of {progress['total']} runs done"
    if summary["status"] == "running" and progress["seconds_left"] is not None:
        status += f", {duration(progress['seconds_left'])} left"
    about = ", ".join(f"{config.get(key, '?')}" for key in ("study", "preset", "on"))
    rows = [("study", f"{study.name} ({about})"), ("status", status), ("error", summary["error"])]
    rows += [("time", duration(summary["seconds"]["train"])), ("folder", summary["path"])]
    print_table([row for row in rows if row[1]])
    if with_runs and summary.get("runs") and (runs := runs_of(study)):
        print()
        print_runs([run.summary() for run in runs])
    if summary.get("report"):
        print()
        _print_findings(summary)


def _print_findings(summary: dict[str, Any]) -> None:
    for claim in summary.get("claims", []):
        print(printable("Claim {number}: {verdict:<12}  {text}".format(**claim)))
    if summary.get("report"):
        print(printable(f"Report: {summary['report']}"))


def _estimate(plan: Plan, folder: Path, json: bool) -> None:
    from evoq.devices import hardware
    from evoq.studies.conduct import check_plan
    from evoq.studies.trial import estimate_study, totals

    check_plan(plan, folder)
    say(f"timing a brief trial of each kind of run in {folder.name}")
    lines = list(estimate_study(plan, folder))
    total = totals(plan, folder.parent, lines)
    if (plan.device == "cuda" or (plan.on == "slurm" and plan.slurm.gres)) and not hardware.cards():
        say("this host has no GPU, so these times are the CPU's: for a card's, try this on a GPU node")
    if json:
        groups = [{"group": g, "runs": n, "left": left, **cost._asdict()} for g, n, left, cost in lines]
        print_json({"name": folder.name, "runs": plan.runs, **total._asdict(), "groups": groups})
        return
    rows = [
        [
            group,
            cost.device,
            count,
            f"{round(left, 1):g}",
            duration(cost.seconds),
            _size(cost.kept),
            _size(cost.state),
        ]
        for group, count, left, cost in lines
    ]
    header = ["GROUP", "ON", "RUNS", "TO DO", "TIME EACH", "DISK EACH", "CHECKPOINT"]
    print_table([header, *rows], right=range(2, len(header)))
    where = "if Slurm starts them at once and its nodes are like this host" if plan.on == "slurm" else "here"
    print(f"\nTime: about {duration(total.seconds)} {where}, from {duration(total.work_seconds)} of work.")
    print(f"Disk: about {_size(total.bytes)} at the end, and up to {_size(total.peak_bytes)} on the way.")


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"
