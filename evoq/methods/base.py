"""The contract between a method and whatever runs it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from evoq.arrays import Arrays, Floats, group_of, within
from evoq.config.base import Settings
from evoq.config.seeds import Purpose, generator
from evoq.devices.placement import Footprint
from evoq.errors import Mistake
from evoq.learning.backend import Backend
from evoq.methods.evaluator import Champion, Evaluator
from evoq.methods.warm_start import first_networks
from evoq.networks.layout import Layout
from evoq.tasks.base import Environment

Config = TypeVar("Config", bound=Settings)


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


class Stateful(Protocol):
    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


class Method(ABC, Generic[Config]):
    """An algorithm that goes a generation or an episode at a time. It touches no file."""

    evaluator: Evaluator[Any]
    saved: dict[str, Stateful]
    """The parts whose state makes up a checkpoint, by name."""

    survives_interruption = False
    """Whether `saved` is still as the last whole step left it, after a step that was cut short."""

    def __init__(self, settings: Config, task: Environment, backend: Backend, inputs: Arrays) -> None:
        """`inputs` are arrays that the run started from, such as saved critics."""
        self.settings, self.task, self.backend, self.inputs = settings, task, backend, inputs
        self.setup()

    @classmethod
    @abstractmethod
    def footprint(cls, settings: Config, task: Environment, inputs: Arrays) -> Footprint:
        """The memory and work ahead. It is quick, and raises `Mistake` if the method cannot do the task."""

    @abstractmethod
    def setup(self) -> None:
        """Build the parts, `evaluator` and `saved` among them, and be ready for step 0."""

    @abstractmethod
    def step(self, number: int, /) -> Report:
        """Do one generation or episode, counted from 0, in a way that does not depend on the run's length."""

    def conclude(self, done: int) -> Report | None:
        """The evaluation that the last step gets only because the run ends there.

        It may change the champion. The run keeps its `state` from before, so that it can be lengthened.
        """
        return None

    def champion(self, final: bool) -> Champion | None:
        """The champion so far. Asking changes nothing that is saved."""
        return self.evaluator.champion(final)

    def fraction(self) -> float:
        """How much of the step under way is done."""
        return 0.0

    def effort(self, steps: float) -> float:
        """The work in the run's first `steps`, on any scale. It decides the time left."""
        return steps

    def first_networks(self, name: str, layout: Layout, purpose: Purpose, count: int) -> Floats:
        """New actors or critics, or those of a warm start."""
        return first_networks(name, layout, self.task.info, self.inputs, self.rng(purpose), count)

    def rng(self, purpose: Purpose, *position: int) -> np.random.Generator:
        return generator(self.settings.seed, purpose, *position)

    def state(self) -> Arrays:
        return {
            key: array
            for name, part in self.saved.items()
            for key, array in within(name, part.state()).items()
        }

    def restore(self, state: Arrays) -> None:
        for name, part in self.saved.items():
            part.restore(group_of(name, state))


def method_class(settings: Settings) -> type[Method[Any]]:
    if not settings.implementation:
        cure = "remove this one and make it again"
        raise Mistake(f"{settings.method} runs are not trained, so cannot be resumed: {cure}")
    return resolve_name(settings.implementation)
