"""The study and tune commands, and how studies are resumed and printed."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from evoq.cli import options
from evoq.cli.options import Backend, Detach, Device, Json, On, Runs, Slurm, slurm_changes
from evoq.cli.output import print_json, print_runs, print_table, say, say_queued
from evoq.config.words import duration, printable
from evoq.errors import Damaged
from evoq.store.folders import is_live, locate, runs_folder
from evoq.store.ranking import Outcome
from evoq.store.run import Run
from evoq.store.study_manifest import StudyManifest
from evoq.studies.tables import Rows, confirmation_rows, ranking_rows

if TYPE_CHECKING:
    from evoq.studies.plan import Plan

commands = typer.Typer()

RANKS_PRINTED = 10

StudyName = Annotated[str | None, Option("--name", metavar="NAME", help="The study's name.")]
KeepState = Annotated[
    bool, Option("--keep-state", help="Keep finished runs' checkpoints, to lengthen them later.")
]
Confirm = Annotated[
    int | None,
    Option("--confirm", metavar="N", help="Fresh seeds on which the best are scored again; 0 is none."),
]


@commands.command("study")
def study(
    source: Annotated[
        str,
        Argument(
            metavar="leite|whiteson|generalist|SPEC.toml", help="A paper, a step beyond it, or your own spec."
        ),
    ],
    preset: Annotated[str | None, Option(metavar="P", help="quick or paper.")] = None,
    on: On = None,
    seeds: Annotated[str | None, Option(metavar="0-19", help="Seeds, in place of the spec's.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting; as LABEL.KEY, for one method or teach."),
    ] = None,
    slurm: Slurm = None,
    confirm: Confirm = None,
    name: StudyName = None,
    device: Device = None,
    backend: Backend = None,
    keep_state: KeepState = False,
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

    typed, how = slurm_changes(on, slurm), _how(on, device, backend, keep_state)
    root, changes = runs_folder(runs), parse_assignments(assignments or [])
    plan = make_plan(source, preset, seeds, changes, typed, root, confirm, **how)
    folder = study_folder(root, plan, usual_name(plan), name)
    if dry_run:
        _estimate(plan, folder, json)
        return
    status, ended = _carry_out(plan, folder, detach)
    conclude(ended, detach, json)
    raise typer.Exit(status)


@commands.command("tune")
def tune(
    method: options.Method,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=(LOW,HIGH)|KEY=[A,B]", help="A setting's range or choices. May be repeated."),
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="How many trials in all; usually 20.")] = None,
    minutes: Annotated[
        float | None, Option(metavar="M", help="Start no more trials after searching for this long.")
    ] = None,
    preset: options.Preset = "quick",
    task: options.Task = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    seeds: Annotated[str | None, Option(metavar="0-2", help="Each trial's seeds; usually just 0.")] = None,
    confirm: Confirm = None,
    parallel: Annotated[int | None, Option(metavar="N", help="Trials that are queued together.")] = None,
    name: StudyName = None,
    on: On = None,
    slurm: Slurm = None,
    device: Device = None,
    backend: Backend = None,
    keep_state: KeepState = False,
    detach: Detach = False,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Search for a method's best settings. Type it again to go on."""
    from evoq.config.resolve import parse_assignments, read_toml
    from evoq.studies.folder import study_folder
    from evoq.studies.search import make_tuning_plan
    from evoq.studies.space import parse_vary
    from evoq.studies.spec import usual_name

    plan = make_tuning_plan(
        method,
        parse_vary(vary or []),
        preset,
        read_toml(config) if config else {},
        parse_assignments(assignments or []) | ({} if task is None else {"task": task}),
        trials=trials,
        minutes=minutes,
        seeds=seeds,
        confirm=confirm,
        parallel=parallel,
        slurm=slurm_changes(on, slurm),
        **_how(on, device, backend, keep_state),
    )
    status, ended = _carry_out(plan, study_folder(runs_folder(runs), plan, usual_name(plan), name), detach)
    conclude(ended, detach, json)
    raise typer.Exit(status)


def _how(on: str | None, device: str | None, backend: str | None, keep_state: bool) -> dict[str, Any]:
    given = {"on": on, "device": device, "backend": backend, "keep_state": keep_state}
    return {name: value for name, value in given.items() if value}


