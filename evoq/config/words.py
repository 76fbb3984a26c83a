"""Values as people read them, in any interface."""

import re
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

# A minus is a sign only where a value begins: in "run-2" it is a hyphen.
_NUMBER = re.compile(r"((?:(?<![^\s=,(\[-])-)?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)")


def printable(text: object) -> str:
    """One line that cannot steer a terminal, whatever a name or message holds."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def score(value: float | None) -> str:
    """A return or fitness: to one decimal place, or three significant digits where that shows more."""
    if value is None:
        return "-"
    if abs(value) >= 1e7:
        return f"{value:.3g}"
    return f"{value:.1f}" if abs(value) >= 10 else str(float(f"{value:.3g}") + 0.0)


def natural_order(text: str) -> tuple[list[str | float], str]:
    """A sort key under which numbers compare as numbers: s2 before s10, and 0.007 before 0.02 and 1e-1."""
    parts = _NUMBER.split(text.casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], text


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def usual_spelling(name: str, choices: Iterable[str]) -> str:
    """The choice that differs from `name` only in letter case and joining marks, or else `name` itself."""
    letters = _letters(name) if isinstance(name, str) else None
    return next((choice for choice in choices if _letters(choice) == letters), name)


def _letters(name: str) -> str:
    return re.sub(r"[\s_+\-‐‑–]", "", name.casefold())


def as_typed(value: Any) -> str:
    """A setting's value as it follows `--set KEY=`."""
    if isinstance(value, list | tuple):
        if not value or any(isinstance(entry, list | tuple) for entry in value):
            return "[" + ",".join(f"[{as_typed(entry)}]" for entry in value) + "]"
        return ",".join(as_typed(entry) for entry in value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def means(text: str, value: Any) -> bool:
    """Whether `text` is a way to type this setting's value: 0.10 or 1e-1 for 0.1, [32,16] for 32,16."""
    if isinstance(value, str):
        is_name = "(" not in value  # and not a task with arguments, whose signs matter
        return natural_order(text)[0] == natural_order(value)[0] or (
            is_name and _letters(text) == _letters(value)
        )
    return _entries(text) == _entries(as_typed(value))


def _entries(text: str) -> list[str | Decimal]:
    entries: list[str | Decimal] = []
    for word in re.findall(r"\],\[|[^,\[\]()]+", text.lower()):
        try:
            entries.append(Decimal(word) if Decimal(word).is_finite() else word)
        except InvalidOperation:
            entries.append(word)
    return entries
