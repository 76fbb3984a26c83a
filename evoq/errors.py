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
    near = get_close_matches(name.lower(), choices, n=1)
    cure = f"did you mean {near[0]}?" if near else otherwise or f"choose from {', '.join(choices)}"
    return Mistake(f"unknown {kind} {name!r}: {cure}")
