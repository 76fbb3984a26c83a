"""Settings of the runs that begin from saved critics."""

from typing import Any, ClassVar

from pydantic import Field, ValidationInfo, field_validator

from evoq.config.actor_critic import FittingSettings
from evoq.config.base import Architectures, Count, Episodes, Settings, TaskName, Widths
from evoq.config.task_names import canonical_task

LARGE_ACTOR = 10_000
"""Weights beyond which `large_episodes` applies."""
MOST_TASKS = 40
"""How many one run can teach on."""


class TeachSettings(FittingSettings):
    """Saved critics train fresh actors. The defaults are those of Table 1 in Leite et al. (2020)."""

    unit = "episode"
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "quick": {
            "actors": ((5,), (20, 10), (32, 16)),
            "episodes": 100,
            "actor_rate": 1e-3,
            "assess_every": 5,
        },
        "paper": {"large_episodes": 1000},
    }

    episodes: Episodes = 5000
    actors: Architectures = Field(
        default=((5,), (20, 10), (400, 300)),
        min_length=1,
        description="The hidden widths of each kind of actor taught.",
    )
    pupils: int = Field(default=10, ge=1, le=1000, description="Fresh actors of each kind, for each critic.")
    assess_every: Count = Field(default=25, description="Episodes between measurements of fitness.")
    large_episodes: int = Field(
        default=0,
        ge=0,
        lt=2**63,
        description=f"Actors of over {LARGE_ACTOR:,} weights stop after this many episodes; 0 is no limit.",
    )
    other_tasks: tuple[TaskName, ...] = Field(
        default=(), description="Further tasks to teach on, with the same sizes as task."
    )
    as_evolved: bool = Field(
        default=False, description="Give each critic the actor and the lifetime settings of its own run."
    )

    @field_validator("other_tasks", mode="before")
    @classmethod
    def _one_is_a_list(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("other_tasks")
    @classmethod
    def _each_once(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        distinct = [
            name for name in dict.fromkeys(map(canonical_task, names)) if name != info.data.get("task")
        ]
        if len(distinct) >= MOST_TASKS:
            raise ValueError(f"one run teaches on at most {MOST_TASKS} tasks")
        return tuple(distinct)

    @property
    def implementation(self) -> str:
        return "evoq.methods.teach:Teach"


class ImportSettings(Settings):
    """Critics that were made elsewhere."""

    unit = "critic"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"quick": {}}

    critic: Widths = Field(
        default=(20, 10), min_length=2, description="The critic's hidden widths; the action joins the first."
    )
    rows: Count = Field(default=1, description="How many critics the file held.")
    group: str = Field(default="", max_length=200, description="Their group. If empty, the run's name.")

    @property
    def total(self) -> int:
        return self.rows
