"""A lifetime's randomness, drawn outside the kernels so that every back end gets the same."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from evoq.arrays import Array, Doubles, Integers
from evoq.config.seeds import Purpose, generator
from evoq.learning.learner import Draws
from evoq.learning.spec import LearnerSpec
from evoq.tasks.base import Environment

BLOCK = 500
"""Steps drawn at a time. It is part of what a seed means."""


@dataclass(frozen=True)
class Noise:
    """Exploration noise: x ← keep·x + scale·N(0, 1), from 0, and never reset."""

    keep: float
    scale: float

    @classmethod
    def ornstein_uhlenbeck(cls, theta: float, sigma: float, dt: float) -> "Noise":
        return cls(keep=1 - theta * dt, scale=sigma * dt**0.5)


class RandomStream:
    """The draws for members that share their randomness. Any stretch can be asked for, in any order."""

    def __init__(
        self, spec: LearnerSpec, noise: Noise, seed: int, generation: int = 0, number: int = 0
    ) -> None:
        self._spec, self._noise = spec, noise
        self._seed, self._generation, self._number = seed, generation, number
        self._noise_before = [np.zeros(spec.actions)]
        self._blocks: dict[int, tuple[Array, ...]] = {}

    def initial_states(self, task: Environment, episodes: range) -> Doubles:
        """One for each episode. They are the same in every generation."""
        rngs = (generator(self._seed, Purpose.TRAINING_STATES, self._number, episode) for episode in episodes)
        return task.initial_states(np.array([rng.random(task.uniforms) for rng in rngs]))

    def steps(self, first: int, count: int) -> list[Array]:
        """Noise, replay indices and smoothing for `count` steps from step `first`."""
        blocks = [self._block(n) for n in range(first // BLOCK, (first + count - 1) // BLOCK + 1)]
        return [np.concatenate(parts)[first % BLOCK :][:count] for parts in zip(*blocks, strict=True)]

    def keep_only(self, steps: list[int]) -> None:
        """Free the blocks that hold none of these steps."""
        wanted = {step // BLOCK for step in steps}
        self._blocks = {n: block for n, block in self._blocks.items() if n in wanted}

    def _rng(self, purpose: Purpose, block: int) -> np.random.Generator:
        return generator(self._seed, purpose, self._number, self._generation, block)

    def _block(self, block: int) -> tuple[Array, ...]:
        if block not in self._blocks:
            spec, steps = self._spec, np.arange(block * BLOCK, (block + 1) * BLOCK)[:, None]
            noise = self._path(block)
            if steps[0] < spec.warmup:
                uniform = self._rng(Purpose.WARMUP, block).uniform(-1, 1, noise.shape)
                noise = np.where(steps < spec.warmup, uniform, noise)
            stored = np.minimum(steps + 1, spec.capacity)
            replay_indices = self._rng(Purpose.REPLAY_INDICES, block).random((BLOCK, spec.batch)) * stored
            self._blocks[block] = (
                noise.astype(np.float32),
                replay_indices.astype(np.int32),
                self._smoothing(block),
            )
        return self._blocks[block]

    def _smoothing(self, block: int) -> Array:
        shape, rule = (BLOCK, self._spec.batch, self._spec.smoothed), self._spec.td
        if rule is None or not rule.smoothing:
            return np.empty(shape, np.float32)
        normal = self._rng(Purpose.SMOOTHING, block).standard_normal(shape, np.float32)
        return np.clip(rule.smoothing * normal, -rule.smoothing_limit, rule.smoothing_limit)

    def _path(self, block: int) -> Doubles:
        """A block of noise. After a resume, the blocks before it are walked through once."""
        keep = self._noise.keep
        for n in range(min(block, len(self._noise_before) - 1), block + 1):
            kicks = self._noise.scale * self._rng(Purpose.NOISE, n).normal(size=(self._spec.actions, BLOCK))
            walks = [
                list(accumulate(row, lambda x, kick: keep * x + kick, initial=before))[1:]
                for row, before in zip(kicks.tolist(), self._noise_before[n].tolist(), strict=True)
            ]
            path = np.array(walks).T
            self._noise_before[n + 1 : n + 2] = [path[-1].copy()]
        return path


def draws_for(streams: list[RandomStream], follows: Integers, steps: Integers, count: int) -> Draws:
    """The next `count` steps for members that follow streams[follows[p]] and have taken steps[p]."""
    places: dict[tuple[int, int], int] = {}
    members = zip(follows.tolist(), steps.tolist(), strict=True)
    tracks = [places.setdefault(place, len(places)) for place in members]
    for number, stream in enumerate(streams):
        stream.keep_only([first for n, first in places if n == number])
    parts = zip(*(streams[number].steps(first, count) for number, first in places), strict=True)
    noise, replay_indices, smoothing = (np.ascontiguousarray(part) for part in parts)
    return Draws(np.array(tracks, np.int64), noise, replay_indices, smoothing)
