"""What a strategy is, and strategies by name."""

from typing import Any, Protocol

import numpy as np

from evoq.arrays import Arrays, Doubles, Floats
from evoq.config.actor_critic import STRATEGIES, EvolutionSettings
from evoq.config.objects import require_object
from evoq.config.plugins import their_errors
from evoq.devices.placement import Footprint
from evoq.errors import Failure, Mistake
from evoq.evolution.objectives import fitness_function


class Strategy(Protocol):
    """Searches flat genomes for the fittest. If all its randomness comes from `rng`, it resumes exactly.

    One that samples around a genome may also have `centre()`, which gives it.
    """

    def __init__(self, first: Floats, settings: EvolutionSettings) -> None:
        """`first` is a population [population, size] of newly initialised networks."""

    def ask(self, rng: np.random.Generator) -> Floats:
        """The genomes [population, size] to try next. Until `tell`, asking changes no `state`."""

    def tell(self, fitness: Doubles) -> None:
        """How those genomes did. Higher is better; NaN marks a broken member, and not all are broken."""

    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


def strategy_class(name: str) -> type[Strategy]:
    """One of ours, or the user's own as module:Class."""
    kind = require_object(STRATEGIES.get(name, name), "strategy")
    if not isinstance(kind, type):
        raise Mistake(f"strategy {name} is not a class")
    if missing := [method for method in ("ask", "tell", "state", "restore") if not hasattr(kind, method)]:
        raise Mistake(f"strategy {name} needs the methods {', '.join(missing)}: see docs/strategies.md")
    return kind


class Search:
    """A strategy whose errors, and answers of the wrong shape, end a run in one clear line."""

    def __init__(self, first: Floats, settings: EvolutionSettings) -> None:
        self._name, self._shape = f"strategy {settings.strategy}", first.shape
        self._telling = False
        with their_errors(self._name):
            self._strategy = strategy_class(settings.strategy)(first, settings)

    def ask(self, rng: np.random.Generator) -> Floats:
        with their_errors(self._name):
            genomes = np.asarray(self._strategy.ask(rng), np.float32)
        if genomes.shape != self._shape:
            raise Failure(f"{self._name} gave genomes of shape {genomes.shape}, not {self._shape}")
        return genomes

    def tell(self, fitness: Doubles) -> None:
        self._telling = True
        with their_errors(self._name):
            self._strategy.tell(fitness.copy())
        self._telling = False

    def centre(self) -> Floats | None:
        if not hasattr(self._strategy, "centre"):
            return None
        with their_errors(self._name):
            return np.asarray(self._strategy.centre(), np.float32).reshape(self._shape[1])

    def state(self) -> Arrays:
        if self._telling:
            raise Failure(f"{self._name} was broken off in `tell`, so its state cannot be saved")
        with their_errors(self._name):
            return {name: _numeric(name, value) for name, value in self._strategy.state().items()}

    def restore(self, state: Arrays) -> None:
        with their_errors(self._name):
            self._strategy.restore(state)


def search_footprint(settings: EvolutionSettings, size: int) -> Footprint:
    """A few copies of a population of genomes of this size. Raises `Mistake` for an unknown name."""
    strategy_class(settings.strategy)
    fitness_function(settings.fitness)
    copies = 4 if settings.strategy == "elitist" else 24  # the others work in float64
    return Footprint(host=4 * copies * settings.population * size)


def _numeric(name: str, value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"its state's {name!r} must be a number or an array of numbers")
    return array
