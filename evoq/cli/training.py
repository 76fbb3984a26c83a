"""The commands that train: run, settings and resume."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evoq.cli.options import (
    Assignments,
    Backend,
    Detach,
    Device,
    Json,
    Method,
    Name,
    Preset,
    Runs,
    SomeRuns,
    Task,
)
from evoq.cli.output import print_json, print_runs, print_summary, say
from evoq.errors import Failure, Mistake, Stopped
from evoq.store.folders import is_live, runs_folder, select
from evoq.store.run import Run

if TYPE_CHECKING:
    from evoq.worker.orders import Order


def run(
    method: Method,
    preset: Preset = "quick",
    task: Task = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings, over the preset's.")
    ] = None,
    assignments: Assignments = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Decides every random draw.")] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="0-19", help="A run for each, named NAME-s0, ...")
    ] = None,
    name: Name = None,
    device: Device = None,
    backend: Backend = None,
    detach: Detach = False,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Train, and save the run."""
    from evoq.config.resolve import parse_assignments, read_toml, resolve
    from evoq.devices.placement import Placement
    from evoq.worker.orders import new_order, parse_seeds, seed_orders

    if seed is not None and seeds is not None:
        raise Mistake("give --seed or --seeds, not both")
    flags = {key: value for key, value in [("task", task), ("seed", seed)] if value is not None}
    layers = read_toml(config) if config else {}, parse_assignments(assignments or []), flags
    root = runs_folder(runs)
    request = (
        resolve(method, preset, *layers),
        root,
        name,
        Placement(device or "auto", backend or "auto", detach),
    )
    orders = [new_order(*request)] if seeds is None else seed_orders(*request, parse_seeds(seeds))
    _carry_out_all(
        orders, [order.writer.run for order in orders], root if detach else None, json, seeds is not None
    )


def settings(method: Method, preset: Preset = "quick", task: Task = None) -> None:
    """Print a method's settings, with their help, as TOML."""
    from evoq.config.resolve import to_template

    print(to_template(method, preset, task), end="")


def resume(
    patterns: SomeRuns,
    assignments: Assignments = None,
    repaired: Annotated[
        bool, typer.Option("--repaired", help="Go on although your task's or strategy's code has changed.")
    ] = False,
    device: Device = None,
    backend: Backend = None,
    detach: Detach = False,
    runs: Runs = None,
    json: Json = False,
) -> None:
    """Go on with runs, or lengthen them with --set generations=N."""
    from evoq.config.resolve import parse_assignments
    from evoq.worker.resuming import resume_orders

    root, changes = runs_folder(runs), parse_assignments(assignments or [])
    chosen = select(root, patterns)
    idle = [run for run in chosen if changes or len(chosen) == 1 or not is_live(run)]
    orders = resume_orders(idle, changes, device, backend, patient=detach, repaired=repaired, notify=say)
    for passed_over in sorted(set(chosen) - {order.writer.run for order in orders}, key=chosen.index):
        say(f"{passed_over.name} is {passed_over.status}, so there is nothing to resume")
    _carry_out_all(orders, chosen, root if detach else None, json, several=len(chosen) > 1)


def carry_out(order: Order, json: bool, queue: Path | None = None) -> None:
    """Do one run and print the result, or hand it to the `queue` of a folder of runs."""
    _carry_out_all([order], [order.writer.run], queue, json, several=False)


def _carry_out_all(
    orders: list[Order], shown: list[Run], queue: Path | None, json: bool, several: bool
) -> None:
    writers = {order.writer.run: order.writer for order in orders}  # they follow runs that are moved
    status = _detach(orders, queue) if queue else _work_through(orders)
    summaries = [(writers[run].run if run in writers else run).summary() for run in shown]
    if json:
        print_json(summaries if several else summaries[0])
    elif several:
        print_runs(summaries)
    elif not status and not queue:
        print_summary(summaries[0])
    raise typer.Exit(status)


def _detach(orders: list[Order], root: Path) -> int:
    from evoq.worker.queue import detach

    if orders:
        detach(orders, root)
        first = orders[0].writer.run.name
        queued = first if len(orders) == 1 else f"{len(orders)} runs"
        say(f"queued {queued}; follow with `evoq watch {shlex.quote(first)}` or `evoq-tui`")
    return 0


def _work_through(orders: list[Order]) -> int:
    """One run after another; gives the exit status. A signal ends them all, and `evoq stop` only its own."""
    from evoq.cli.progress import showing_progress
    from evoq.worker.loop import work
    from evoq.worker.waiting import Line

    line, status = Line(order.writer for order in orders), 0
    with line.tended():
        for order in (order for order in orders if line.take(order.writer)):
            name = order.writer.run.name
            try:
                with showing_progress(name) as audience:
                    work(order, audience)
            except Stopped as stop:
                say(str(stop))
                status = 130
                if not order.writer.stop_requested():
                    break
            except Failure as failure:
                say(f"evoq: {name} failed: {failure}")
                status = status or 1
    return status
