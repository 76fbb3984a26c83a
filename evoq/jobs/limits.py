"""How much of a machine the queue may use. The limits belong to a folder of runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import Field

from evoq.config.base import Checked
from evoq.config.resolve import check, read_toml
from evoq.store.files import write_text

QUEUE = ".queue"
"""The queue's folder, among the runs."""

_FILE = "limits.toml"


class Limits(Checked):
    cpu_runs: int = Field(default=0, ge=0, le=4096, description="Runs at once on the CPU; 0 is one a core.")
    threads: int = Field(default=0, ge=0, le=4096, description="Threads a run; 0 shares the cores evenly.")
    gpus: int = Field(default=0, ge=0, le=4096, description="GPUs in use at once; 0 is all that are visible.")
    gpu_runs: int = Field(default=1, ge=1, le=64, description="Runs at once on each GPU.")


def read_limits(root: Path) -> Limits:
    path = root / QUEUE / _FILE
    return check(Limits, read_toml(path) if path.exists() else {}, "limit")


def set_limits(root: Path, changes: Mapping[str, Any]) -> Limits:
    """Save changes, as numbers or text. Runs that are waiting follow them at once."""
    limits = check(Limits, {**read_limits(root).model_dump(), **changes}, "limit")
    (root / QUEUE).mkdir(parents=True, exist_ok=True)
    write_text(root / QUEUE, _FILE, tomli_w.dumps(limits.model_dump()))
    return limits
