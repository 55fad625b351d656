"""The players' panels, drawn around the edge of the table."""

from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from PIL import Image, ImageOps

from bot.rendering.canvas import END, START, WIDTH, Canvas, create_canvas, rotate_sprite
from bot.rendering.colors import (
    BLACK,
    BLUE,
    DARK_NAVY,
    GOLD,
    LIGHT_GRAY,
    OFF_WHITE,
    RED,
    SLATE,
    WHITE,
)
from bot.rendering.icons import ROBOT, Icon, render_fools_cap, render_icon, render_sprite
from bot.rendering.pen import render_rounded_rect
from bot.rendering.text import get_initial, render_text

_HEIGHT = 72
_BADGE_COLORS = ("#d9622b", "#2b84c9", "#8f5bd1", "#1f9483", "#cf4a86", "#6f8a25")
_MAX_FAN_CARDS = 6


class TagStyle(Enum):
    """The background and text colours of a status tag."""

    RED = (RED, WHITE)
    BLUE = (BLUE, WHITE)
    LIGHT = (OFF_WHITE, BLACK)
    MUTED = ("#4b5869", WHITE)


@dataclass(frozen=True, slots=True)
class StatusTag:
    """A short label for a seat's current status."""

    text: str
    icon: Icon
    style: TagStyle


@dataclass(frozen=True, slots=True)
class SeatPanel:
    name: str
    card_count: int | None  # None once the seat is out
    count_label: str  # `card_count`, in the language's digits
    side_index: int  # selects the badge colour
    is_active: bool = False
    tag: StatusTag | None = None
    score: str = ""
    team: str = ""
    has_fools_cap: bool = False
    is_computer: bool = False


def draw_seats(
    canvas: Canvas, panels: tuple[SeatPanel, ...], bottom: int, back_color: str, rtl: bool
) -> None:
    """Draw `panels` clockwise around the table, starting at the bottom."""
    if len(panels) < 5:
        bottom_row, top_row = panels[:1], panels[1:]
    else:
        bottom_row, top_row = (panels[1], panels[0], *panels[5:]), panels[2:5]
    for row, y, y_sign in ((top_row, 52, 1), (bottom_row, bottom - 46, -1)):
        width = 228 if len(row) == 3 else 320
        for index, panel in enumerate(row):
            x = WIDTH / 2 + (index - (len(row) - 1) / 2) * (width + (8 if len(row) == 3 else 24))
            canvas.draw_sprite(_render_panel(panel, width, back_color, rtl), x, y)
            if panel.has_fools_cap:
                canvas.draw_sprite(
                    _render_cap(rtl), x + (width / 2 - 31) * (1 if rtl else -1), y - 28
                )
            if panel.tag:
                canvas.draw_sprite(_render_tag(panel.tag, width - 40, rtl), x, y + y_sign * 48)


@lru_cache(maxsize=128)
def _render_tag(tag: StatusTag, max_width: int, rtl: bool) -> Image.Image:
    background, text_color = tag.style.value
    width = render_text(tag.text, 23, text_color, max_width - 52).width + 48
    canvas = create_canvas(width, 36, rtl)
    canvas.draw_sprite(render_rounded_rect(width, 36, 18, background, DARK_NAVY, 2), 0, 18, START)
    canvas.draw_sprite(render_icon(tag.icon, 19, text_color), 22, 18)
    canvas.draw_text(tag.text, 38, 17, 23, text_color, START, max_width - 52)
    return canvas.image


@lru_cache(maxsize=256)
def _render_badge(
    letter: str, side_index: int, size: int, is_computer: bool, is_square: bool
) -> Image.Image:
    canvas = create_canvas(size, size)
    background = render_rounded_rect(
        size, size, size // (5 if is_square else 2), _BADGE_COLORS[side_index % len(_BADGE_COLORS)]
    )
    canvas.draw_sprite(background, size / 2, size / 2)
    if is_computer:
        canvas.draw_sprite(render_sprite(ROBOT, size * 2 // 3), size / 2, size / 2 - 1)
    else:
        canvas.draw_text(letter, size / 2, size / 2, size * 0.56, WHITE)
    return canvas.image


@lru_cache(maxsize=2)
def _render_cap(rtl: bool) -> Image.Image:
    return rotate_sprite(render_fools_cap(48), 14 if rtl else -14)


@lru_cache(maxsize=32)
def _render_fan(card_count: int, color: str) -> Image.Image:
    """Render a fan of `card_count` small card backs, or one outline if it is 0."""
    canvas = create_canvas(24 + 7 * max(0, card_count - 1), 34)
    card_back = ImageOps.expand(
        render_rounded_rect(34, 48, 6, color if card_count else None, OFF_WHITE, 3), 2
    )
    for index in range(max(1, card_count)):
        offset = index - max(0, card_count - 1) / 2
        canvas.draw_sprite(
            rotate_sprite(card_back, 6 * offset).reduce(2),
            12 + 7 * index - offset / 2,
            16 + offset * offset / 3,
        )
    return canvas.image


@lru_cache(maxsize=128)
def _render_panel(panel: SeatPanel, width: int, back_color: str, rtl: bool) -> Image.Image:
    is_out = panel.card_count is None
    text_color = BLACK if panel.is_active else LIGHT_GRAY if is_out else WHITE
    background, border = (
        (GOLD, WHITE) if panel.is_active else (DARK_NAVY, SLATE) if is_out else (SLATE, DARK_NAVY)
    )
    canvas = Canvas(render_rounded_rect(width, _HEIGHT, 22, background, border, 3).copy(), rtl)
    is_square = bool(panel.team) and panel.side_index % 2 == 1
    canvas.draw_sprite(
        _render_badge(get_initial(panel.name), panel.side_index, 50, panel.is_computer, is_square),
        35,
        36,
    )
    canvas.draw_text(
        panel.name, 68, 36 if is_out and not panel.team else 22, 26, text_color, START, width - 78
    )
    if label := panel.score or panel.team:
        start = width - 14 - canvas.draw_text(label, width - 14, 51, 24, text_color, END, 50)
        icon = Icon.STAR if panel.score else Icon.FLAG
        canvas.draw_sprite(
            render_icon(icon, 19, BLACK if panel.is_active else GOLD), start - 13, 51
        )
    if panel.card_count is not None:
        fan = _render_fan(
            min(panel.card_count, 3 if label and width < 300 else _MAX_FAN_CARDS), back_color
        )
        canvas.draw_sprite(fan, 66, 51, START)
        canvas.draw_text(panel.count_label, 70 + fan.width, 51, 27, text_color, START)
    return canvas.image
