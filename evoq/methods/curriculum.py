"""The actor that a generalist's critics teach in each generation, and the length of its lifetime."""

import math
from typing import NamedTuple

from evoq.config.actor_critic import EqSettings
from evoq.config.seeds import Purpose, generator


class ActorSpec(NamedTuple):
    """`architecture` counts `actor`, then `other_actors`. `seed` decides initial weights and states."""

    architecture: int
    seed: int
    rate: float
    episodes: int


def architectures(settings: EqSettings) -> list[tuple[int, ...]]:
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


def actor_of(settings: EqSettings, generation: int) -> ActorSpec:
    rng = generator(settings.seed, Purpose.ACTOR_SPECS, generation)
    rate, seed = settings.actor_rate / settings.rate_spread ** rng.random(), int(rng.integers(2**63))
    return ActorSpec(
        architecture=generation % len(architectures(settings)),
        seed=seed if settings.fresh_actors else settings.seed,
        rate=rate,
        episodes=lifetime(settings, generation),
    )


def final_actor(settings: EqSettings) -> ActorSpec:
    """The architecture `actor`, for a whole lifetime at the middle rate."""
    return ActorSpec(0, settings.seed, settings.actor_rate / settings.rate_spread**0.5, settings.episodes)
