"""The ways that evoq ends early. Each carries one line for the user."""

from collections.abc import Collection
from difflib import get_close_matches


class Mistake(ValueError):
    """The request cannot be met as given. The message names cause and cure; the exit status is 2."""


class Failure(RuntimeError):
    """A sound request went wrong on the way. The exit status is 1."""


class Damaged(Failure):
    """A saved run cannot be read."""


class Stopped(KeyboardInterrupt):
    """A run was asked to stop, and can be resumed. The exit status is 130."""


def unknown(kind: str, name: str, choices: Collection[str], otherwise: str = "") -> Mistake:
    """A mistake that suggests the nearest choice, or else says `otherwise`, or else lists them all."""
    near = [choice for choice in choices if choice.lower() == name.lower()] or get_close_matches(
        name, choices, n=1, cutoff=0.7
    )
    cure = f"did you mean {near[0]}?" if near else otherwise or f"choose from {', '.join(choices)}"
    return Mistake(f"unknown {kind} {name!r}: {cure}")


def first_line(error: BaseException) -> str:
    """Someone else's exception in a few words."""
    text = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
