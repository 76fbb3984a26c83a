"""Values as people read them, in any interface."""

from typing import Any


def printable(text: object) -> str:
    """One line that cannot steer a terminal, whatever a name or message holds."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def as_typed(value: Any) -> str:
    """A setting's value as it follows `--set KEY=`."""
    if isinstance(value, list | tuple):
        if not value or any(isinstance(entry, list | tuple) for entry in value):
            return "[" + ",".join(f"[{as_typed(entry)}]" for entry in value) + "]"
        return ",".join(as_typed(entry) for entry in value)
    return str(value).lower() if isinstance(value, bool) else str(value)
