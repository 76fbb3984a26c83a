"""Finds runs by name and by conditions on their records, and sorts them."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from evoq.config.words import as_typed, means, natural_order
from evoq.errors import Mistake, brief
from evoq.store.folders import PathLike, matching, runs_folder
from evoq.store.frames import Table
from evoq.store.records import TEXTS, Record, holds_numbers, key_called, record_of
from evoq.store.run import Run

Where = str | Iterable[str] | Mapping[str, Any] | None

_CONDITION = re.compile(r"\s*([^\s<>=!~]+)\s*(<=|>=|!=|==|<|>|=|~)\s*(\S.*?)\s*", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MISSING = ("none", "null")


class FoundRun(Run, dict[str, Any]):
    """A run that is also its record at the time when it was found: `run["held_out"]`, or a frame's row."""

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]

    found_summary: dict[str, Any]

    @classmethod
    def of(cls, run: Run) -> Self:
        found = cls(run.path)
        found.found_summary = run.summary()
        found.update(record_of(found.found_summary))
        return found


def find(
    pattern: PathLike | Iterable[PathLike] = "*",
    where: Where = None,
    *,
    sort: str | None = None,
    runs: PathLike | None = None,
) -> Table[FoundRun]:
    """The saved runs whose names match a glob, as a list that `to_frame` or `pandas.DataFrame` tabulates.

    `where` is a condition such as "held_out>-160", several that must all hold, or a dict of wanted values.
    `sort` is a key, or several with commas. A minus before a key puts its highest value first.
    """
    conditions = _parsed(where)
    patterns = pattern if isinstance(pattern, Iterable) and not isinstance(pattern, str) else [pattern]
    found = Table(map(FoundRun.of, matching(runs_folder(runs), map(str, patterns))))
    tests, order = [_test(*condition, found) for condition in conditions], _order(sort, found)
    found[:] = [run for run in found if all(test(run) for test in tests)]
    for key, descending in reversed(order):
        found.sort(key=lambda run: _rank(run.get(key)), reverse=descending)
        found.sort(key=lambda run: _is_missing(run.get(key)))
    return found


def condition(text: str, records: Sequence[Record]) -> Callable[[Record], bool]:
    """The test that a text such as "held_out>-160" stands for. `records` show which keys there are."""
    return _test(*_parsed(text)[0], records)


def keys_in(text: str, records: Sequence[Record]) -> list[str]:
    """The keys of KEY,KEY,..."""
    return list(dict.fromkeys(key_called(word, records) for word in _words(text)))


def _words(text: str) -> list[str]:
    if not isinstance(text, str) or not (words := text.replace(",", " ").split()):
        raise Mistake(f"{brief(text)} names no key: give one or more, such as held_out,seed")
    return words


def _order(sort: str | None, records: Sequence[Record]) -> list[tuple[str, bool]]:
    words = [] if sort is None else _words(sort)
    return [(key_called(word.removeprefix("-"), records), word.startswith("-")) for word in words]


def _parsed(where: Where) -> list[tuple[str, str, str]]:
    """Each condition's key, operator and value."""
    if isinstance(where, Mapping):
        return [(str(key), "=", as_typed(value)) for key, value in where.items()]
    several = isinstance(where, Iterable) and not isinstance(where, str)
    parts = []
    for text in [] if where is None else where if several else [where]:
        if not (match := isinstance(text, str) and _CONDITION.fullmatch(text)):
            form = "write KEY, one of = != < <= > >= ~, and a value, in quotes such as 'held_out>-160'"
            raise Mistake(f"{brief(text)} is not a condition: {form}")
        key, sign, value = match.groups()
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        parts.append((key, "=" if sign == "==" else sign, value[1:-1] if quoted else value))
    return parts


def _test(name: str, sign: str, text: str, records: Sequence[Record]) -> Callable[[Record], bool]:
    """A missing value equals `none` and nothing else, and is neither above nor below anything."""
    key, number = key_called(name, records), _number(text)
    if sign == "~":
        return lambda record: any(text.casefold() in each.casefold() for each in _texts(key, record.get(key)))
    if sign in ("=", "!="):
        if number is None and text.lower() not in _MISSING and holds_numbers(key):
            raise _not_a_number(key, text)
        return lambda record: _equals(key, record.get(key), text, number) == (sign == "=")
    compare = _ORDERS[sign]
    if holds_numbers(key) or any(_is_number(record.get(key)) for record in records):
        if number is None:
            raise _not_a_number(key, text)
        return lambda record: _is_number(record.get(key)) and compare(record[key], number)
    if any(isinstance(record.get(key), list | bool) for record in records):
        raise Mistake(f"{key} has no order, so {sign} does not apply to it: use = or !=")
    bound = natural_order(text)[0]
    return lambda record: any(compare(natural_order(each)[0], bound) for each in _texts(key, record.get(key)))


def _not_a_number(key: str, text: str) -> Mistake:
    return Mistake(f"{key} is a number, and {brief(text)} is not: give one number in each condition")


def _equals(key: str, value: Any, text: str, number: float | None) -> bool:
    if key == "tags":
        return text in value
    if value is None:
        return text.lower() in _MISSING
    if _is_number(value):
        return bool(value == number)
    if key == "git_commit":
        return bool(text) and str(value).startswith(text)
    return bool(value == text) if key in TEXTS else means(text, value)


def _texts(key: str, value: Any) -> list[str]:
    return list(value) if key == "tags" else [] if value is None else [as_typed(value)]


def _number(text: str) -> float | None:
    for kind in (int, float):  # a seed may have more digits than a float
        with suppress(ValueError):
            return number if _is_number(number := kind(text.replace("−", "-"))) else None
    return None


def _is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and not math.isnan(value))


def _is_missing(value: Any) -> bool:
    return value in (None, "", []) or (isinstance(value, float) and math.isnan(value))


def _rank(value: Any) -> tuple[int, Any]:
    if _is_missing(value):
        return 2, 0
    return (0, value) if _is_number(value) else (1, natural_order(as_typed(value)))
