"""Lines of text, shaped and drawn by HarfBuzz from the bundled fonts.

Pillow's own text is never used: it joins Persian only where the system has libfribidi.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from math import ceil
from typing import Any, NamedTuple

import uharfbuzz as hb  # type: ignore[import-untyped]
from PIL import Image

from bot.rendering.bidi import split_runs
from bot.rendering.graphemes import (
    EMOJI_FONT,
    FALLBACK_FONT,
    TEXT_FONT,
    load_font,
    select_font,
    split_graphemes,
)

MARGIN = 2  # pixels on each side of a line, for glyphs that overhang
_LINE_HEIGHT = 1.6  # in ems
_BASELINE = 0.355  # ems below the middle, which centres capitals and digits
_FONT_SCALES = {
    TEXT_FONT: 1.0,
    FALLBACK_FONT: 0.97,
    EMOJI_FONT: 1.0,
}  # these equalize the height of capitals
_MIN_TEXT_SCALE = 0.86  # a line is scaled down this far before it is truncated


class Glyph(NamedTuple):
    """A positioned glyph. `x` and `y` are in ems, right and up from the start of the baseline."""

    font_name: str
    id: int
    x: float
    y: float


class ShapedLine(NamedTuple):
    glyphs: tuple[Glyph, ...]  # from left to right
    width: float


def shape_line(graphemes: Sequence[str]) -> ShapedLine:
    glyphs = []
    cursor_x = 0.0
    for run in split_runs(graphemes):
        parts = [
            (font_name, "".join(part)) for font_name, part in groupby(run.graphemes, select_font)
        ]
        for font_name, part in parts[::-1] if run.rtl else parts:
            buffer = hb.Buffer()
            buffer.add_str(part)
            buffer.direction, buffer.language = "rtl" if run.rtl else "ltr", "fa"
            buffer.flags = hb.BufferFlags.REMOVE_DEFAULT_IGNORABLES
            buffer.guess_segment_properties()
            hb.shape(load_font(font_name), buffer)
            unit = _get_ems_per_unit(font_name)
            for info, position in zip(
                buffer.glyph_infos, buffer.glyph_positions or (), strict=True
            ):
                if info.codepoint:  # 0 is the missing-glyph box
                    x, y = cursor_x + position.x_offset * unit, position.y_offset * unit
                    glyphs.append(Glyph(font_name, info.codepoint, x, y))
                    cursor_x += position.x_advance * unit
    return ShapedLine(tuple(glyphs), cursor_x)


@lru_cache(maxsize=512)
def render_text(text: str, size: float, color: str, max_width: float = 720) -> Image.Image:
    """Render one line of `text`, at most `max_width` wide excluding its margins.

    The image is cached and shared, so never modify it.
    """
    graphemes = split_graphemes(text)
    shaped = shape_line(graphemes)
    if shaped.width * size > max_width:
        size = max(max_width / shaped.width, size * _MIN_TEXT_SCALE)
        if shaped.width * size > max_width + 0.01:
            shaped = _truncate_line(graphemes, max_width / size)
    image_size = ceil(shaped.width * size) + 2 * MARGIN, 2 * ceil(size * _LINE_HEIGHT / 2)
    image = Image.new("RGBA", image_size, color)
    image.putalpha(_rasterize_line(shaped, size, image_size, emoji=False))
    if any(glyph.font_name == EMOJI_FONT for glyph in shaped.glyphs):
        image.alpha_composite(_rasterize_line(shaped, size, image_size, emoji=True))
    return image


def build_text_path(text: str) -> tuple[str, float]:
    """Return the SVG path of `text` and its width in ems.

    The path has 100 units per em and is vertically centred on y = 0.
    """
    shaped, segments = shape_line(split_graphemes(text)), []

    def build_callback(command: str) -> Callable[..., None]:
        def add_segment(*arguments: Any) -> None:
            *numbers, glyph = arguments
            scale = _get_ems_per_unit(glyph.font_name)
            points = zip(numbers[::2], numbers[1::2], strict=True)
            positions = ((glyph.x + x * scale, _BASELINE - glyph.y - y * scale) for x, y in points)
            segments.append(
                command + " ".join(f"{100 * x:.1f} {100 * y:.1f}" for x, y in positions)
            )

        return add_segment

    pen = hb.DrawFuncs()
    pen.set_move_to_func(build_callback("M"))
    pen.set_line_to_func(build_callback("L"))
    pen.set_quadratic_to_func(build_callback("Q"))
    pen.set_cubic_to_func(build_callback("C"))
    for glyph in shaped.glyphs:
        load_font(glyph.font_name).draw_glyph(glyph.id, pen, glyph)
    return "".join(segments), shaped.width


@lru_cache(maxsize=256)
def get_initial(name: str) -> str:
    """Return the badge character for `name`: its first letter or digit, else its first emoji."""
    graphemes = split_graphemes(name)
    letters = [
        cluster[0].upper()[0]
        for cluster in graphemes
        if cluster[0].isalnum() and select_font(cluster) != EMOJI_FONT
    ]
    return (
        letters or [cluster for cluster in graphemes if select_font(cluster) == EMOJI_FONT] or ["★"]
    )[0]


def _get_ems_per_unit(font_name: str) -> float:
    return _FONT_SCALES[font_name] / int(load_font(font_name).face.upem)


def _truncate_line(graphemes: list[str], max_ems: float) -> ShapedLine:
    def shape_prefix(count: int) -> ShapedLine:
        return shape_line([*graphemes[: count - (graphemes[count - 1] == " ")], "…"])

    fitting_count = bisect_right(
        range(1, len(graphemes)), max_ems, key=lambda count: shape_prefix(count).width
    )
    return shape_prefix(fitting_count) if fitting_count else shape_line(["…"])


def _rasterize_line(
    shaped: ShapedLine, size: float, image_size: tuple[int, int], emoji: bool
) -> Image.Image:
    """Return the alpha mask of the text glyphs or, if `emoji`, an RGBA image of the emoji."""
    raster: Any = hb.RasterPaint() if emoji else hb.RasterDraw()
    raster.extents = hb.RasterExtents(0, 0, *image_size, 0)
    baseline = round(image_size[1] / 2 + size * _BASELINE)
    for glyph in shaped.glyphs:
        if (glyph.font_name == EMOJI_FONT) == emoji:
            scale = size * _get_ems_per_unit(glyph.font_name)
            x, y = MARGIN + glyph.x * size, baseline - glyph.y * size
            raster.transform = (scale, 0, 0, -scale, x, y)
            (raster.paint_glyph if emoji else raster.draw_glyph)(
                load_font(glyph.font_name), glyph.id
            )
    bitmap = raster.render()
    mode, layout = ("RGBA", "BGRa") if emoji else ("L", "L")
    return Image.frombytes(mode, image_size, bitmap.buffer, "raw", layout, bitmap.extents.stride)
