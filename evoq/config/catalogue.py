"""The kinds of run, and their settings."""

from pkgutil import resolve_name

from evoq.config.base import Settings
from evoq.config.words import usual_spelling
from evoq.errors import unknown

METHODS = {
    "eq": "evoq.config.actor_critic:EqSettings",
    "ddpg": "evoq.config.actor_critic:DdpgSettings",
    "td3": "evoq.config.actor_critic:Td3Settings",
    "ga": "evoq.config.actor_critic:GaSettings",
    "neat": "evoq.config.neat:NeatSettings",
    "neatq": "evoq.config.neat:NeatQSettings",
    "qlearning": "evoq.config.neat:QLearningSettings",
}
"""What `evoq run` takes."""

DERIVED = {
    "teach": "evoq.config.derived:TeachSettings",
    "import": "evoq.config.derived:ImportSettings",
}
"""Runs that begin from saved critics. Each has a command of its own."""


def canonical_method(name: str) -> str:
    """A method's usual spelling: neatq for NEAT+Q. A name that is no method's comes back as it is."""
    return usual_spelling(name, METHODS | DERIVED)


def canonical_preset(method: str, preset: str) -> str:
    """The usual spelling of one of a method's presets. Any other name is a `Mistake`."""
    presets = list(settings_class(method).presets)
    if (found := usual_spelling(preset, presets)) not in presets:
        raise unknown(f"{method} preset", preset, presets)
    return found


def settings_class(kind: str) -> type[Settings]:
    if kind not in [*METHODS, *DERIVED]:
        raise unknown("method", kind, METHODS)
    return resolve_name((METHODS | DERIVED)[kind])
