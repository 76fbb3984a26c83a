"""An episode as text: its scene in Braille dots or coloured blocks, beside its traces."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps
from rich.color import Color
from rich.console import Group, RenderableType
from rich.style import Style
from rich.table import Table
from rich.text import Text

from evoq.charts import Curve, chart, span
from evoq.config.words import printable
from evoq.playback.episode import Episode, Frame, Trace
from evoq.playback.scenes import camera_for

COLOURS: dict[str, str | int] = {"observation": "cyan", "action": 203, "reward": "green"}
CHART_WIDTH, CHART_HEIGHTS = 24, (4, 7)
"""The narrowest chart, and the lowest and highest, with its title."""
_DOTS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])


class Screen:
    """Lays out any frame of an episode in `width` by `height` cells. Traces that do not fit are left out."""

    def __init__(
        self, episode: Episode, traces: Sequence[Trace], width: int, height: int, ascii_only: bool = False
    ) -> None:
        self.episode, self.ascii_only = episode, ascii_only
        self._camera = camera_for([frame.picture for frame in episode.frames])
        self._place_scene(len(traces), width, height - 1)
        room = (width - self._scene[0], height - 1) if self._beside else (width, height - 1 - self._scene[1])
        self._columns, rows = _grid(len(traces), *room)
        self.traces = list(traces[len(traces) - min(len(traces), self._columns * rows) :])
        self._chart = room[0] // self._columns - 1, min(room[1] // max(rows, 1), CHART_HEIGHTS[1])

    def _place_scene(self, traces: int, width: int, height: int) -> None:
        """A wide scene goes above the traces, and any other beside them if there is room."""
        picture, self._scene, self._beside = self.episode.frames[0].picture, (0, 0), False
        if self._camera or picture:
            across, up = self._camera.extent if self._camera else picture.size  # type: ignore[union-attr]
            self._beside = across < 2.5 * up and width >= 3 * CHART_WIDTH
            most = (width // 3, height) if self._beside else (width, max(1, min(height * 2 // 5, 16)))
            zoom = min(most[0] / across, 2 * most[1] / up)
            self._scene = max(1, round(zoom * across)), max(1, round(zoom * up / 2))

    def draw(self, frame: Frame, title: str = "") -> RenderableType:
        """The traces go as far as the frame."""
        grid = Table.grid(padding=(0, 1, 0, 0))
        charts = [self._draw_trace(trace, frame.step) for trace in self.traces]
        for first in range(0, len(charts), self._columns):
            grid.add_row(*charts[first : first + self._columns])
        heading = Text(printable(title), "bold", no_wrap=True, overflow="crop")
        if not self._beside:
            return Group(heading, *([self.scene(frame)] if self._scene[0] else []), grid)
        both = Table.grid(padding=(0, 1, 0, 0))
        both.add_column(width=self._scene[0], vertical="middle")
        both.add_row(self.scene(frame), grid)
        return Group(heading, both)

    def scene(self, frame: Frame) -> Text:
        width, height = self._scene
        if isinstance(frame.picture, Image.Image):
            return _blocks(ImageOps.contain(frame.picture, (width, 2 * height), Image.Resampling.BOX))
        if not (self._camera and frame.picture):
            return Text("\n" * (height - 1))
        return _braille(self._camera.draw(frame.picture, (2 * width, 4 * height)), self.ascii_only)

    def _draw_trace(self, trace: Trace, step: int) -> Text:
        values = trace.values[: step + 1]
        curve = Curve(np.arange(len(values)), values, COLOURS[trace.kind])
        ranges = (0, self.episode.steps), span(trace.values)
        return chart(
            [curve], *self._chart, self.episode.label(trace, step), *ranges, self.ascii_only, compact=True
        )


def _grid(count: int, width: int, height: int) -> tuple[int, int]:
    """The columns and rows of a grid that holds so many charts, or else as many as fit."""
    widest, rows = max(1, width // CHART_WIDTH), height // CHART_HEIGHTS[0]
    columns = min(widest, max(min(count, width // 38), math.ceil(count / max(rows, 1)), 1))
    return columns, min(rows, math.ceil(count / columns))


def _braille(picture: Image.Image, ascii_only: bool) -> Text:
    """A cell has 2 by 4 pixels, and takes the colour of the most saturated."""
    pixels = np.asarray(picture).reshape(picture.height // 4, 4, picture.width // 2, 2, 4).swapaxes(1, 2)
    dots, pixels = ((pixels[..., 3] > 0) * _DOTS).sum(axis=(2, 3)), pixels.reshape(*pixels.shape[:2], 8, 4)
    vivid = (np.ptp(pixels[..., :3], axis=-1).astype(int) + pixels[..., 3]).argmax(axis=-1)
    text = Text(no_wrap=True, overflow="crop")
    for (row, column), code in np.ndenumerate(dots):
        text.append("\n" if row and not column else "")
        if not code:
            text.append(" ")
            continue
        colour = Color.from_rgb(*pixels[row, column, vivid[row, column], :3].tolist())
        plain = "#" if int(code).bit_count() > 3 else "."
        text.append(plain if ascii_only else chr(0x2800 + code), Style(color=colour))
    return text


def _blocks(picture: Image.Image) -> Text:
    """A cell has two pixels, one above the other."""
    pixels, lines = np.asarray(picture).tolist(), []
    for upper, lower in zip(pixels[::2], pixels[1::2], strict=False):
        pairs = zip(upper, lower, strict=True)
        styles = (Style(color=Color.from_rgb(*top), bgcolor=Color.from_rgb(*bottom)) for top, bottom in pairs)
        lines.append(Text.assemble(*(("▀", style) for style in styles)))
    return Text("\n", no_wrap=True, overflow="crop").join(lines)
