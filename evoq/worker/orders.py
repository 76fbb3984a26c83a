"""Checks a request to start runs. A mistake is found here, before anything is written."""

import re
import resource
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evoq.arrays import Arrays
from evoq.config.base import Settings
from evoq.config.resolve import validate
from evoq.devices.placement import Placement, place
from evoq.errors import Mistake
from evoq.methods.base import method_class
from evoq.store.folders import folder_for, free_name
from evoq.store.status import Status
from evoq.store.writer import Writer
from evoq.tasks.base import Environment
from evoq.tasks.catalogue import open_task
from evoq.worker.digests import code_digest

MOST_RUNS = 1000
"""In one request."""


class Order(NamedTuple):
    """A run that is claimed and ready for `work`. `placements` are where it would go now, best first."""

    writer: Writer
    settings: Settings
    task: Environment
    asked: Placement
    placements: list[Placement]


def parse_seeds(text: str) -> list[int]:
    """Seeds from text such as 0-19 or 1,5,10-12, in order and each once."""
    seeds: dict[int, None] = {}
    for part in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").split() or [""]:
        match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise Mistake(f"--seeds takes numbers and rising ranges, such as 0-19 or 1,5,10-12, not {text!r}")
        seeds |= dict.fromkeys(range(int(match[1]), int(match[2] or match[1]) + 1)[: MOST_RUNS + 1])
        if len(seeds) > MOST_RUNS:
            raise Mistake(f"--seeds takes at most {MOST_RUNS} seeds at a time")
    return list(seeds)


def new_order(
    settings: Settings, root: Path, name: str | None, asked: Placement, inputs: Arrays | None = None
) -> Order:
    """Create a run. With no name it is called METHOD-sSEED."""
    return _create({"": settings}, root, name, f"{settings.method}-s{settings.seed}", asked, inputs or {})[0]


def seed_orders(
    settings: Settings, root: Path, name: str | None, asked: Placement, seeds: list[int]
) -> list[Order]:
    """Create NAME-s0, NAME-s1, ...: all of them, or none if a name is taken."""
    allow_open_files()
    each = {f"-s{seed}": validate({**settings.model_dump(), "seed": seed}) for seed in seeds}
    return _create(each, root, name, settings.method, asked, {})


def _create(
    by_suffix: dict[str, Settings], root: Path, name: str | None, stem: str, asked: Placement, inputs: Arrays
) -> list[Order]:
    """Runs that differ only in their seeds. With no name, they take the first that is free from `stem` on."""
    first, checked = next(iter(by_suffix.values())), None
    while True:
        prefix = free_name(root, stem, list(by_suffix)) if name is None else name
        orders: list[Order] = []
        try:
            folders = [folder_for(root, prefix + suffix) for suffix in by_suffix]
            task, placements = checked = checked or check(first, inputs, asked)
            code = code_digest(first, task)
            for folder, settings in zip(folders, by_suffix.values(), strict=True):
                writer = Writer.create(folder, settings, task.info, inputs, code=code, **planned(placements))
                orders.append(
                    Order(
                        writer, settings, task if not orders else open_task(settings.task), asked, placements
                    )
                )
        except BaseException as error:
            for order in orders:
                with order.writer:
                    shutil.rmtree(order.writer.run.path)
            overtaken = name is None and free_name(root, stem, list(by_suffix)) != prefix
            if not (isinstance(error, Mistake) and overtaken):
                raise
        else:
            return orders


def check(settings: Settings, inputs: Arrays, asked: Placement) -> tuple[Environment, list[Placement]]:
    """The task, and where the run would go. Raises `Mistake` if it cannot be run here."""
    task = open_task(settings.task)
    return task, place(asked, method_class(settings).footprint(settings, task, inputs), settings.method)


def allow_open_files() -> None:
    """Each waiting run keeps its lock open, and the usual limit is 1,024 files, or 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * MOST_RUNS), hard))


def planned(placements: list[Placement]) -> dict[str, str | None]:
    """Entries of the status, so that a run that never starts is resumed where it was meant to go."""
    best = placements[0]
    if best.reason:  # `auto` chooses again
        return {
            "device": None,
            "backend": "reference" if best.backend == "reference" else None,
            "reason": None,
        }
    return {"device": best.device.partition(":")[0], "backend": best.backend, "reason": None}


def last_placement(status: Status, patient: bool) -> Placement:
    """What to ask for, to go on where a run was. On a GPU that leaves Numba to fall back on."""
    device = (status.device or "auto").partition(":")[0]
    tuned = status.backend is None or (device, status.backend) == ("cuda", "triton")
    return Placement(device, "auto" if tuned else status.backend, patient)
