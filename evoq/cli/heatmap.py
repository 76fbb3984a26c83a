"""Prints one map, with its axes and its scale."""

import numpy as np
from rich.console import Console
from rich.segment import Segment, SegmentLines

from evoq.analysis.critics import Critic
from evoq.analysis.heatmap import Segments, TerminalCaps
from evoq.analysis.maps import Cut, describe_held, picture
from evoq.analysis.palette import Scale
from evoq.arrays import Doubles
from evoq.config.words import printable

MARGIN = 11
WIDEST, TALLEST = 120, 21


def print_map(critic: Critic, kind: str, omega: float | None, cut: Cut) -> None:
    console = Console()
    caps = TerminalCaps.of(console.color_system, console.no_color, console.options.ascii_only)
    columns = max(12, min(WIDEST, console.width - MARGIN - 1))
    lines = max(5, min(TALLEST, console.height - 7) - 1 | 1)  # It is odd, so that one line is the middle.
    shown = picture(critic, kind, omega, columns, lines * caps.rows_per_line, cut)
    scale, inks = Scale.fitting(shown.values, shown.kind.signed), caps.palette(shown.kind.signed)
    (left, across, right), (bottom, up, top) = (
        (f"{axis.low:.3g}", f"{name} {(axis.low + axis.high) / 2:.3g}", f"{axis.high:.3g}")
        for axis in (shown.x, shown.y)
        for name in [axis.word if caps.ascii_only else axis.symbol]
    )
    where = f" at {describe_held(shown.held, caps.ascii_only)}" if shown.held else ""
    ticks = {0: top, lines // 2: up, lines - 1: bottom}
    body = caps.heatmap(scale.levels(shown.values, len(inks))[::-1], inks)
    swatches = [caps.swatch(ink) for ink in inks for _ in range(max(1, 24 // len(inks)))]
    text = [
        [Segment(f"{printable(critic.name)}: {shown.kind.title}{where}")],
        *([Segment(f"{ticks.get(n, ''):>{MARGIN - 1}}|"), *line] for n, line in enumerate(body)),
        [Segment(" " * MARGIN + left + across.center(columns)[len(left) : -len(right)] + right)],
        [Segment(" " * MARGIN), *_legend(shown.values, scale, swatches)],
    ]
    console.print(SegmentLines(text, new_lines=True), crop=False)


def _legend(values: Doubles, scale: Scale, swatches: Segments) -> Segments:
    low, high = values.min(), values.max()
    if np.isclose(low, high, rtol=1e-11, atol=0):
        return [Segment(f"constant at {low:z.4g}")]
    beyond = f"  (values {low:.4g} to {high:.4g})" if scale.signed else ""
    return [Segment(f"{scale.low:.4g} ["), *swatches, Segment(f"] {scale.high:.4g}{beyond}")]
