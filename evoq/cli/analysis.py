"""The commands about saved critics: import, map, analyze, teach and report."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from evoq.cli.options import (
    Assignments,
    Backend,
    Detach,
    Device,
    Json,
    Name,
    On,
    OneRun,
    Preset,
    Runs,
    Slurm,
    SomeRuns,
)
from evoq.cli.output import print_json, print_table, say
from evoq.cli.training import carry_out, executor_for
from evoq.config.task_names import is_family
from evoq.config.words import printable
from evoq.errors import Mistake
from evoq.store.folders import runs_folder, select, select_one

if TYPE_CHECKING:
    from evoq.analysis.teaching import TeachingResult
    from evoq.reports.document import Table

commands = typer.Typer()

Groups = Annotated[
    list[str] | None,
    Option("--group", metavar="LABEL=GLOB", help="Put the matching runs in one group. May be repeated."),
]


@commands.command("import")
def import_critics(
    file: Annotated[Path, Argument(metavar="FILE.npy", help="One flat critic a row: W1, b1, W2, b2, ...")],
    name: Annotated[str, Option("--name", metavar="NAME", help="The run that will hold them.")],
    group: Annotated[str, Option(metavar="LABEL", help="Their group, if not NAME.")] = "",
    critic: Annotated[str, Option(metavar="20,10", help="Their hidden widths.")] = "20,10",
    task: Annotated[str, Option(metavar="T", help="Their pendulum, such as pendulum(g=15).")] = "pendulum",
    runs: Runs = None,
) -> None:
    """Make a run of critics that were saved elsewhere."""
    from evoq.analysis.space import space_of
    from evoq.jobs import derived

    run = derived.import_critics(file, runs_folder(runs), name, group=group.strip(), critic=critic, task=task)
    count = run.config.total
    if is_family(run.task.name):
        say(f"their visited states are those of one member of the family, {space_of(run.task).task}")
    say(f"imported {count} critic{'s' * (count > 1)}; see `evoq analyze {shlex.quote(run.name)}`")


@commands.command("map")
def map_critic(
    pattern: OneRun,
    kind: Annotated[str, Option(metavar="K", help="q, signal, advantage, greedy or value.")] = "q",
    omega: Annotated[float | None, Option(metavar="W", help="The speed ω to slice at.")] = None,
    x: Annotated[
        str | None, Option("--x", metavar="DIM", help="What runs across, such as theta or x_speed.")
    ] = None,
    y: Annotated[
        str | None, Option("--y", metavar="DIM", help="What runs up, such as omega or force.")
    ] = None,
    holds: Annotated[
        list[str] | None,
        Option("--hold", metavar="DIM=VALUE", help="Fix another dimension. May be repeated."),
    ] = None,
    action: Annotated[str | None, Option(metavar="DIM", help="Of several actions, the one in dQ/da.")] = None,
    row: Annotated[int | None, Option(metavar="N", help="Which of an import's critics, from 0.")] = None,
    at: Annotated[
        int | None, Option(metavar="N", help="The best critic after this generation or episode.")
    ] = None,
    runs: Runs = None,
) -> None:
    """Print a heatmap of a run's critic."""
    from evoq.analysis.critics import critics_of, snapshot_of
    from evoq.analysis.maps import Cut, parse_holds
    from evoq.cli.heatmap import print_map

    run = select_one(runs_folder(runs), pattern)
    critics = critics_of(run) if at is None else [snapshot_of(run, at)]
    if not 0 <= (row or 0) < len(critics):
        raise Mistake(f"{run.name} has no row {row}: its last is {len(critics) - 1}")
    print_map(critics[row or 0], kind.lower(), omega, Cut(x, y, action, parse_holds(holds or [])))
    if row is None and len(critics) > 1:
        say(f"{run.name} holds {len(critics)} critics; choose another with --row")