def resume_studies(
    studies: list[Run],
    how: dict[str, Any],
    slurm: list[str] | None,
    detach: bool,
    repaired: bool,
    skip_live: bool,
) -> tuple[int, list[Run]]:
    """`how` has --device, --backend and --on. The result is as `_carry_out` gives it."""
    from evoq.jobs.sbatch import slurm_settings
    from evoq.studies.plan import Plan

    plans, status, shown = {}, 0, list[Run]()
    for each in studies:
        plan = Plan.load(each.path).model_copy(update={key: word for key, word in how.items() if word})
        cluster = slurm_settings(plan.slurm.model_dump(), slurm_changes(plan.on, slurm))
        plans[each] = plan.model_copy(update={"slurm": cluster})
    for each, plan in plans.items():
        ending, ended = 0, [each]
        if status != 130 and not (skip_live and is_live(each)):
            ending, ended = _carry_out(plan, each.path, detach, resuming=True, repaired=repaired)
        status, shown = max(status, ending), shown + ended
    return status, shown


def _carry_out(
    plan: Plan, folder: Path, detach: bool, resuming: bool = False, repaired: bool = False
) -> tuple[int, list[Run]]:
    """Gives the exit status, and the study where it now is, unless it has been removed meanwhile."""
    from evoq.cli.progress import Watcher
    from evoq.studies.start import begin

    runner, watcher = begin(plan, folder, resuming, repaired), Watcher()
    for note in runner.notes:
        say(note)
    with watcher.watch(folder.name, quietly=detach) as runner.progress:
        if detach:
            runner.detach()
            say_queued([folder.name])
        else:
            runner.run()
    return watcher.status, [] if runner.writer.gone else [runner.study]


def conclude(studies: list[Run], detach: bool, json: bool) -> None:
    if json:
        summaries = [each.summary() for each in studies]
        print_json(summaries[0] if len(summaries) == 1 else summaries)
    for each in [] if json or detach else studies:
        _print_findings(each, _manifest(each))


def _manifest(study: Run) -> StudyManifest:
    with suppress(Damaged):  # the study's summary has the error
        return StudyManifest.read(study.path)
    return StudyManifest([])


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
    manifest = _manifest(study)
    if with_runs and (runs := [run for run in locate(study, manifest.in_use) if run]):
        print()
        print_runs([run.summary() for run in runs])
    if manifest.reported or manifest.outcome:
        print()
        _print_findings(study, manifest)


def _print_findings(study: Run, manifest: StudyManifest) -> None:
    summary = manifest.summary(study.path)
    if manifest.outcome:
        _print_outcome(manifest.outcome)
    for claim in manifest.claims:
        print(printable("Claim {number}: {verdict:<12}  {text}".format(**claim)))
    for label, key in ("Best settings", "best_file"), ("Report", "report"):
        if summary.get(key):
            print(printable(f"{label}: {summary[key]}"))


def _print_outcome(outcome: Outcome) -> None:
    top = [each for each in outcome.ranking if each.rank <= RANKS_PRINTED]
    _print_rows(ranking_rows(top))
    if rest := len(outcome.ranking) - len(top):
        failed = sum(each.missing > 0 for each in outcome.ranking if each.rank > RANKS_PRINTED)
        print(f"and {rest} more" + (f", of which {failed} failed" if failed else ""))
    if outcome.confirmation:
        print("\nOn fresh seeds:")
        _print_rows(confirmation_rows(outcome.confirmation))
    print()
    for line in outcome.conclusion:
        print(printable(line))


def _print_rows(table: Rows) -> None:
    (header, *rows), words = table
    print_table([[name.upper() for name in header], *rows], right=range(words, len(header)))


def _estimate(plan: Plan, folder: Path, json: bool) -> None:
    from evoq.devices import hardware
    from evoq.studies.cost import FRESH, estimate_study, totals
    from evoq.studies.start import check_plan

    check_plan(plan, folder)
    say(f"timing a brief trial of each kind of run in {folder.name}")
    lines = list(estimate_study(plan, folder))
    total = totals(plan, folder.parent, lines)
    if (plan.device == "cuda" or (plan.on == "slurm" and plan.slurm.gres)) and not hardware.gpus():
        say("this host has no GPU, so these times are the CPU's: for a GPU's, try this on a GPU node")
    if json:
        groups = [{"group": g, "runs": n, "left": left, **cost._asdict()} for g, n, left, cost in lines]
        fresh = next(
            (groups.pop(n) for n, line in enumerate(lines) if plan.confirm and line.group == FRESH), None
        )
        summary = {"name": folder.name, "runs": plan.runs, **total._asdict()}
        print_json({**summary, "groups": groups, "fresh": fresh})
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
