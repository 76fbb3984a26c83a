"""Beyond Leite, Candadai and Izquierdo (2020): do critics evolved to teach anyone beat DDPG's at Table 1?"""

from typing import Any

from evoq.analysis.teaching import EARLY
from evoq.config.resolve import layered
from evoq.config.words import as_typed
from evoq.reports import published
from evoq.studies.claims import Claim, Test
from evoq.studies.evidence import Evidence

CITATION = f"evoq's generalist preset, on Table 1 of {published.CITATION}"

UNSEEN_ACTORS = [[64], [16, 16, 16]]
"""Architectures that are neither in Table 1 nor met in evolution: one shallow and wide, one deep."""


def spec(preset: str) -> dict[str, Any]:
    actors = [*layered("teach", "paper")["actors"], *UNSEEN_ACTORS]
    return {
        "title": "Evolved critics that teach any actor",
        "seeds": "0-9" if preset == "quick" else "0-19",
        "methods": {"generalist": {"method": "eq", "preset": "generalist"}, "ddpg": {}},
        "teach": {"preset": "paper", "actors": actors, **({"pupils": 3} if preset == "quick" else {})},
    }


def claims(found: Evidence) -> list[Claim]:
    """They are about the study's first group of each method."""
    eq, ddpg = found.first("eq"), found.first("ddpg")

    def row(actor: str, episodes: int) -> Test:
        quantity = f"{actor} actors after {episodes} episodes, {eq or 'eQ'} minus {ddpg or 'DDPG'}"
        ours = found.teaching_lead(eq, ddpg, actor, episodes)
        return Test(quantity, ours, above=0.0)

    lengths = EARLY, layered("teach", "paper")["episodes"]
    return [
        Claim(
            "Generalist critics teach better than DDPG's in all six rows of Table 1.",
            [row(*key) for key in published.TEACHING],
        ),
        Claim(
            "They also teach two further architectures better, which they never met.",
            [row(as_typed(actor), episodes) for actor in UNSEEN_ACTORS for episodes in lengths],
        ),
    ]
