"""The papers that a study can reproduce."""

from collections.abc import Callable
from typing import Any, NamedTuple

from evoq.studies.claims import Claim
from evoq.studies.evidence import Evidence
from evoq.studies.papers import leite, whiteson


class Paper(NamedTuple):
    """`spec` gives what a SPEC.toml would hold, for one of `presets`."""

    citation: str
    presets: tuple[str, ...]
    spec: Callable[[str], dict[str, Any]]
    claims: Callable[[Evidence], list[Claim]]


PAPERS = {
    "leite": Paper(leite.CITATION, ("quick", "paper", "paper-code"), leite.spec, leite.claims),
    "whiteson": Paper(whiteson.CITATION, ("quick", "paper"), whiteson.spec, whiteson.claims),
}
