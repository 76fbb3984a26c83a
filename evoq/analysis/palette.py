"""Colour scales that keep order and sign readable on any terminal.

A palette is a tuple of inks from low to high: colours as Rich spells them, or characters where there is no
colour. `Scale.levels` turns values into positions in a palette.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from evoq.arrays import Array, Integers

Depth = Literal["truecolor", "256", "standard", "shades", "ascii"]
"""The first three are Rich's names for colour systems. The last two have characters for inks."""

# Viridis (van der Walt and Smith, CC0), and blue and red from ColorBrewer's RdBu (Cynthia Brewer).
_VIRIDIS = ("440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725")
_BLUES = ("053061", "2166ac", "4393c3", "92c5de", "d1e5f0")
_REDS = ("fddbc7", "f4a582", "d6604d", "b2182b", "67001f")

# Rounding those to 256 or 16 colours makes bands of uneven order, so these are picked to rise in lightness.
_NUMBERED = {
    ("256", False): (17, 18, 19, 25, 31, 37, 43, 78, 114, 149, 185, 227),
    ("256", True): (18, 20, 26, 33, 75, 117, 153, 231, 224, 217, 210, 203, 160, 124, 88),
    ("standard", False): (0, 4, 6, 14, 15),
    ("standard", True): (4, 12, 7, 9, 1),
}
_CHARACTERS = {
    ("shades", False): " ░▒▓█",
    ("shades", True): "≡=- +▒█",
    ("ascii", False): " .:-=+*#%@",
    ("ascii", True): "=~- +*#",
}


@cache
def palette(depth: Depth, signed: bool) -> tuple[str, ...]:
    """Dark to light; or if `signed`, blue for negative and red for positive, around an ink for zero."""
    if depth == "truecolor":
        return (*_blend(_BLUES, 16), "#f7f7f7", *_blend(_REDS, 16)) if signed else _blend(_VIRIDIS, 32)
    if (depth, signed) in _NUMBERED:
        return tuple(f"color({number})" for number in _NUMBERED[depth, signed])
    return tuple(_CHARACTERS[depth, signed])


def _blend(anchors: tuple[str, ...], count: int) -> tuple[str, ...]:
    channels = np.array([list(bytes.fromhex(anchor)) for anchor in anchors]).T
    places = np.linspace(0, len(anchors) - 1, count)
    blended = np.array([np.interp(places, np.arange(len(anchors)), channel) for channel in channels]).T
    return tuple("#" + bytes(colour).hex() for colour in blended.round().astype(int).tolist())


@dataclass(frozen=True)
class Scale:
    """The values at a palette's two ends. A signed scale is symmetric about zero."""

    low: float
    high: float
    signed: bool

    @classmethod
    def fitting(cls, values: Array, signed: bool) -> "Scale":
        """A signed scale lets the largest 2% saturate, since training signals have long tails."""
        finite = values[np.isfinite(values)]
        if not finite.any():
            return cls(0.0, 0.0, signed)
        if not signed:
            return cls(float(finite.min()), float(finite.max()), signed)
        reach = float(np.quantile(np.abs(finite[finite != 0]), 0.98))
        return cls(-reach, reach, signed)

    def levels(self, values: Array, count: int) -> Integers:
        """Positions in a palette of `count` inks. If signed, only zero takes the middle: no sign is lost."""
        values = np.nan_to_num(np.clip(values, self.low, self.high), nan=0.0 if self.signed else self.low)
        if self.high == self.low:
            return np.full(np.shape(values), count // 2)
        if self.signed:
            steps = np.maximum(np.ceil(np.abs(values) / self.high * (count // 2)), 1)
            return (count // 2 + np.sign(values) * steps).astype(np.int64)
        return np.minimum((values - self.low) / (self.high - self.low) * count, count - 1).astype(np.int64)
