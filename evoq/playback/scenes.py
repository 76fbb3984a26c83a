"""Where compiled tasks get their pictures, and how a scene's shapes become pixels."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from evoq.arrays import Doubles
from evoq.errors import Mistake, brief
from evoq.scene import Shape
from evoq.tasks.base import Environment, VectorEnv
from evoq.tasks.compiled import CompiledEnvironment
from evoq.tasks.mountain_car import GOAL, valley
from evoq.tasks.trace import blaming

LARGEST_PICTURE = (480, 400)


class Path(NamedTuple):
    """A `Shape` that is known to be right. Points are [n, 2]."""

    points: Doubles
    colour: tuple[int, ...]
    filled: bool


Drawing = list[Path]
Look = Callable[[Doubles], Drawing | Image.Image | None]
"""The picture of a state that has been looked at, given the action that is then taken there."""


class Viewer:
    """This one has no pictures. If there are `names`, they are traced in place of the observations."""

    fps: float = 20
    names: tuple[str, ...] = ()
    may_fail = False
    """Whether its pictures need libraries, or a display, that may be missing."""

    def __init__(self, task: Environment) -> None:
        self.task = task

    def reset(self, states: Doubles) -> VectorEnv:
        return self.task.reset(states)

    def look(self, env: Any) -> Look:
        return lambda action: None

    def named(self, env: Any) -> list[float]:
        return []


class TaskViewer(Viewer):
    def __init__(self, task: CompiledEnvironment) -> None:
        super().__init__(task)
        self._kind, self.fps = task.kind, task.kind.render_fps
        if not (isinstance(self.fps, int | float) and 0 < self.fps < np.inf):
            raise Mistake(
                f"{self._kind.__name__}.render_fps must be a positive number, not {brief(self.fps)}"
            )

    def look(self, env: Any) -> Look:
        kind, numbers = self._kind, [entry.item() for entry in env.state]
        first_parameter = len(numbers) - len(kind.parameters)
        state = tuple(numbers[: first_parameter - 2 * bool(kind.noises)])
        p = SimpleNamespace(**dict(zip(kind.parameters, numbers[first_parameter:], strict=True)))

        def picture(action: Doubles) -> Drawing | None:
            if not np.isfinite([*state, *action]).all():
                return None
            with blaming(kind, kind.scene):
                return _checked(kind.scene(state, tuple(action.tolist()), p)) or None

        return picture


class MountainCarViewer(Viewer):
    """Its observations are bins, which make poor traces."""

    fps, names = 30, ("position", "velocity")

    def look(self, env: Any) -> Look:
        position = env.states[0][0]
        return lambda action: _checked(valley(position, GOAL))

    def named(self, env: Any) -> list[float]:
        return list(env.states[0])


def _checked(shapes: Sequence[Shape]) -> Drawing:
    if not (isinstance(shapes, list | tuple) and all(isinstance(shape, Shape) for shape in shapes)):
        raise TypeError("it must return a list of shapes from evoq.scene")
    drawing = [
        Path(np.array(shape.points, float), ImageColor.getrgb(shape.colour)[:3], shape.filled)
        for shape in shapes
    ]
    if not all(path.points.shape[1:] == (2,) and np.isfinite(path.points).all() for path in drawing):
        raise ValueError("each of a shape's points must be two finite numbers, (x, y)")
    return drawing


class Camera:
    """A fixed view that takes in every one of an episode's drawings."""

    def __init__(self, drawings: Sequence[Drawing]) -> None:
        points = np.concatenate([path.points for drawing in drawings for path in drawing])
        self.centre, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        self.extent = extent + 0.06 * (extent.max() or 1.0)

    def fitted(self, width: int, height: int) -> tuple[int, int]:
        """The largest picture of the view's own proportions that fits in this size."""
        zoom = min(np.array([width, height]) / self.extent)
        return max(1, round(zoom * self.extent[0])), max(1, round(zoom * self.extent[1]))

    def draw(self, drawing: Drawing, size: tuple[int, int], line_width: int = 1) -> Image.Image:
        """An RGBA picture, which is transparent where there is no shape."""
        picture, zoom = Image.new("RGBA", size), min(np.array(size) / self.extent)
        pen = ImageDraw.Draw(picture)
        for path in drawing:
            points = ((path.points - self.centre) * (zoom, -zoom) + np.array(size) / 2).ravel().tolist()
            if path.filled and len(path.points) > 2:
                pen.polygon(points, path.colour)
            else:
                pen.line(points, path.colour, line_width, joint="curve")
        return picture


def camera_for(pictures: Sequence[Drawing | Image.Image | None]) -> Camera | None:
    drawings = [picture for picture in pictures if isinstance(picture, list)]
    return Camera(drawings) if drawings else None
