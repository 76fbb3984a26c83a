"""What a tuning study searches: a range or a list of choices for each setting that it varies."""

import ast
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from evoq.config.base import Checked, Settings
from evoq.config.resolve import parse_assignments
from evoq.errors import Mistake, brief

Values = dict[str, Any]

FORMS = "a range such as actor_rate=(1e-4, 1e-1), or a list such as batch=[16, 64]"
MOST_CHOICES = 1000
FIXED = {
    "method": "tune each method apart",
    "task": "returns on different tasks cannot be ranked, so tune each apart",
    "seed": "use --seeds",
    "preset": "use --preset",
    "checkpoint_seconds": "it changes no result",
}
"""What cannot be varied, and why."""


class Range(Checked):
    """Both ends are included. They are integers if the setting is one."""

    low: int | float
    high: int | float

    @property
    def integer(self) -> bool:
        return isinstance(self.low, int)

    @property
    def log(self) -> bool:
        return self.low > 0 and self.high / self.low >= 10 * (1 - 1e-9)  # 0.7 / 0.07 is just under 10

    def rounded(self, value: float) -> float:
        """To the few digits that tell values in this range apart, so that tables show them exactly."""
        if self.integer:
            return round(value)
        narrowness = max(abs(self.low), abs(self.high)) / (self.high - self.low)
        return min(max(float(f"{value:.{3 + round(math.log10(narrowness))}g}"), self.low), self.high)


Space = dict[str, Range | list[Any]]


def size(space: Space) -> float:
    """How many points it has, which is infinite with a range of floats."""
    return math.prod(
        len(each) if isinstance(each, list) else each.high - each.low + 1.0 if each.integer else math.inf
        for each in space.values()
    )


def describe(space: Space) -> list[str]:
    """Each setting as --vary takes it."""
    return [
        f"{name}=({each.low}, {each.high})" if isinstance(each, Range) else f"{name}={each}"
        for name, each in space.items()
    ]


def parse_vary(assignments: Iterable[str]) -> Values:
    """From KEY=(LOW, HIGH) a tuple, and from KEY=[A, B, ...] a list, in which words need no quotes."""
    varied: Values = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        name = key.replace("-", "_")
        if not name or text[:1] + text[-1:] not in ("()", "[]"):
            raise Mistake(f"--vary takes {FORMS}, not {brief(assignment)}")
        if name in varied:
            raise Mistake(f"--vary has {brief(name)} twice: give it once")
        try:
            varied[name] = ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            words = [word for word in text[1:-1].split(",") if word.strip()]
            values = [parse_assignments([f"value={word}"])["value"] for word in words]
            varied[name] = tuple(values) if text[0] == "(" else values
    return varied


def check_space(varied: Mapping[str, Any], settings_with: Callable[[Values], Settings]) -> Space:
    """Each end and choice as its setting holds it. `settings_with` resolves changes, or raises `Mistake`."""
    if not varied:
        raise Mistake(f"there is nothing to tune: give --vary {FORMS}")
    for name, given in varied.items():
        if name in FIXED:
            raise Mistake(f"{name} cannot be varied: {FIXED[name]}")
        if not isinstance(given, list | tuple) or (isinstance(given, tuple) and len(given) != 2):
            raise Mistake(f"--vary takes {FORMS}, not {brief(given)} for {brief(name)}")
        if not 0 < len(given) <= MOST_CHOICES:
            raise Mistake(f"the list for {brief(name)} should have from 1 to {MOST_CHOICES:,} choices")
    # A value may suit only some values of the others, as elites does population.
    contexts = [{}, *({name: given[end] for name, given in varied.items()} for end in (0, -1))]
    space: Space = {}
    for name, given in varied.items():
        values = [_held(name, value, contexts, settings_with) for value in given]
        distinct = [value for n, value in enumerate(values) if value not in values[:n]]
        space[name] = _range(name, *values) if isinstance(given, tuple) else distinct
    return space


def _held(name: str, value: Any, contexts: list[Values], settings_with: Callable[[Values], Settings]) -> Any:
    mistakes = []
    for context in contexts:
        try:
            return settings_with(context | {name: value})[name]
        except Mistake as mistake:
            mistakes.append(mistake)
    raise mistakes[0]


def _range(name: str, low: Any, high: Any) -> Range:
    if not {type(low), type(high)} <= {int, float}:
        raise Mistake(f"{name} is not a number, so it has no range: list its choices, as in {name}=[A, B]")
    if low >= high:
        raise Mistake(
            f"the range of {name} should rise, which ({low}, {high}) does not: put its low end first"
        )
    return Range(low=low, high=high) if type(low) is type(high) else Range(low=float(low), high=float(high))
