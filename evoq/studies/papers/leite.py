"""Leite, Candadai and Izquierdo (2020): evolved critics beside Bellman's, on the pendulum."""

from collections.abc import Iterator
from typing import Any

from evoq.analysis.teaching import EARLY
from evoq.config.actor_critic import FittingSettings
from evoq.config.base import Settings
from evoq.config.resolve import resolve
from evoq.config.words import as_typed
from evoq.reports import published
from evoq.studies.claims import Claim, Measured, Test, correlation, lead
from evoq.studies.evidence import Evidence

CITATION = published.CITATION
PAPER_ACTOR = "400,300"

EQUAL = 50.0
"""Returns this close count as equal: 4% of the way from a stuck actor, -1,400, to the optimum, -137."""
WEAK, STRONG = 0.3, 0.7
"""The usual bounds of a moderate correlation."""
ALIKE = 0.5

QUICK_EQ: dict[str, Any] = {"population": 640, "episodes": 3, "generations": 25}
"""Under half the work of eQ's own quick preset, since a study needs many seeds."""


def spec(preset: str) -> dict[str, Any]:
    common = {"title": "Reinforcement learning beyond the Bellman equation"}
    if preset != "quick":
        return common | {"seeds": "0-19", "methods": ["eq", "ddpg"], "teach": {"preset": "paper"}}
    # As in the paper, fresh actors learn just as eQ's did, and are assessed after one eQ lifetime.
    eq = resolve("eq", preset, QUICK_EQ)
    teach = {
        "actors": [[5], [20, 10], eq["actor"]],
        **{name: eq[name] for name in FittingSettings.model_fields.keys() - Settings.model_fields.keys()},
        "assess_every": eq["episodes"],
        "episodes": 10 * eq["episodes"],
    }
    return common | {"seeds": "0-9", "methods": {"eq": QUICK_EQ, "ddpg": {}}, "teach": teach}


def claims(found: Evidence) -> list[Claim]:
    """They are about the study's first group of each method."""
    eq, ddpg = found.first("eq"), found.first("ddpg")
    champions = lead(found.held_out.get(eq, []), found.held_out.get(ddpg, []))

    def similarity(measure: str, a: str, b: str, **claimed: float) -> Test:
        groups = [found.critics.get(found.first(method), []) for method in dict.fromkeys([a, b])]
        ours = correlation(found.matrices[measure], *groups) if found.matrices else Measured()
        names = [published.METHODS[method] for method in (a, b)]
        quantity = f"mean r within {names[0]}" if a == b else f"mean r of {names[0]} with {names[1]}"
        theirs = published.mean_of(published.CORRELATIONS[measure][a, b])
        alike = found.as_published(found.first(a), found.first(b))
        return Test(quantity, ours, published=theirs if alike else None, **claimed)

    return [
        Claim(
            "eQ and DDPG train actors equally well.",
            [Test("champions' held-out return, eQ minus DDPG", champions, -EQUAL, EQUAL)],
        ),
        Claim(
            "eQ critics teach the architecture that they evolved with faster than DDPG's, and others worse.",
            list(_teaching(found, eq, ddpg)),
        ),
        Claim(
            "DDPG's Q-maps resemble each other, and eQ's resemble nothing.",
            [
                similarity("q", "ddpg", "ddpg", above=ALIKE),
                similarity("q", "eq", "eq", above=-WEAK, below=WEAK),
                similarity("q", "ddpg", "eq", above=-WEAK, below=WEAK),
            ],
        ),
        Claim(
            "All the training signals are moderately alike.",
            [
                similarity("signal", *pair, above=WEAK, below=STRONG)
                for pair in published.CORRELATIONS["signal"]
            ],
        ),
    ]


def _teaching(found: Evidence, eq: str, ddpg: str) -> Iterator[Test]:
    """Fresh actors at the first assessment that is at least one eQ lifetime in."""
    own = as_typed(found.settings[eq]["actor"]) if eq else PAPER_ACTOR
    lifetime = found.settings[eq]["episodes"] if eq else EARLY
    for actor in [own, *([other for other in found.taught if other != own] or ["other"])]:
        assessed = found.taught[actor].episodes if actor in found.taught else []
        when = next((episodes for episodes in assessed if episodes >= lifetime), lifetime)
        ours = found.teaching_lead(eq, ddpg, actor, when)
        alike = found.taught_as_published and found.as_published(eq, ddpg)
        theirs = published.teaching_lead(actor, when) if alike else None
        quantity = f"{actor} actors{' (its own)' * (actor == own)} after {when} episodes, eQ minus DDPG"
        yield Test(quantity, ours, published=theirs, **{"above" if actor == own else "below": 0.0})
