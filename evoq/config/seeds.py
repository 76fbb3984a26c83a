"""Every random draw of a run comes from a stream keyed by seed, purpose and position."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """The numbers are part of what a seed means: add to them, never renumber."""

    ACTORS = 0
    CRITICS = 1
    TRAINING_STARTS = 2
    FITNESS_STARTS = 3
    NOISE = 4
    PICKS = 5
    MUTATION = 6
    WARMUP = 7
    SMOOTHING = 8
    TWINS = 9
    PUPILS = 10


def generator(seed: int, purpose: int, *position: int) -> np.random.Generator:
    """The stream for one purpose at one position, such as a generation and a block of steps."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, *position)))
