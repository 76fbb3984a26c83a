"""Curves as text for a terminal, drawn by plotext."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotext
from rich.text import Text

from evoq.arrays import Array, Doubles
from evoq.config.words import printable

_FIGURE = threading.Lock()
"""plotext has one figure for the whole process."""


class Curve(NamedTuple):
    """`x` rises. The colour is a terminal's: a name such as "cyan", or a number below 256."""

    x: Array
    y: Array
    colour: str | int = "cyan"
    label: str = ""


def chart(
    curves: Sequence[Curve],
    width: int,
    height: int,
    title: str = "",
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    ascii_only: bool = False,
    compact: bool = False,
) -> Text:
    """`height` lines of `width` cells. Ranges fit the curves by default. If `compact`, there is no x axis."""
    points = [thinned(curve.x, curve.y, 2 * width) for curve in curves]
    ranges = (x_range or span(*(x for x, _ in points))), (y_range or span(*(y for _, y in points)))
    with _FIGURE:
        figure = plotext.figure
        plotext.terminal.limit(False, False)
        figure.clear()
        figure.theme("colorless")
        figure.plot_size(width, height - bool(title))
        figure.axes(not (ascii_only or compact))
        figure.axes(not ascii_only, axis="y", side="left")
        for curve, (x, y) in zip(curves, points, strict=True):
            marker = plotext.marker("*" if ascii_only else "braille", plotext.pixel(foreground=curve.colour))
            if len(x):
                signal = figure.signal(x.tolist(), y.tolist(), marker=marker).lines()
                figure.draw(signal.label(printable(curve.label)) if curve.label else signal)
        for axis, (low, high), padding in zip("xy", ranges, (0, 6), strict=True):
            ends = [] if compact and axis == "x" else [low, high]
            figure.ruler(axis).lim(low, high).alignment(lim="edge")
            figure.ruler(axis).ticks(ends, [_tick(end, high - low).rjust(padding) for end in ends])
        drawn = Text.from_ansi(figure.build().string().rstrip("\n"), no_wrap=True, overflow="crop")
    heading = Text(printable(title), "bold")
    heading.truncate(width, overflow="crop")
    return Text("\n", no_wrap=True, overflow="crop").join([heading, drawn]) if title else drawn


def span(*values: Array) -> tuple[float, float]:
    """From the least finite value to the greatest, widened if those are the same."""
    finite = np.concatenate([[], *(each[np.isfinite(each)] for each in values)])
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    return (low, high) if low < high else (low - max(1.0, abs(low)), high + max(1.0, abs(high)))


def thinned(x: Array, y: Array, columns: int) -> tuple[Doubles, Doubles]:
    """The finite points: both ends, and each column's least and greatest, so that no spike is lost."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = np.asarray(x, np.float64)[finite], np.asarray(y, np.float64)[finite]
    if len(x) <= 2 * columns:
        return x, y
    size = -(-len(y) // columns)
    parts = np.pad(y, (0, -len(y) % size), mode="edge").reshape(-1, size)
    firsts = size * np.arange(len(parts))
    kept = np.unique([0, len(y) - 1, *(firsts + parts.argmin(axis=1)), *(firsts + parts.argmax(axis=1))])
    return x[kept], y[kept]


def _tick(value: float, length: float) -> str:
    """To about a hundredth of the axis's length, unless it is a whole number."""
    rounded = value if value % 1 == 0 else round(value, 1 - math.floor(math.log10(length / 2)))
    return f"{rounded + 0.0:.7g}"
