"""A request to train, checked against this machine, and the job that it becomes once its run is claimed."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from evoq.arrays import Arrays
from evoq.config.base import Settings
from evoq.devices.placement import Footprint, Placement, place
from evoq.errors import Mistake
from evoq.methods.base import method_class
from evoq.store.writer import Writer
from evoq.tasks.base import Environment
from evoq.tasks.catalogue import open_task

MOST_RUNS = 1000
"""How many runs one command may start."""


@dataclass(frozen=True)
class Request:
    """`placements` are where the run would go now, best first."""

    settings: Settings
    task: Environment
    footprint: Footprint
    asked: Placement
    placements: list[Placement]


@dataclass(frozen=True)
class Job(Request):
    writer: Writer


def check(
    settings: Settings,
    inputs: Arrays,
    asked: Placement,
    placer: Callable[[Placement, Footprint, str], list[Placement]] = place,
) -> Request:
    """Raises `Mistake` if the run cannot be placed."""
    task = open_task(settings.task)
    footprint = method_class(settings).footprint(settings, task, inputs)
    return Request(settings, task, footprint, asked, placer(asked, footprint, settings.method))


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