@commands.command("analyze")
def analyze(patterns: SomeRuns, groups: Groups = None, runs: Runs = None, json: Json = False) -> None:
    """Compare critics: correlations, clusters and statistics."""
    from evoq.analysis import analysis
    from evoq.analysis.groups import parse_labels
    from evoq.reports import tables

    found = analysis.analyze(select(runs_folder(runs), patterns), parse_labels(groups or []))
    if json:
        print_json(found.to_dict())
    else:
        print(printable(f"Critics: {tables.sizes(found)}"))
        _print_tables(tables.all_tables(found))
        _print_curves(found.teaching)
    for note in found.notes:
        say(note)


@commands.command("teach")
def teach(
    patterns: SomeRuns,
    tasks: Annotated[
        list[str] | None,
        Option("--task", metavar="T", help="A task of the critics' sizes to teach on. May be repeated."),
    ] = None,
    as_evolved: Annotated[
        bool, Option("--as-evolved", help="Give each critic its own run's actor and lifetime settings.")
    ] = False,
    actors: Annotated[
        list[str] | None,
        Option("--actor", metavar="20,10", help="An actor's hidden widths. May be repeated."),
    ] = None,
    episodes: Annotated[int | None, Option(metavar="N", help="Episodes in each actor's lifetime.")] = None,
    preset: Preset = "quick",
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, over the preset's.")] = None,
    assignments: Assignments = None,
    seed: Annotated[int | None, Option(metavar="N", help="Decides every random draw.")] = None,
    groups: Groups = None,
    name: Name = None,
    device: Device = None,
    backend: Backend = None,
    on: On = None,
    slurm: Slurm = None,
    detach: Detach = False,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Let saved critics train fresh actors, as a run of its own."""
    from evoq.analysis.groups import parse_labels
    from evoq.analysis.teaching import teaching_result
    from evoq.config.resolve import parse_assignments, read_toml
    from evoq.jobs.derived import teach_job
    from evoq.reports import tables

    flags = {"actors": actors or None, "episodes": episodes, "seed": seed, "as_evolved": as_evolved or None}
    changes = (read_toml(config) if config else {}) | parse_assignments(assignments or [])
    changes |= {key: value for key, value in flags.items() if value is not None}
    changes |= {"task": tasks[0], "other_tasks": tasks[1:]} if tasks else {}
    root = runs_folder(runs)
    executor = executor_for(root, device, backend, on, slurm, detach)
    job, notes = teach_job(
        select(root, patterns), executor, name, preset, changes, parse_labels(groups or [])
    )
    for note in notes:
        say(note)
    status = carry_out(executor, [job], detach, json)
    if not json and job.writer.run.status == "finished":
        taught = teaching_result(job.writer.run)
        _print_tables(tables.teaching_summary(taught))
        _print_curves([taught])
    raise typer.Exit(status)


@commands.command("report")
def report(
    patterns: SomeRuns,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.md", help="Figures go in FILE_files/.")],
    figures: Annotated[str, Option(metavar="F", help="png, svg or pdf.")] = "png",
    groups: Groups = None,
    runs: Runs = None,
) -> None:
    """Write a Markdown report, with figures and CSV files."""
    from evoq.analysis.groups import parse_labels
    from evoq.reports.report import write_report

    chosen = select(runs_folder(runs), patterns)
    written = write_report(chosen, output.expanduser(), figures.lower(), parse_labels(groups or []))
    for note in written.notes:
        say(note)
    say(f"wrote {written.path}, and {len(written.files)} files in {written.files[0].parent}")


def _print_curves(teaching: Iterable[TeachingResult]) -> None:
    for taught in teaching:
        if taught.transfer and taught.transfer.parameter:
            from evoq.cli.transfer import print_curves

            print_curves(taught.name, taught.transfer)


def _print_tables(tables: Iterable[Table]) -> None:
    for table in tables:
        if table.rows:
            print(f"\n{printable(table.title)}")
            print_table([table.header, *table.rows], right=range(table.labels, len(table.header)))
