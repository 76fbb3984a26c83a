"""Whom eQ's critics teach in each generation, and for how long. In the paper it never changes."""

import math
from typing import NamedTuple

from evoq.config.actor_critic import EqSettings
from evoq.config.seeds import Purpose, generator


class Pupil(NamedTuple):
    """`kind` counts `actor`, then `other_actors`. `seed` decides initial weights and all starts."""

    kind: int
    seed: int
    rate: float
    episodes: int


def kinds(settings: EqSettings) -> list[tuple[int, ...]]:
    return [settings.actor, *settings.other_actors]


def lifetime(settings: EqSettings, generation: int) -> int:
    """Episodes, which grow by the same factor in each generation of the curriculum."""
    return round(settings.episodes * math.exp(-_growth(settings) * max(0, settings.curriculum - generation)))


def episodes_before(settings: EqSettings, generation: float) -> float:
    """The sum of the lifetimes so far, but for rounding."""
    growth, growing = _growth(settings), min(generation, settings.curriculum)
    early = (
        settings.first_episodes * math.expm1(growth * growing) / growth
        if growth
        else settings.episodes * growing
    )
    return early + settings.episodes * (generation - growing)


def _growth(settings: EqSettings) -> float:
    ratio = max(1.0, settings.episodes / settings.first_episodes)
    return math.log(ratio) / settings.curriculum if settings.curriculum else 0.0


def pupil_of(settings: EqSettings, generation: int) -> Pupil:
    rng = generator(settings.seed, Purpose.PUPILS, generation)
    rate, seed = settings.actor_rate / settings.rate_spread ** rng.random(), int(rng.integers(2**63))
    return Pupil(
        kind=generation % len(kinds(settings)),
        seed=seed if settings.fresh_actors else settings.seed,
        rate=rate,
        episodes=lifetime(settings, generation),
    )


def finalist(settings: EqSettings) -> Pupil:
    """The kind `actor`, for a whole lifetime at the middle rate."""
    return Pupil(0, settings.seed, settings.actor_rate / settings.rate_spread**0.5, settings.episodes)
