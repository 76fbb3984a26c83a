"""Ranks groups by held-out return, and compares the winner with its rivals on fresh seeds."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evoq.analysis.statistics import difference_interval, estimate
from evoq.config.words import as_typed, score
from evoq.store.ranking import Entry, Finalist, Lead, Outcome, Ranked, Role


def entry(
    group: str, task: str, settings: dict[str, Any], scores: Sequence[float | None], error: str | None = None
) -> Entry:
    """A score that is not finite counts as missing."""
    finite = [value if value is not None and math.isfinite(value) else None for value in scores]
    found = estimate(np.array(finite, float))
    error = (error or "its held-out return is not finite") if None in finite else None
    return Entry(group, task, settings, finite, found.mean, found.low, found.high, error)


def rank(entries: Sequence[Entry]) -> list[Ranked]:
    """Task by task, best first. A group that lacks a score comes after all that lack fewer."""
    return [
        Ranked(**vars(each), rank=place)
        for task in dict.fromkeys(each.task for each in entries)
        for place, each in enumerate(sorted((e for e in entries if e.task == task), key=_merit), 1)
    ]


def _merit(each: Entry) -> tuple[int, float]:
    return each.missing, -(each.mean or 0.0)


def leaders(ranking: Iterable[Ranked]) -> dict[str, Role]:
    """The role of each task's first two groups, if they have all their scores."""
    return {
        each.group: "winner" if each.rank == 1 else "runner-up"
        for each in ranking
        if each.rank <= 2 and not each.missing
    }


def compare(winner: Entry, rival: Entry) -> Lead:
    """The scores that are left after a failure would flatter their group, so they give no interval."""
    if winner.mean is None or rival.mean is None or winner.missing or rival.missing:
        return Lead(None, None, None, "undecided")
    low, high = difference_interval(np.array(winner.scores), np.array(rival.scores))
    lead = Lead(winner.mean - rival.mean, low, high, "too close to call")
    if low is not None and high is not None and not low <= 0 <= high:
        lead.verdict = "better" if low > 0 else "worse"
    return lead


def outcome_of(
    ranking: list[Ranked], fresh: Sequence[tuple[Role, Entry]] = (), seeds: Sequence[int] = ()
) -> Outcome:
    """The ranking alone decides the winner. `fresh` has the finalists' results on `seeds`."""
    winners = {each.task: each for role, each in fresh if role == "winner"}
    finalists = [
        Finalist(
            **vars(each), role=role, lead=None if role == "winner" else compare(winners[each.task], each)
        )
        for role, each in fresh
    ]
    firsts = [each for each in ranking if each.rank == 1]
    verdicts = [each.lead.verdict for each in finalists if each.lead and each.role == "runner-up"]
    return Outcome(
        best=firsts[0].settings if len(firsts) == 1 and not firsts[0].missing else None,
        ranking=ranking,
        fresh_seeds=list(seeds) if fresh else [],
        confirmation=finalists,
        too_close="too close to call" in verdicts if set(verdicts) - {"undecided"} else None,
        conclusion=[line for first in firsts for line in _conclusion(first, finalists)],
    )


def _conclusion(first: Ranked, finalists: Sequence[Finalist]) -> Iterable[str]:
    if first.missing:
        yield f"Nothing on {first.task} has a score on every seed, so there is no winner."
        return
    values = " ".join(f"{name}={as_typed(value)}" for name, value in first.settings.items())
    named = first.group if "=" in first.group or not values else f"{first.group} ({values})"
    opening = f"The winner on {first.task} is {named}, with {score(first.mean)}"
    winner = next((each for each in finalists if each.group == first.group), None)
    if winner is None:
        yield f"{opening}. It has not been scored on fresh seeds, so that value may flatter it."
        return
    count = len(winner.scores)
    if winner.missing:
        yield f"{opening}, but it has no score on {winner.missing} of {count} fresh seeds ({winner.error})."
        return
    yield f"{opening}. On {count} fresh seeds it scores {_with_interval(winner.mean, winner)}."
    for rival in finalists:
        who = "the untuned settings" if rival.role == "untuned" else f"the runner-up, {rival.group}"
        if rival.task != first.task or rival.lead is None:
            continue
        if rival.missing:
            lack = f"{rival.missing} of those {count} runs have no score ({rival.error})"
            yield f"Against {who}, it is undecided: {lack}."
        else:
            lead = _with_interval(rival.lead.value, rival.lead)
            yield f"Against {who}, it is {rival.lead.verdict}: its lead is {lead}."


def _with_interval(value: float | None, ends: Entry | Lead) -> str:
    return f"{score(value)} (95% interval {score(ends.low)} to {score(ends.high)})"
