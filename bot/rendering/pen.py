"""Anti-aliased shapes. Pillow's shapes are aliased, so these are supersampled."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from math import cos, sin, tau

from PIL import Image, ImageDraw

Point = tuple[float, float]
Box = tuple[float, float, float, float]
# Pairs of a colour and a path in the syntax of `flatten_path`, bottom layer first.
PathLayers = Iterable[tuple[str, str]]

_SUPERSAMPLING = 3
_CURVE_STEPS = [step / 10 for step in range(1, 11)]
_ARGUMENT_COUNTS = {"M": 2, "L": 2, "Q": 4, "C": 6, "O": 4, "X": 0}


def parse_path(path: str) -> Iterator[tuple[str, list[Point]]]:
    tokens = iter("".join(f" {c} " if c.isalpha() else c for c in path).split())
    for command in tokens:
        pairs = range(_ARGUMENT_COUNTS[command] // 2)
        yield command, [(float(next(tokens)), float(next(tokens))) for _ in pairs]


@lru_cache(maxsize=512)
def flatten_path(path: str) -> list[list[Point]]:
    """Return the polygons of `path`, whose coordinate space is 100 wide.

    The commands are SVG's M, L, Q and C, and two more. `O x y rx ry` is an ellipse. `X` mirrors the
    last shape about x = 50: a shape that starts on that axis is joined to its mirror image, and any
    other is duplicated.
    """
    shapes: list[list[Point]] = []
    for command, points in parse_path(path):
        if command == "M":
            shapes.append(points)
        elif command == "L":
            shapes[-1] += points
        elif command == "O":
            shapes.append(_flatten_ellipse(*points[0], *points[1]))
        elif command == "X":
            mirrored = [(100 - x, y) for x, y in reversed(shapes[-1])]
            if shapes[-1][0][0] == 50:
                shapes[-1] += mirrored
            else:
                shapes.append(mirrored)
        else:
            shapes[-1] += [_evaluate_bezier([shapes[-1][-1], *points], t) for t in _CURVE_STEPS]
    return shapes


def _evaluate_bezier(points: list[Point], t: float) -> Point:
    while len(points) > 1:
        points = [(a + (c - a) * t, b + (d - b) * t) for (a, b), (c, d) in pairwise(points)]
    return points[0]


def _flatten_ellipse(x: float, y: float, rx: float, ry: float) -> list[Point]:
    return [(x + rx * cos(tau * n / 48), y + ry * sin(tau * n / 48)) for n in range(48)]


class Pen:
    """A transparent surface of `width` by `height` pixels, with `unit` pixels per unit."""

    def __init__(self, width: int, height: int, unit: float = 1) -> None:
        self._image = Image.new("RGBA", (width * _SUPERSAMPLING, height * _SUPERSAMPLING))
        self._draw = ImageDraw.Draw(self._image)
        self._scale = unit * _SUPERSAMPLING

    def draw_paths(
        self, drawing: PathLayers, x: float = 50, y: float = 50, size: float = 100
    ) -> None:
        """Draw `drawing` with its point (50, 50) at (`x`, `y`), scaling 100 units to `size`."""
        scale = self._scale * size / 100
        left, top = x * self._scale - 50 * scale - 0.5, y * self._scale - 50 * scale - 0.5
        for color, path in drawing:
            for shape in flatten_path(path):
                points = [(round(left + a * scale), round(top + b * scale)) for a, b in shape]
                self._draw.polygon(points, color)

    def draw_rounded_rect(
        self,
        box: Box,
        radius: float,
        fill: str | None,
        border: str | None = None,
        border_width: float = 0,
    ) -> None:
        """Draw a rounded rectangle with an inner border of colour `border`."""
        left, top, right, bottom = (round(side * self._scale) for side in box)
        radius, border_width = radius * self._scale, round(border_width * self._scale)
        self._draw.rounded_rectangle(
            (left, top, right - 1, bottom - 1), radius, fill, border, border_width
        )

    def render_image(self) -> Image.Image:
        return self._image.reduce(_SUPERSAMPLING)


@lru_cache(maxsize=256)
def render_rounded_rect(
    width: int,
    height: int,
    radius: int,
    fill: str | None,
    border: str | None = None,
    border_width: int = 0,
) -> Image.Image:
    """Render a rounded rectangle. Only the corners are supersampled; the rest is stretched."""
    min_size = 2 * max(radius, border_width) + 3
    base_width, base_height = min(width, min_size), min(height, min_size)
    pen = Pen(base_width, base_height)
    pen.draw_rounded_rect((0, 0, base_width, base_height), radius, fill, border, border_width)
    transpose = Image.Transpose.TRANSPOSE
    return _stretch_width(
        _stretch_width(pen.render_image().transpose(transpose), height).transpose(transpose), width
    )


def _stretch_width(image: Image.Image, width: int) -> Image.Image:
    middle = image.width // 2
    column = image.crop((middle, 0, middle + 1, image.height))
    stretched = column.resize((width, image.height), Image.Resampling.NEAREST)
    stretched.paste(image.crop((0, 0, middle, image.height)))
    stretched.paste(image.crop((middle, 0, *image.size)), (width - image.width + middle, 0))
    return stretched
