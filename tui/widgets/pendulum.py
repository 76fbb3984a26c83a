"""The pendulum, drawn in dots."""

import numpy as np
from rich.segment import Segment
from rich.style import Style

from evoq.analysis.heatmap import Segments
from tui.terminal import CAPS
from tui.widgets.chart import braille
from tui.widgets.figure import FAINT, Figure

_ROD = Style(color="cyan", bold=True)
_TORQUE = Style(color="yellow")


class PendulumView(Figure):
    """θ is 0 upright, and grows anticlockwise. The bar below shows the action."""

    theta, action = 0.0, 0.0

    def show(self, theta: float, action: float) -> None:
        self.theta, self.action = theta, action
        self.redraw()

    def draw(self, width: int, height: int) -> list[Segments]:
        rows = height - 1
        reach = 0.41 * min(2 * width, 4 * rows)
        y, x = np.ogrid[2 * rows - 0.5 : -2 * rows : -1, 0.5 - width : width]
        along = (y * np.cos(self.theta) - x * np.sin(self.theta)) / reach
        aside = (x * np.cos(self.theta) + y * np.sin(self.theta)) / reach
        rod = np.hypot(along - along.clip(0, 1), aside) < max(0.025, 0.7 / reach)
        dots = braille(rod | (np.hypot(along - 1, aside) < 0.16) | (np.hypot(along, aside) < 0.06))
        glyphs = np.where(dots, ord("#") if CAPS.get().ascii_only else 0x2800 + dots, ord(" ")).astype("u4")
        return [*([Segment(text, _ROD)] for text in glyphs.view(f"U{width}")[:, 0]), self._bar(width)]

    def _bar(self, width: int) -> Segments:
        half = (width - 9) // 2
        left, right = (round(max(sign * self.action, 0) * half) for sign in (-1, 1))
        return [
            Segment(" -1 " + "─" * (half - left), FAINT),
            Segment("━" * left + "┼" + "━" * right, _TORQUE),
            Segment("─" * (half - right) + " +1", FAINT),
        ]
