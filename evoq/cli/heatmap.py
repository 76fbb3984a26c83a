"""One map, printed with its axes and its scale."""

import numpy as np
from rich.console import Console
from rich.text import Text

from evoq.analysis.critics import Critic
from evoq.analysis.maps import Cut, Picture, describe_held, picture
from evoq.analysis.palette import Scale, depth_of, is_coloured, palette
from evoq.analysis.space import Axis
from evoq.config.words import printable

MARGIN = 11
WIDEST, TALLEST = 120, 21


def print_map(critic: Critic, kind: str, omega: float | None, cut: Cut) -> None:
    """In half blocks where there is colour and Unicode, and else a character for each point."""
    console = Console(highlight=False)
    plain = console.options.ascii_only
    depth = depth_of(console.color_system, console.no_color, plain)
    columns = max(12, min(WIDEST, console.width - MARGIN - 1))
    lines = max(5, min(TALLEST, console.height - 7) - 1 | 1)  # odd, so that one line is the middle
    coloured = is_coloured(depth)
    halves = 2 if coloured and not plain else 1
    shown = picture(critic, kind, omega, columns, lines * halves, cut)
    scale, inks = Scale.fitting(shown.values, shown.kind.signed), palette(depth, shown.kind.signed)
    levels = scale.levels(shown.values, len(inks))[::-1].reshape(lines, halves, columns)

    def cell(upper: int, lower: int) -> tuple[str, str]:
        if not coloured:
            return inks[upper], ""
        return (" ", f"on {inks[lower]}") if upper == lower else ("▀", f"{inks[upper]} on {inks[lower]}")

    def name(axis: Axis) -> str:
        return axis.word if plain else axis.symbol

    where = f" at {describe_held(shown.held, plain)}" if shown.held else ""
    y = shown.y
    ticks = {
        0: f"{y.high:.3g}",
        lines // 2: f"{name(y)} {(y.low + y.high) / 2:.2g}",
        lines - 1: f"{y.low:.3g}",
    }
    text = [Text(f"{printable(critic.name)}: {shown.kind.title}{where}")]
    for n, line in enumerate(levels.tolist()):
        label = ticks.get(n, "").rjust(MARGIN - 1)
        text.append(Text.assemble(f"{label}|", *map(cell, line[0], line[-1])))
    text.append(Text(" " * MARGIN + _ruler(shown.x, name(shown.x), columns)))
    swatches = [cell(level, level) for level in range(len(inks)) for _ in range(max(1, 24 // len(inks)))]
    text.append(_legend(shown, scale, swatches))
    console.print(Text("\n").join(text), soft_wrap=True)


def _ruler(x: Axis, name: str, columns: int) -> str:
    low, high = f"{x.low:.3g}", f"{x.high:.3g}"
    middle = f"{name} {(x.low + x.high) / 2:.3g}".center(columns)
    return low + middle[len(low) : -len(high)] + high


def _legend(shown: Picture, scale: Scale, swatches: list[tuple[str, str]]) -> Text:
    low, high = shown.values.min(), shown.values.max()
    if np.isclose(low, high, rtol=1e-11, atol=0):
        return Text(f"{'':{MARGIN}}constant at {low:z.4g}")
    beyond = f"  (values {low:.4g} to {high:.4g})" if scale.signed else ""
    return Text.assemble(f"{'':{MARGIN}}{scale.low:.4g} [", *swatches, f"] {scale.high:.4g}{beyond}")
