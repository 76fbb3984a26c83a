"""What a method asks of a back end: a population of networks that take turns at playing episodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from evoq.arrays import Doubles, Integers
from evoq.networks.graph import Graph

CHOSEN = -1
"""In place of a member: whoever the chooser picks when the turn comes."""

Chooser = Callable[[tuple[float, float], Doubles, Doubles, int, float], int]
"""See `evoq.evolution.selection.choose`."""


class Lesson(NamedTuple):
    """An action's value is `scale` times its output. With only that set, networks just play their best."""

    scale: float = 1.0
    rate: float = 0.0
    anneal: int = 1
    discount: float = 1.0
    trace_decay: float = 0.0
    exploration: float = 0.0
    age: int = 0
    """Episodes that every network has learned from already."""


def learning_rate(lesson: Lesson, episodes: int) -> float:
    return lesson.rate * max(0.0, 1 - (lesson.age + episodes) / lesson.anneal)


class Turns(NamedTuple):
    """Episodes in order: who plays, from which start, and the key of its exploration.

    Either `members` is sorted, or it ends in CHOSEN turns, which `rule` and `draws` decide.
    """

    members: Integers
    starts: Doubles
    keys: Integers
    draws: Doubles
    rule: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def equal(cls, members: int, starts: Doubles) -> Self:
        """A test: the starts [members × n, k] in equal parts."""
        order = np.arange(members).repeat(len(starts) // members)
        return cls(order, starts, np.ones_like(order), np.zeros(len(order)))


class Tally(NamedTuple):
    """Each member's mean and summed return, and its episodes, task steps and learning steps."""

    means: Doubles
    totals: Doubles
    episodes: Integers
    steps: Integers
    updates: Integers

    @classmethod
    def blank(cls, members: int) -> Self:
        return cls(np.zeros(members), np.zeros(members), *np.zeros((3, members), np.int64))


def record(tally: Tally, member: int, total: float, steps: int, learned: bool) -> None:
    tally.totals[member] += total
    tally.episodes[member] += 1
    tally.means[member] = tally.totals[member] / tally.episodes[member]
    tally.steps[member] += steps
    tally.updates[member] += steps * learned


class Player(ABC):
    tally = Tally.blank(0)
    """Of the latest `play`, which may be under way."""

    @abstractmethod
    def load(self, graphs: list[Graph]) -> None:
        """Take these networks in place of the last."""

    @abstractmethod
    def graphs(self) -> list[Graph]:
        """The networks, with whatever they have learned."""

    @abstractmethod
    def play(self, turns: Turns, lesson: Lesson) -> Tally: ...
