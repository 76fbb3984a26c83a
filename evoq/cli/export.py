"""`evoq export`: a run's networks and metrics, as files that other programs read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evoq.cli.options import At, OneRun, Runs
from evoq.cli.output import say
from evoq.errors import Mistake
from evoq.store.folders import runs_folder, select, select_one
from evoq.store.format import MAIN_STREAM
from evoq.store.run import Row, Run

if TYPE_CHECKING:
    from evoq.arrays import Floats

PROGRAMS = (".onnx", ".pt2")


def export(
    pattern: OneRun,
    critic: Annotated[Path | None, Option(metavar="F.npy", help="The champion's critic, flat.")] = None,
    actor: Annotated[
        Path | None,
        Option(metavar="F", help="Its policy, as F.onnx or F.pt2 that runs without evoq; or flat, as F.npy."),
    ] = None,
    at: At = None,
    metrics: Annotated[Path | None, Option(metavar="F.csv", help="Every row of a metric stream.")] = None,
    stream: Annotated[str, Option(metavar="NAME", help="The stream that --metrics writes.")] = MAIN_STREAM,
    tensorboard: Annotated[
        Path | None, Option(metavar="FOLDER", help="Every row of every stream, as TensorBoard's events.")
    ] = None,
    runs: Runs = None,
) -> None:
    """Write a run's networks and metrics to files. A study's networks are a row each."""
    from evoq.store.export import as_csv, as_npy, check_export, write_all

    run = select_one(runs_folder(runs), pattern)
    form = actor.suffix.lower() if actor and actor.suffix.lower() in PROGRAMS else ".npy"
    for path, suffix in [(critic, ".npy"), (actor, form), (metrics, ".csv")]:
        if path:
            check_export(path, suffix)
    if not (critic or actor or metrics or tensorboard):
        raise Mistake("nothing to export: give --critic, --actor, --metrics or --tensorboard")
    if at is not None and not (critic or actor):
        raise Mistake("--at chooses the networks to export: give --critic or --actor too")
    files = [
        *([(critic, as_npy(_flat(run, "critic", at)))] if critic else []),
        *(
            [(actor, _program(run, form, at) if form in PROGRAMS else as_npy(_flat(run, "actor", at)))]
            if actor
            else []
        ),
        *([(metrics, as_csv((_Pooled(run) if run.is_study else run).rows(stream)))] if metrics else []),
    ]
    events = _events(run, tensorboard) if tensorboard else []
    write_all(files + events)
    folders = [tensorboard] if len(events) > 1 else [path.parent for path, _ in events]
    say(f"wrote {', '.join(str(path) for path in [*(path for path, _ in files), *folders])}")


def _flat(run: Run, kind: str, at: int | None) -> Floats:
    from evoq.store.policies import saved_network

    return _Pooled(run).stacked(kind) if run.is_study and at is None else saved_network(run, kind, at)


def _program(run: Run, form: str, at: int | None) -> bytes:
    from evoq.store.policies import policy_of

    policy = policy_of(run, at)
    if form == ".pt2":
        from evoq.policies.as_torch import as_program

        return as_program(policy)
    with _extra("onnx"):
        from evoq.policies.as_onnx import as_onnx
    return as_onnx(policy)


def _events(run: Run, folder: Path) -> list[tuple[Path, bytes]]:
    with _extra("tensorboard"):
        from evoq.store.tensorboard import event_files
    return event_files(select(run.path.parent, [str(run.path)]) if run.is_study else [run], folder)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise Mistake(f"this export needs {package}: install it with `pip install 'evoq[{name}]'`") from None


class _Pooled:
    """A study's runs as one, in the order that `evoq show` lists them."""

    def __init__(self, study: Run) -> None:
        self.name, self.runs = study.name, select(study.path.parent, [str(study.path)])

    def rows(self, stream: str) -> list[Row]:
        runs = [run for run in self.runs if stream in run.streams] or self.runs
        return [{"run": run.name, **row} for run in runs for row in run.rows(stream)]

    def stacked(self, kind: str) -> Floats:
        import numpy as np

        trained = [run for run in self.runs if run.method != "teach" and run.status == "finished"]
        networks = {run.name: found[kind] for run in trained if kind in (found := run.champion)}
        if len({network.shape for network in networks.values()}) != 1:
            problem = "of several sizes" if networks else "in none of its finished runs"
            raise Mistake(f"{self.name} has {kind}s {problem}: name one of its runs")
        say(f"the {kind}s, row by row: {', '.join(networks)}")
        return np.stack(list(networks.values()))
