"""The commands that train: run, settings and resume."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evoq.cli.options import Assignments, Backend, Device, Json, Method, Name, Preset, Runs, SomeRuns
from evoq.cli.output import print_json, print_summary, say
from evoq.errors import Stopped
from evoq.store.folders import runs_folder, select

if TYPE_CHECKING:
    from evoq.worker.orders import Order


def run(
    method: Method,
    preset: Preset = "quick",
    task: Annotated[str | None, typer.Option("--task", metavar="T", help="The task to learn.")] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings, over the preset's.")
    ] = None,
    assignments: Assignments = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Decides every random draw.")] = None,
    name: Name = None,
    device: Device = None,
    backend: Backend = None,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Train, and save the run."""
    from evoq.config.resolve import parse_assignments, read_toml, resolve
    from evoq.learning.placement import Placement
    from evoq.worker.orders import new_order

    flags = {key: value for key, value in [("task", task), ("seed", seed)] if value is not None}
    layers = read_toml(config) if config else {}, parse_assignments(assignments or []), flags
    asked = Placement(device or "auto", backend or "auto")
    carry_out(new_order(resolve(method, preset, *layers), runs_folder(runs), name, asked), json)


def settings(method: Method, preset: Preset = "quick") -> None:
    """Print a method's settings, with their help, as TOML."""
    from evoq.config.resolve import resolve, to_toml

    print(to_toml(resolve(method, preset)), end="")


def resume(
    patterns: SomeRuns,
    assignments: Assignments = None,
    device: Device = None,
    backend: Backend = None,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Go on with runs, or lengthen them with --set generations=N."""
    from evoq.config.resolve import parse_assignments
    from evoq.worker.orders import resume_order

    changes = parse_assignments(assignments or [])
    for found in select(runs_folder(runs), patterns):
        if order := resume_order(found, changes, device, backend):
            carry_out(order, json)
        else:
            say(f"{found.name} is finished; --set {found.config.unit}s=N would lengthen it")
            if json:
                print_json(found.summary())


def carry_out(order: Order, json: bool) -> None:
    """Work in the foreground, showing progress and then the result."""
    from evoq.cli.progress import showing_progress
    from evoq.worker.loop import work

    report, saved = print_json if json else print_summary, order.writer.run
    try:
        with showing_progress(saved.name) as audience:
            work(order, audience)
    except Stopped as stop:
        say(str(stop))
        if json:
            report(saved.summary())
        raise
    report(saved.summary())
