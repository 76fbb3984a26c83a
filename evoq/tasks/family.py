"""A compiled task's parameters. Each is one value, a uniform range or a choice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from evoq.arrays import Doubles
from evoq.errors import Mistake, unknown


class Parameter(NamedTuple):
    """`values` are the two ends of a range, or else the choices, of which there may be one."""

    values: tuple[float, ...]
    is_range: bool = False

    @property
    def varies(self) -> bool:
        return len(self.values) > 1

    def at(self, uniform: Doubles) -> Doubles:
        if self.is_range:
            return self.values[0] + (self.values[1] - self.values[0]) * uniform
        return np.array(self.values)[(uniform * len(self.values)).astype(int)]


@dataclass(frozen=True)
class Family:
    parameters: Mapping[str, Parameter]

    @classmethod
    def of(cls, task: str, usual: Mapping[str, float], given: Mapping[str, Any]) -> Self:
        """The `usual` values, but for those `given` as a number, a pair or a list."""
        for name in given:
            if name not in usual:
                raise unknown(f"{task} parameter", name, usual, "" if usual else "it has none")
        return cls({name: _parameter(name, given.get(name, value)) for name, value in usual.items()})

    def fixed(self, values: Sequence[float]) -> "Family":
        """The family's one member that has these values."""
        return Family(
            {name: Parameter((value,)) for name, value in zip(self.parameters, values, strict=True)}
        )

    @property
    def dimensions(self) -> int:
        """How many uniform numbers choose the parameters."""
        return sum(parameter.varies for parameter in self.parameters.values())

    def values(self, uniform: Doubles) -> Doubles:
        """Parameters [n, parameters] from numbers [n, dimensions] in [0, 1)."""
        columns, values = iter(uniform.T), np.empty((len(uniform), len(self.parameters)))
        for n, parameter in enumerate(self.parameters.values()):
            values[:, n] = parameter.at(next(columns)) if parameter.varies else parameter.values[0]
        return values

    def cover(self, uniform: Doubles) -> Doubles:
        """As `values`, but spread evenly: n draws take each choice in turn, and each nth of every range.

        Given draws enough, they take every combination of the choices.
        """
        count, strata = len(uniform), np.empty_like(uniform)
        varying, combinations = [p for p in self.parameters.values() if p.varies], 1
        for n, (parameter, column) in enumerate(zip(varying, uniform.T, strict=True)):
            if parameter.is_range:  # a Latin hypercube, whose order and jitter come from separate digits
                strata[:, n] = (column.argsort().argsort() + column * 2**20 % 1) / count
            else:
                size, draws = len(parameter.values), np.arange(count)
                slips = draws // math.lcm(combinations, size) % math.gcd(combinations, size)
                turns = draws + slips + int(column[0] * size)
                strata[:, n], combinations = (turns % size + 0.5) / size, combinations * size
        return self.values(strata)


def _parameter(name: str, given: Any) -> Parameter:
    entries = given if isinstance(given, tuple | list) else [given]
    if not (entries and all(isinstance(entry, int | float) and abs(entry) < 1e300 for entry in entries)):
        raise Mistake(f"{name} must be a finite number, a range such as (7, 12) or a choice such as [-1, 1]")
    if isinstance(given, tuple) and not (len(given) == 2 and given[0] <= given[1]):
        raise Mistake(f"{name}={given} is no range: write (low, high), or a choice in square brackets")
    values = (
        tuple(dict.fromkeys(map(float, entries))) if isinstance(given, tuple) else tuple(map(float, entries))
    )
    return Parameter(values, isinstance(given, tuple) and len(values) == 2)
