"""What a grid or a tuning study found, as its study.json and `--json` have it."""

from dataclasses import dataclass, field
from typing import Any, Literal

BEST = "best.toml"
"""The winner's settings, in the study's folder."""

Role = Literal["winner", "runner-up", "untuned"]
Verdict = Literal["better", "worse", "too close to call", "undecided"]


@dataclass
class Entry:
    """A group's held-out return on each seed, with their mean and its 95% interval. None is no score.

    `settings` are those that the study varies, and `error` is why a score is missing.
    """

    group: str
    task: str
    settings: dict[str, Any]
    scores: list[float | None]
    mean: float | None
    low: float | None
    high: float | None
    error: str | None

    @property
    def missing(self) -> int:
        return self.scores.count(None)


@dataclass
class Ranked(Entry):
    """`rank` counts from 1, among the groups on one task."""

    rank: int


@dataclass
class Lead:
    """The winner's mean minus a rival's, with its 95% interval. The verdict is on the winner.

    It is undecided if either lacks a score.
    """

    value: float | None
    low: float | None
    high: float | None
    verdict: Verdict


@dataclass
class Finalist(Entry):
    """A group on fresh seeds. All but a winner have the winner's `lead` over them."""

    role: Role
    lead: Lead | None = None


@dataclass
class Outcome:
    """`best` is None if no group has all its scores, or if the study ranks groups on several tasks.

    `too_close` is about winner and runner-up, and is None until they have been compared.
    """

    best: dict[str, Any] | None
    ranking: list[Ranked]
    fresh_seeds: list[int] = field(default_factory=list)
    confirmation: list[Finalist] = field(default_factory=list)
    too_close: bool | None = None
    conclusion: list[str] = field(default_factory=list)
