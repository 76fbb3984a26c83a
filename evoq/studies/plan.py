"""A study, checked and spelled out. Its folder keeps this, so it goes on without the spec."""

import os
from itertools import count, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from evoq.config.base import Checked, Settings
from evoq.config.objects import ROLES, passed_object
from evoq.config.resolve import validate
from evoq.errors import Damaged
from evoq.jobs.sbatch import SlurmSettings
from evoq.store.files import write_text
from evoq.store.format import PLAN
from evoq.studies.space import Space, size

TEACHING = "teach"
"""The group of a study's teaching run."""
UNTUNED = "untuned"
"""The group of the settings that a tuning study starts from."""
FROM_PYTHON = "from Python"
"""The source of a spec that has no file."""
FIRST_FRESH_SEED = 1000


class Arm(Checked):
    """One method at one point of the grid. `settings` has every setting but the seed."""

    group: str
    settings: dict[str, Any]
    preset: str | None = None

    def with_seed(self, seed: int) -> Settings:
        settings = validate({**self.settings, "seed": seed})
        return settings.from_preset(self.preset) if self.preset else settings


class OwnClaim(Checked):
    """The champions of group `better` score over `by` more than those of `than`, held out."""

    better: str
    than: str
    by: float = 0.0
    text: str = ""


class PlannedRun(NamedTuple):
    group: str
    settings: Settings
    fresh: bool = False


class Search(Checked):
    """`given` are the user's changes to the preset. `parallel` trials are chosen and trained in a round."""

    given: dict[str, Any]
    space: Space
    trials: int = Field(ge=1)
    minutes: float | None = None
    parallel: int = Field(ge=1)

    @property
    def most_trials(self) -> int:
        return int(min(self.trials, size(self.space)))


class SpecFile(Checked):
    """Where a spec was, where the folder of runs was at the time, and a digest of the spec's entries."""

    path: str
    root: str
    digest: str

    def places(self, root: Path) -> set[Path]:
        """Where it is if it has stayed, or has moved along with the folder of runs, which is now `root`."""
        return {Path(self.path), (root.resolve() / os.path.relpath(self.path, self.root)).resolve()}


class Plan(Checked):
    """`source` is the paper or file that it came from, and `paper` the one whose claims it tests.

    It ranks its groups if `confirm` is a number, and scores the best again on so many fresh seeds.
    With a `search`, its one arm has the untuned settings, and its groups are the trials.
    """

    source: str
    preset: str
    teach_preset: str | None = None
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
    confirm: int | None = None
    search: Search | None = None

    def planned_runs(self, arms: list[Arm] | None = None, fresh: bool = False) -> list[PlannedRun]:
        """Seed by seed, so that a study that is cut short has about as many runs in each group."""
        return [
            PlannedRun(arm.group, arm.with_seed(seed), fresh)
            for seed in (self.fresh_seeds if fresh else self.seeds)
            for arm in (self.arms if arms is None else arms)
        ]

    @property
    def fresh_seeds(self) -> list[int]:
        unused = (seed for seed in count(FIRST_FRESH_SEED) if seed not in self.seeds)
        return list(islice(unused, self.confirm or 0))

    @property
    def rivals(self) -> list[Arm]:
        """The arms that share their task with another, and so can be ranked."""
        tasks = [arm.settings["task"] for arm in self.arms]
        return [arm for arm in self.arms if tasks.count(arm.settings["task"]) > 1]

    @property
    def finalists(self) -> int:
        """The most groups that are scored again."""
        return 3 if self.search else 2 * len({arm.settings["task"] for arm in self.rivals})

    @property
    def in_process(self) -> str | None:
        """The name of an object that no other process could import, such as a notebook's, if any."""
        space = self.search.space if self.search else {}
        names = [arm.settings.get(role) for arm in self.arms for role in ROLES]
        names += [name for role in ROLES if isinstance(each := space.get(role), list) for name in each]
        local = (n for n in filter(None, names) if n.startswith("__main__:") or passed_object(n) is not None)
        return next(local, None)

    @property
    def command(self) -> str:
        return "`evoq tune`" if self.search else "`evoq study`"

    @property
    def teachers(self) -> list[Arm]:
        return [arm for arm in self.arms if "critic" in arm.settings]

    @property
    def runs(self) -> int:
        groups = self.search.most_trials if self.search else len(self.arms)
        return len(self.seeds) * groups + self.finalists * (self.confirm or 0) + (self.teach is not None)

    def save(self, folder: Path) -> None:
        write_text(folder, PLAN, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path) -> "Plan":
        try:
            plan = cls.model_validate_json((folder / PLAN).read_text(encoding="utf-8-sig"))
            plan._check()
        except (OSError, ValueError) as error:
            raise Damaged(
                f"cannot read {folder / PLAN}: type the study's `evoq study` or `evoq tune` command again"
            ) from error
        return plan

    def _check(self) -> None:
        """What a plan that was saved whole always meets."""
        if not self.planned_runs():
            raise ValueError("it has no runs")
        if self.teach is not None:
            validate(self.teach)
