"""Every random draw of a run comes from a stream keyed by seed, purpose and position."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """The numbers are part of what a seed means: add to them, never renumber."""

    ACTORS = 0
    CRITICS = 1
    TRAINING_STATES = 2
    FITNESS_STATES = 3
    NOISE = 4
    REPLAY_INDICES = 5
    MUTATION = 6
    WARMUP = 7
    SMOOTHING = 8
    TWINS = 9
    ACTOR_SPECS = 10
    DRAWS = 11
    HELD_OUT_ACTORS = 12
    NETWORKS = 100
    SCHEDULE = 101
    BREEDING = 102
    GRAPH_FITNESS_STATES = 103
    BALDWIN_STATES = 104


def generator(seed: int, purpose: int, *position: int) -> np.random.Generator:
    """The stream for one purpose at one position, such as a generation and a block of steps."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, *position)))
