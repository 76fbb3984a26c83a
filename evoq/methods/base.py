"""What the worker asks of a method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from evoq.arrays import Arrays
from evoq.learning.placement import Footprint, Placement, place
from evoq.learning.workshop import Workshop
from evoq.tasks.base import Task


@dataclass(frozen=True)
class Report:
    """What one generation or episode produced.

    `row` goes to the run's main metric stream and `streams` to others, by name. They hold no clock
    times, so that they are the same however a run was interrupted. `snapshot` is the best member now.
    """

    updates: int
    row: dict[str, Any]
    streams: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    snapshot: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Champion:
    """The best member, scored on the starts that selected it and on the held-out ones."""

    arrays: Arrays
    fitness: float
    held_out: float | None


class Method(ABC):
    """`inputs` are arrays that the run started from, such as saved critics."""

    fraction = 0.0
    """How much of the present `advance` is done."""

    survives_interruption = False
    """Whether `state` is still that of the last whole unit after an `advance` that was cut short."""

    @abstractmethod
    def __init__(self, settings: Any, task: Task, workshop: Workshop, inputs: Arrays) -> None:
        """Compile what is needed, and be ready for unit 0."""

    @classmethod
    @abstractmethod
    def footprint(cls, settings: Any, task: Task, inputs: Arrays) -> Footprint:
        """The memory needed. It is quick, and raises `Mistake` if the method cannot do the task."""

    @classmethod
    def placements(cls, settings: Any, task: Task, inputs: Arrays, asked: Placement) -> list[Placement]:
        return place(asked, cls.footprint(settings, task, inputs))

    @abstractmethod
    def advance(self, number: int) -> Report:
        """Do unit `number`, counted from 0, in a way that does not depend on the run's length."""

    def conclude(self, done: int) -> Report | None:
        """The assessment that the last unit gets only because the run ends there.

        It may change the champion. The run keeps its `state` from before, so that it can be lengthened.
        """
        return None

    def effort(self, units: float) -> float:
        """The work in the run's first `units`, on any scale. It decides the time left."""
        return units

    @abstractmethod
    def champion(self) -> Champion | None:
        """The champion so far. Asking changes nothing."""

    def interim_champion(self) -> Champion | None:
        """The champion for a save in mid-run, which may leave out a held-out score that is slow to get."""
        return self.champion()

    @abstractmethod
    def state(self) -> Arrays:
        """All that `restore` needs to go on from between two units."""

    @abstractmethod
    def restore(self, state: Arrays) -> None: ...
