"""The studies that have names: two papers, and one step beyond."""

from collections.abc import Callable
from typing import Any, NamedTuple

from evoq.studies.claims import Claim
from evoq.studies.evidence import Evidence
from evoq.studies.papers import generalist, leite, whiteson


class Paper(NamedTuple):
    """`spec` gives what a SPEC.toml would hold, for one of `presets`."""

    citation: str
    presets: tuple[str, ...]
    spec: Callable[[str], dict[str, Any]]
    claims: Callable[[Evidence], list[Claim]]


PAPERS = {
    "leite": Paper(leite.CITATION, ("quick", "paper", "paper-code"), leite.spec, leite.claims),
    "whiteson": Paper(whiteson.CITATION, ("quick", "paper"), whiteson.spec, whiteson.claims),
    "generalist": Paper(generalist.CITATION, ("quick", "paper"), generalist.spec, generalist.claims),
}
