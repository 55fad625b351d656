"""The table background and its colour themes."""

from enum import Enum
from functools import lru_cache

from PIL import Image

from bot.rendering.canvas import WIDTH, Canvas
from bot.rendering.pen import render_rounded_rect

TABLE_HEIGHT = 500


class TableTheme(Enum):
    """The colours of the background, cloth edge, cloth, outlines and card backs."""

    GREEN = ("#0c2420", "#0f5a3e", "#17754f", "#4fae83", "#a11d33")
    VIOLET = ("#15122e", "#2b2560", "#3b3482", "#7a72cc", "#b52a6e")

    def __init__(
        self, background: str, cloth_edge: str, cloth: str, line_color: str, back_color: str
    ) -> None:
        self.background, self.cloth_edge, self.cloth, self.line_color, self.back_color = (
            background,
            cloth_edge,
            cloth,
            line_color,
            back_color,
        )


def create_table_canvas(theme: TableTheme, height: int) -> Canvas:
    """Return a new canvas, `height` pixels high, with an empty table at its top."""
    return Canvas(_render_table(theme, height).copy())


@lru_cache(maxsize=6)
def _render_table(theme: TableTheme, height: int) -> Image.Image:
    canvas = Canvas(Image.new("RGB", (WIDTH, height), theme.background))
    for inset, color in (
        (0, "#5b3620"),
        (3, "#8a5630"),
        (11, "#3d2416"),
        (14, theme.cloth_edge),
        (24, theme.cloth),
    ):
        layer = render_rounded_rect(WIDTH - 2 * inset + 16, 430 - 2 * inset, 96 - inset, color)
        canvas.draw_sprite(layer, WIDTH / 2, 253)
    return canvas.image
