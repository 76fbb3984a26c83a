"""Prints one map, with its axes and its scale."""

import numpy as np
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, SegmentLines

from evoq.analysis.critics import Critic
from evoq.analysis.dimensions import MAY_NOT_EXIST
from evoq.analysis.heatmap import Segments, TerminalCaps, shorten
from evoq.analysis.maps import Cut, describe_held, picture
from evoq.analysis.palette import Scale
from evoq.analysis.space import Axis
from evoq.arrays import Doubles
from evoq.config.words import printable

MARGIN = 11
LONGEST_NAME = 20
WIDEST, TALLEST = 120, 21


def print_map(critic: Critic, kind: str, omega: float | None, cut: Cut) -> None:
    console = Console()
    caps = TerminalCaps.of(console.color_system, console.no_color, console.options.ascii_only)
    plane = picture(critic, kind, omega, 2, 2, cut)
    (left, across, right), (bottom, up, top) = (_ticks(axis, caps) for axis in (plane.x, plane.y))
    margin = max(MARGIN, cell_len(up) + 1)
    columns = max(12, min(WIDEST, console.width - margin - 1))
    lines = max(5, min(TALLEST, console.height - 7) - 1 | 1)  # It is odd, so that one line is the middle.
    shown = picture(critic, kind, omega, columns, lines * caps.rows_per_line, cut)
    scale, inks = Scale.fitting(shown.values, shown.kind.signed), caps.palette(shown.kind.signed)
    where = f" at {describe_held(shown.held, caps.ascii_only)}" if shown.held else ""
    ticks = [{0: top, lines // 2: up, lines - 1: bottom}.get(n, "") for n in range(lines)]
    labels = [Segment(" " * (margin - 1 - cell_len(tick)) + f"{tick}|") for tick in ticks]
    middle = across.center(columns + len(across) - cell_len(across))[len(left) : -len(right)]
    body = caps.heatmap(scale.levels(shown.values, len(inks))[::-1], inks)
    swatches = [caps.swatch(ink) for ink in inks for _ in range(max(1, 24 // len(inks)))]
    text = [
        [Segment(f"{printable(critic.name)}: {shown.kind.title}{where}")],
        *([label, *line] for label, line in zip(labels, body, strict=True)),
        [Segment(" " * margin + left + middle + right)],
        [Segment(" " * margin), *_legend(shown.values, scale, swatches)],
    ]
    if not shown.exist:
        text.append([Segment(MAY_NOT_EXIST)])
    console.print(SegmentLines(text, new_lines=True), crop=False)


def _ticks(axis: Axis, caps: TerminalCaps) -> tuple[str, str, str]:
    """The labels of an axis's low end, middle and high end."""
    name = shorten(axis.word if caps.ascii_only else axis.symbol, LONGEST_NAME)
    return f"{axis.low:.3g}", f"{name} {(axis.low + axis.high) / 2:.3g}", f"{axis.high:.3g}"


def _legend(values: Doubles, scale: Scale, swatches: Segments) -> Segments:
    low, high = values.min(), values.max()
    if np.isclose(low, high, rtol=1e-11, atol=0):
        return [Segment(f"constant at {low:z.4g}")]
    beyond = f"  (values {low:.4g} to {high:.4g})" if scale.signed else ""
    return [Segment(f"{scale.low:.4g} ["), *swatches, Segment(f"] {scale.high:.4g}{beyond}")]
