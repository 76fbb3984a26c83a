"""`evoq doctor`: what this machine can do, found by trying it."""

import os
import shutil
from pathlib import Path

import typer

from evoq.cli.options import Runs
from evoq.cli.output import print_table
from evoq.errors import Failure, Mistake, first_line
from evoq.store.folders import runs_folder

ACTORS = "32,16", "400,300"
"""Narrow and wide layers have kernels of their own."""


def doctor(runs: Runs = None) -> None:
    """Check the installation, the kernels and any GPUs."""
    from evoq.devices.hardware import host_memory
    from evoq.jit.cache import cache_folder
    from evoq.store.writer import versions

    rows = [
        ("ok", "versions", ", ".join(f"{name} {number}" for name, number in versions().items())),
        ("ok", "memory", f"{host_memory()[0] / 1e9:.1f} GB free"),
        _folder("runs", runs_folder(runs), "FAULT", "choose another with --runs or EVOQ_RUNS"),
        _folder("cache", cache_folder(), "slow", "every run compiles afresh until EVOQ_CACHE names another"),
        _processor(),
        *_gpus(),
    ]
    print_table(rows)
    if any(verdict == "FAULT" for verdict, _, _ in rows):
        raise typer.Exit(1)


def _folder(role: str, folder: Path, verdict: str, cure: str) -> tuple[str, str, str]:
    nearest = next(path for path in [folder.absolute(), *folder.absolute().parents] if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return verdict, role, f"{folder} cannot be written: {cure}"
    return "ok", role, f"{folder}, {shutil.disk_usage(nearest).free / 1e9:.1f} GB free"


def _processor() -> tuple[str, str, str]:
    from evoq.jit.simd import LANES
    from evoq.jit.threads import thread_count

    return _trial("cpu", f"{thread_count()} threads, {32 * LANES}-bit vectors")


def _gpus() -> list[tuple[str, str, str]]:
    from evoq.devices.hardware import gpus
    from evoq.learning.cuda.toolchain import missing_build_tool

    if not (found := gpus()):
        return [("-", "gpu", "no NVIDIA GPU is visible, so runs use the CPU")]
    missing = missing_build_tool()
    return [
        ("FAULT", "compiler", missing) if missing else ("ok", "compiler", "a C compiler and Python.h"),
        *(_trial(f"cuda:{gpu.number}", f"{gpu.name}, {gpu.free / 1e9:.1f} GB free") for gpu in found),
    ]


def _trial(device: str, description: str) -> tuple[str, str, str]:
    """Train each actor for one episode on the device's tuned back end, as a run would."""
    from evoq.config.resolve import resolve
    from evoq.devices.placement import Placement, place
    from evoq.learning.backend import Backend
    from evoq.methods.base import method_class
    from evoq.tasks.catalogue import open_task

    asked = Placement(device, "numba" if device == "cpu" else "triton")
    for actor in ACTORS:
        settings = resolve("ddpg", "quick", {"episodes": 1, "population": 2, "actor": actor})
        kind, task = method_class(settings), open_task(settings.task)
        try:
            placement = place(asked, kind.footprint(settings, task, {}))[0]
            kind(settings, task, Backend(placement), {}).step(0)
        except Exception as error:  # whatever a compiler or a driver raises is a finding
            cause = error if isinstance(error, Failure | Mistake) else first_line(error)
            return "FAULT", device, f"{description}; with a {actor} actor: {cause}"
    return "ok", device, f"{description}; the {asked.backend} kernels work, narrow and wide"
