"""The picture of a player's rating over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor

from PIL import Image, ImageDraw

from bot.rendering.canvas import END, MIDDLE, START, WIDTH, Canvas
from bot.rendering.colors import GOLD, LIGHT_GRAY, SLATE, WHITE
from bot.rendering.pen import render_rounded_rect
from bot.rendering.scores import create_titled_canvas, render_title_banner

_RLM = "\u200f"
_GRID_COLOR, _AREA_COLOR = "#46546a", "#ffd25730"
_LEFT, _RIGHT = 116, WIDTH - 48
_SUPERSAMPLING = 2  # Pillow's lines are aliased
_MAX_MARKERS = 20
_GRID_STEPS = (10, 20, 50, 100, 200, 500, 1000)


def compute_grid_levels(ratings: Sequence[int]) -> range:
    """Return two to five round grid values that enclose `ratings`."""
    for step in _GRID_STEPS:
        low, high = floor(min(ratings) / step), ceil(max(ratings) / step)
        if high - low <= 4:
            break
    return range(low * step, max(high, low + 1) * step + 1, step)


@dataclass(frozen=True, slots=True)
class RatingCurve:
    heading: str
    rating: str  # the current rating
    ratings: tuple[int, ...]  # two or more, plotted at equal intervals
    levels: tuple[tuple[int, str], ...]  # each grid line's value and label, lowest first
    captions: tuple[str, str, str]  # the x-axis labels: start, middle and end


@dataclass(frozen=True, slots=True)
class HistoryPicture:
    title: str
    curves: tuple[RatingCurve, ...]
    rtl: bool

    def render_png(self) -> bytes:
        step, banner = 400 if len(self.curves) == 1 else 330, render_title_banner()
        canvas = create_titled_canvas(
            banner, self.title, banner.height + 14 + step * len(self.curves), self.rtl
        )
        for index, curve in enumerate(self.curves):
            top, height = banner.height + 14 + step * index, step - 14
            canvas.draw_sprite(
                render_rounded_rect(WIDTH - 28, height, 18, SLATE), WIDTH / 2, top + height / 2
            )
            direction_mark = _RLM * self.rtl
            rating_width = canvas.draw_text(
                direction_mark + curve.rating, WIDTH - 36, top + 36, 34, GOLD, END, 240
            )
            canvas.draw_text(
                direction_mark + curve.heading,
                36,
                top + 36,
                28,
                WHITE,
                START,
                WIDTH - 92 - rating_width,
            )
            # The time axis runs left to right in every language, as it does on Persian charts.
            _plot_curve(Canvas(canvas.image), curve, top + 88, top + height - 58, direction_mark)
        return canvas.encode_png()


def _plot_curve(
    canvas: Canvas, curve: RatingCurve, top: int, bottom: int, direction_mark: str
) -> None:
    low, high = curve.levels[0][0], curve.levels[-1][0]

    def get_y(rating: int) -> float:
        return bottom - (bottom - top) * (rating - low) / (high - low)

    grid = ImageDraw.Draw(canvas.image)
    for level, label in curve.levels:
        grid.line((_LEFT, get_y(level), _RIGHT, get_y(level)), _GRID_COLOR, 2)
        canvas.draw_text(label, _LEFT - 16, get_y(level), 22, LIGHT_GRAY, END, 76)
    plot_width, game_count = _RIGHT - _LEFT, len(curve.ratings) - 1
    points = [
        (_LEFT + plot_width * index / game_count, get_y(rating))
        for index, rating in enumerate(curve.ratings)
    ]
    _draw_line(canvas, points, top, bottom)
    for caption, anchor in zip(curve.captions, (START, MIDDLE, END), strict=True):
        max_width = 130 if anchor == MIDDLE else 205
        canvas.draw_text(
            direction_mark + caption,
            _LEFT + plot_width * anchor,
            bottom + 32,
            22,
            LIGHT_GRAY,
            anchor,
            max_width,
        )
    for x, y in points[1:-1] if game_count <= _MAX_MARKERS else ():
        canvas.draw_sprite(render_rounded_rect(12, 12, 6, GOLD), x, y)
    canvas.draw_sprite(render_rounded_rect(22, 22, 11, GOLD, WHITE, 3), *points[-1])


def _draw_line(canvas: Canvas, points: list[tuple[float, float]], top: int, bottom: int) -> None:
    top, height = top - 4, bottom - top + 8
    layer = Image.new("RGBA", (WIDTH * _SUPERSAMPLING, height * _SUPERSAMPLING))
    scaled_points = [(x * _SUPERSAMPLING, (y - top) * _SUPERSAMPLING) for x, y in points]
    baseline = (bottom - top) * _SUPERSAMPLING
    pen = ImageDraw.Draw(layer)
    pen.polygon(
        [(scaled_points[0][0], baseline), *scaled_points, (scaled_points[-1][0], baseline)],
        _AREA_COLOR,
    )
    is_dense = len(points) > 200
    pen.line(
        scaled_points, GOLD, (2 if is_dense else 4) * _SUPERSAMPLING, None if is_dense else "curve"
    )
    canvas.draw_sprite(layer.reduce(_SUPERSAMPLING), WIDTH / 2, top + height / 2)
