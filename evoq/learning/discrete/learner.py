"""What a method asks of a back end: a population of networks that take turns at playing episodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from evoq.arrays import Arrays, Doubles, Integers
from evoq.networks.graph import Graph, from_arrays, to_arrays

CHOSEN = -1
"""In place of a member: whoever the chooser picks when the turn comes."""

Chooser = Callable[[tuple[float, float], Doubles, Doubles, int, float], int]
"""See `evoq.evolution.selection.choose`."""


class QConfig(NamedTuple):
    """An action's value is `scale` times its output. With only that set, networks just play their best."""

    scale: float = 1.0
    rate: float = 0.0
    anneal: int = 1
    discount: float = 1.0
    trace_decay: float = 0.0
    exploration: float = 0.0
    age: int = 0
    """Episodes that every network has learned from already."""


def learning_rate(config: QConfig, episodes: int) -> float:
    return config.rate * max(0.0, 1 - (config.age + episodes) / config.anneal)


class EpisodeSchedule(NamedTuple):
    """Episodes in order: who plays, from which start, and the key of its exploration.

    Either `members` is sorted, or it ends in CHOSEN turns, which `rule` and `draws` decide.
    """

    members: Integers
    initial_states: Doubles
    keys: Integers
    draws: Doubles
    rule: tuple[float, float] = (0.0, 0.0)
    shared: bool = False
    """Whether every member's nth episode takes the nth initial state, as they must in a family."""

    @classmethod
    def equal(cls, members: int, initial_states: Doubles) -> Self:
        """A test: the starts [members × n, k] in equal parts."""
        order = np.arange(members).repeat(len(initial_states) // members)
        return cls(order, initial_states, np.ones_like(order), np.zeros(len(order)))


class EpisodeStats(NamedTuple):
    """Each member's mean and summed return, and its episodes, task steps and learning steps."""

    means: Doubles
    totals: Doubles
    episodes: Integers
    steps: Integers
    updates: Integers

    @classmethod
    def blank(cls, members: int) -> Self:
        return cls(np.zeros(members), np.zeros(members), *np.zeros((3, members), np.int64))


def record(stats: EpisodeStats, member: int, total: float, steps: int, learned: bool) -> None:
    stats.totals[member] += total
    stats.episodes[member] += 1
    stats.means[member] = stats.totals[member] / stats.episodes[member]
    stats.steps[member] += steps
    stats.updates[member] += steps * learned


class QLearner(ABC):
    stats = EpisodeStats.blank(0)
    """Of the latest `run`, which may be under way."""

    @abstractmethod
    def load(self, graphs: list[Graph]) -> None:
        """Take these networks in place of the last."""

    @abstractmethod
    def graphs(self) -> list[Graph]:
        """The networks, with whatever they have learned."""

    @abstractmethod
    def run(self, schedule: EpisodeSchedule, config: QConfig) -> EpisodeStats: ...

    def state(self) -> Arrays:
        return to_arrays(self.graphs())

    def restore(self, state: Arrays) -> None:
        self.load(from_arrays(state))
