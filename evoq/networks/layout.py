"""Feed-forward networks as flat vectors: W1, b1, W2, b2, ..., each W row-major, y = xW + b."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evoq.arrays import Floats

LAST_LAYER_BOUND = 0.003


class Layer(NamedTuple):
    """A row-major matrix [inputs + 1, outputs] at `offset`, whose last row is the bias."""

    inputs: int
    outputs: int
    offset: int

    @property
    def end(self) -> int:
        return self.offset + (self.inputs + 1) * self.outputs


@dataclass(frozen=True)
class Layout:
    """A network's widths. `joined` inputs, a critic's action, follow the first hidden layer's units."""

    widths: tuple[int, ...]
    joined: int = 0

    @classmethod
    def actor(cls, observations: int, hidden: Sequence[int], actions: int) -> "Layout":
        return cls((observations, *hidden, actions))

    @classmethod
    def critic(cls, observations: int, hidden: Sequence[int], actions: int) -> "Layout":
        return cls((observations, *hidden, 1), joined=actions)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        layers: list[Layer] = []
        for n, outputs in enumerate(self.widths[1:]):
            inputs = self.widths[n] + (self.joined if n == 1 else 0)
            layers.append(Layer(inputs, outputs, layers[-1].end if layers else 0))
        return tuple(layers)

    @property
    def size(self) -> int:
        return self.layers[-1].end if self.layers else 0

    def split(self, flat: Any) -> list[tuple[Any, Any]]:
        """Views (W [..., inputs, outputs], b [..., 1, outputs]) of an array or tensor [..., size]."""
        matrices = [
            flat[..., layer.offset : layer.end].reshape(*flat.shape[:-1], layer.inputs + 1, layer.outputs)
            for layer in self.layers
        ]
        return [(matrix[..., :-1, :], matrix[..., -1:, :]) for matrix in matrices]

    def folded(self, flat: Floats, shift: Sequence[float], scale: Sequence[float]) -> Floats:
        """Networks [..., size] that take x, and compute what these do for (x - shift) / scale."""
        if not len(scale):
            return flat
        result = flat.astype(np.float64)
        weights, bias = self.split(result)[0]
        weights /= np.array(scale)[:, None]
        bias -= np.array(shift)[None] @ weights
        return result.astype(np.float32)

    def unfolded(self, flat: Floats, shift: Sequence[float], scale: Sequence[float]) -> Floats:
        """The inverse of `folded`."""
        return self.folded(flat, [-a / b for a, b in zip(shift, scale, strict=True)], [1 / b for b in scale])

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Initial networks [count, size]: uniform ±1/√fan-in, and ±0.003 last (Lillicrap et al. 2016)."""
        bounds = [layer.inputs**-0.5 for layer in self.layers[:-1]] + [LAST_LAYER_BOUND]
        sizes = [layer.end - layer.offset for layer in self.layers]
        unit = rng.random((count, self.size), dtype=np.float32)
        return (2 * unit - 1) * np.repeat(bounds, sizes).astype(np.float32)
