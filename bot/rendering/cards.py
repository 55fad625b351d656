"""Renders cards as sprites."""

from functools import lru_cache

from PIL import Image, ImageChops

from bot.rendering.canvas import Canvas, create_canvas
from bot.rendering.colors import SHADOW, WHITE
from bot.rendering.faces import Face, paint_back, paint_face
from bot.rendering.pen import Pen, render_rounded_rect
from bot.rendering.text import render_text

ASPECT_RATIO = 1.4
INDEX_WIDTH_RATIO = 0.41  # the left part of a card's width that identifies it
SHADOW_PADDING = 4  # transparent pixels around a card
_DIM_COLOR = (168, 176, 189, 255)


class _CardPen(Pen):
    """A pen that draws the ranks last, after the shapes have been downsampled."""

    def __init__(self, width: int) -> None:
        super().__init__(width, round(width * ASPECT_RATIO), width / 100)
        self._unit = width / 100
        self._rank_sprites: list[tuple[Image.Image, float, float]] = []

    def draw_rank(
        self, rank: str, x: float, y: float, size: float, max_width: float, color: str
    ) -> None:
        text_image = render_text(rank, size * self._unit, color)
        if text_image.width > (max_pixels := round(max_width * self._unit) + 4):
            text_image = text_image.resize(
                (max_pixels, text_image.height), Image.Resampling.BICUBIC
            )
        self._rank_sprites.append((text_image, x * self._unit, y * self._unit))

    def finish_card(self) -> Image.Image:
        image = self.render_image()
        image.putalpha(
            render_rounded_rect(*image.size, round(image.width / 10), WHITE).getchannel("A")
        )
        for rank_sprite in self._rank_sprites:
            Canvas(image).draw_sprite(*rank_sprite)
        return _add_shadow(image)


def render_card(face: Face, width: int, is_uncovered: bool = False) -> Image.Image:
    return _render_card_cached(face, width, is_uncovered and face.is_dos)


@lru_cache(maxsize=320)
def _render_card_cached(face: Face, width: int, is_uncovered: bool) -> Image.Image:
    paint_face(pen := _CardPen(width), face, is_uncovered)
    return pen.finish_card()


def dim_sprite(image: Image.Image) -> Image.Image:
    return ImageChops.multiply(image, Image.new("RGBA", image.size, _DIM_COLOR))


@lru_cache(maxsize=16)
def render_card_back(color: str, width: int) -> Image.Image:
    paint_back(pen := _CardPen(width), color)
    return pen.finish_card()


def _add_shadow(image: Image.Image) -> Image.Image:
    canvas = create_canvas(image.width + 2 * SHADOW_PADDING, image.height + 2 * SHADOW_PADDING)
    x, y = canvas.image.width / 2, canvas.image.height / 2
    canvas.draw_sprite(
        render_rounded_rect(image.width + 4, image.height + 4, image.width // 9, SHADOW),
        x - 1,
        y + 1,
    )
    canvas.draw_sprite(image, x, y)
    return canvas.image
