"""A study, checked and spelled out. Its folder keeps this, so it goes on without the spec."""

import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from evoq.config.base import Checked, Settings
from evoq.config.resolve import validate
from evoq.errors import Damaged
from evoq.jobs.sbatch import SlurmSettings
from evoq.store.files import write_text
from evoq.store.format import PLAN

TEACHING = "teach"
"""The group of a study's teaching run."""


class Arm(Checked):
    """One method at one point of the grid. `settings` has every setting but the seed."""

    group: str
    settings: dict[str, Any]

    def with_seed(self, seed: int) -> Settings:
        return validate({**self.settings, "seed": seed})


class OwnClaim(Checked):
    """The champions of group `better` score over `by` more than those of `than`, held out."""

    better: str
    than: str
    by: float = 0.0
    text: str = ""


class PlannedRun(NamedTuple):
    group: str
    settings: Settings


class SpecFile(Checked):
    """Where a spec was, where the folder of runs was at the time, and a digest of the spec's entries."""

    path: str
    root: str
    digest: str

    def places(self, root: Path) -> set[Path]:
        """Where it is if it has stayed, or has moved along with the folder of runs, which is now `root`."""
        return {Path(self.path), (root.resolve() / os.path.relpath(self.path, self.root)).resolve()}


class Plan(Checked):
    """`source` is the paper or file that it came from, and `paper` the one whose claims it tests."""

    source: str
    preset: str
    title: str
    seeds: list[int]
    arms: list[Arm]
    teach: dict[str, Any] | None = None
    paper: str = ""
    claims: list[OwnClaim] = Field(default_factory=list)
    on: Literal["local", "slurm"] = "local"
    device: str = "auto"
    backend: str = "auto"
    keep_state: bool = False
    slurm: SlurmSettings = SlurmSettings()
    spec_file: SpecFile | None = None

    def planned_runs(self) -> list[PlannedRun]:
        """Seed by seed, so that a study that is cut short has about as many runs in each group."""
        return [PlannedRun(arm.group, arm.with_seed(seed)) for seed in self.seeds for arm in self.arms]

    @property
    def teachers(self) -> list[Arm]:
        return [arm for arm in self.arms if "critic" in arm.settings]

    @property
    def runs(self) -> int:
        return len(self.seeds) * len(self.arms) + (self.teach is not None)

    def save(self, folder: Path) -> None:
        write_text(folder, PLAN, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path) -> "Plan":
        try:
            plan = cls.model_validate_json((folder / PLAN).read_text(encoding="utf-8-sig"))
            plan._check()
        except (OSError, ValueError) as error:
            raise Damaged(
                f"cannot read {folder / PLAN}: type the study's `evoq study` command again"
            ) from error
        return plan

    def _check(self) -> None:
        """What a plan that was saved whole always meets."""
        if not self.planned_runs():
            raise ValueError("it has no runs")
        if self.teach is not None:
            validate(self.teach)
