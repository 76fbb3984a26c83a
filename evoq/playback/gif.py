"""An episode as an animated GIF: its scene, and its traces with a line at the current step."""

import io
import math
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont, ImageOps

from evoq.charts import thinned
from evoq.config.words import printable
from evoq.playback.episode import Episode, Frame, Trace
from evoq.playback.scenes import LARGEST_PICTURE, Camera, camera_for

COLOURS = {"observation": "steelblue", "action": "crimson", "reward": "seagreen"}
CHART, HEADING, DPI = (250, 100), 34, 100
MOST_FPS = 25
"""Viewers slow down a GIF whose frames are much shorter."""
LAST_FRAME_MS = 1000

Place = tuple[float, ...]


def as_gif(episode: Episode, traces: Sequence[Trace], title: str) -> bytes:
    camera = camera_for([frame.picture for frame in episode.frames])
    columns = math.ceil(len(traces) / 4)
    left = LARGEST_PICTURE[0] if camera or episode.frames[0].picture else 0
    height = max(math.ceil(len(traces) / columns) * CHART[1], LARGEST_PICTURE[1])
    size = max(left + columns * CHART[0], 2 * CHART[0]), HEADING + height
    background, places = _charts(episode, traces, f"{title}: {episode.outcome}", size, left, columns)
    font = ImageFont.load_default(14)

    def draw(frame: Frame) -> Image.Image:
        picture = background.copy()
        if scene := _scene(frame, camera):
            picture.paste(scene, ((left - scene.width) // 2, HEADING + (height - scene.height) // 2), scene)
        pen = ImageDraw.Draw(picture)
        pen.text((10, HEADING - 8), f"step {frame.step}", "black", font)
        for x0, y0, x1, y1 in places:
            x = x0 + (x1 - x0) * frame.step / episode.steps
            pen.line([x, size[1] - y0, x, size[1] - y1], "black")
        return picture

    count = max(1, min(len(episode.frames) - 1, int(episode.seconds * MOST_FPS)))
    frames = [episode.frame_at(episode.seconds * n / count) for n in range(count + 1)]
    # One palette for all frames lets the file hold only what changes.
    samples = [np.asarray(draw(frames[n * count // 3])) for n in range(4)]
    palette = Image.fromarray(np.concatenate(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
    pictures = (draw(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    each = max(1000 // MOST_FPS, 10 * round(100 * episode.seconds / count))
    buffer, durations = io.BytesIO(), [each] * count + [LAST_FRAME_MS]
    next(pictures).save(buffer, "GIF", save_all=True, append_images=pictures, duration=durations, loop=0)
    return buffer.getvalue()


def _scene(frame: Frame, camera: Camera | None) -> Image.Image | None:
    if isinstance(frame.picture, Image.Image):
        return ImageOps.contain(frame.picture, (LARGEST_PICTURE[0] - 20, LARGEST_PICTURE[1] - 20)).convert(
            "RGBA"
        )
    if not (camera and frame.picture):
        return None
    width, height = camera.fitted(LARGEST_PICTURE[0] - 20, LARGEST_PICTURE[1] - 20)
    return camera.draw(frame.picture, (2 * width, 2 * height), line_width=4).reduce(
        2
    )  # which smooths the edges


def _charts(
    episode: Episode, traces: Sequence[Trace], title: str, size: tuple[int, int], left: int, columns: int
) -> tuple[Image.Image, list[Place]]:
    """Everything that stays still, and each chart's corners in pixels from the bottom left."""
    (width, height), rows = size, math.ceil(len(traces) / columns)
    figure = Figure((width / DPI, height / DPI), DPI)
    canvas = FigureCanvasAgg(figure)
    figure.text(10 / width, 1 - 6 / height, printable(title), va="top", size=10, parse_math=False)
    across, down = (width - left) / columns, (height - HEADING - 10) / rows
    for n, trace in enumerate(traces):
        x, y = left + n // rows * across + 58, height - HEADING - 10 - (n % rows + 1) * down + 22
        axes = figure.add_axes((x / width, y / height, (across - 72) / width, (down - 42) / height))
        is_choice = trace.kind == "action" and bool(episode.task.n_actions)
        points = thinned(np.arange(episode.steps), trace.values, width)
        axes.plot(
            *points, color=COLOURS[trace.kind], lw=1.2, drawstyle="steps-post" if is_choice else "default"
        )
        axes.set_title(printable(trace.name), loc="left", size=9, pad=3, parse_math=False)
        axes.set_xlim(0, episode.steps)
        axes.tick_params(labelsize=7, length=2)
        axes.yaxis.set_major_formatter("{x:.4g}")
        axes.spines[["top", "right"]].set_visible(False)
        if is_choice and 0 < len(names := episode.task.action_names) <= 4:
            axes.set_yticks(range(len(names)), [printable(name)[:9] for name in names], parse_math=False)
    with warnings.catch_warnings(action="ignore"):  # such as that the font lacks a letter of some name
        canvas.draw()  # type: ignore[no-untyped-call]
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
    return picture, [tuple(axes.bbox.extents) for axes in figure.axes]
