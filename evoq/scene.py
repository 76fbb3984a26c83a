"""The shapes that a `Task` draws its scene with. Lengths are in any one unit, and y points up."""

import math
from typing import NamedTuple

Point = tuple[float, float]


class Shape(NamedTuple):
    """A path through `points`, or the area inside it. A colour is a CSS name or "#rrggbb"."""

    points: tuple[Point, ...]
    colour: str
    filled: bool


def line(*points: Point, colour: str = "gray") -> Shape:
    """Straight lines from each point to the next."""
    return Shape(points, colour, False)


def polygon(*points: Point, colour: str = "steelblue", filled: bool = True) -> Shape:
    return Shape((*points, *points[:1]), colour, filled)


def circle(centre: Point, radius: float, colour: str = "steelblue", filled: bool = True) -> Shape:
    return polygon(
        *(toward(centre, n * math.pi / 24, radius) for n in range(48)), colour=colour, filled=filled
    )


def box(
    centre: Point,
    width: float,
    height: float,
    angle: float = 0.0,
    colour: str = "steelblue",
    filled: bool = True,
) -> Shape:
    """A rectangle, turned anticlockwise by `angle` radians."""
    corners = (
        toward(toward(centre, angle, across * width / 2), angle + math.pi / 2, up * height / 2)
        for across, up in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    )
    return polygon(*corners, colour=colour, filled=filled)


def rod(start: Point, end: Point, thickness: float, colour: str = "darkorange") -> Shape:
    """A bar between two points."""
    (x0, y0), (x1, y1) = start, end
    middle, angle = ((x0 + x1) / 2, (y0 + y1) / 2), math.atan2(y1 - y0, x1 - x0)
    return box(middle, math.dist(start, end), thickness, angle, colour)


def toward(start: Point, angle: float, distance: float) -> Point:
    """The point at `distance` from `start`, `angle` radians anticlockwise from the x axis."""
    return start[0] + distance * math.cos(angle), start[1] + distance * math.sin(angle)
