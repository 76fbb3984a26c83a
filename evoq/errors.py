"""The ways that evoq ends early. Each carries one line for the user."""

import reprlib
from collections.abc import Collection
from difflib import get_close_matches


class Mistake(ValueError):
    """The request cannot be met as given. The message names cause and cure; the exit status is 2.

    `fields` are the settings or options that could be changed to put it right, the likeliest first.
    """

    def __init__(self, message: str, *fields: str) -> None:
        super().__init__(message)
        self.fields = fields


class Failure(RuntimeError):
    """A valid request went wrong on the way. The exit status is 1."""


class Damaged(Failure):
    """A saved run cannot be read."""


class Stopped(KeyboardInterrupt):
    """A run was asked to stop, and can be resumed. The exit status is 130."""


def unknown(kind: str, name: str, choices: Collection[str], otherwise: str = "") -> Mistake:
    """A mistake that suggests the nearest choice, or else says `otherwise`, or else lists them all."""
    text = name if isinstance(name, str) else ""
    others = [choice for choice in choices if choice != text]
    alike = [choice for choice in others if choice.lower() == text.lower()]
    near = alike or get_close_matches(text, others, n=1, cutoff=0.7)
    cure = f"did you mean {near[0]}?" if near else otherwise or f"choose from {', '.join(choices)}"
    return Mistake(f"unknown {kind} {brief(name)}: {cure}", kind)


def brief(value: object) -> str:
    """A value as Python writes it, cut short if it is long or deep."""
    writer = reprlib.Repr()
    writer.maxstring = 120
    try:
        return writer.repr(value)
    except ValueError:  # Python does not write integers of thousands of digits
        return "a number so long"


def first_line(error: BaseException) -> str:
    """Someone else's exception in a few words."""
    text = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
