"""The kinds of run, and their settings."""

from pkgutil import resolve_name

from evoq.config.base import Settings
from evoq.errors import unknown

METHODS = {
    "eq": "evoq.config.actor_critic:EqSettings",
    "ddpg": "evoq.config.actor_critic:DdpgSettings",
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


def settings_class(kind: str) -> type[Settings]:
    if kind not in METHODS | DERIVED:
        raise unknown("method", kind, METHODS)
    return resolve_name((METHODS | DERIVED)[kind])
