"""Layout of face-up cards: a bout, a centre row or a hand."""

from cmath import rect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, radians
from typing import NamedTuple

from PIL import Image, ImageOps

from bot.rendering.canvas import WIDTH, Canvas, rotate_sprite
from bot.rendering.cards import (
    ASPECT_RATIO,
    INDEX_WIDTH_RATIO,
    SHADOW_PADDING,
    dim_sprite,
    render_card,
)
from bot.rendering.colors import BLACK, DARK_NAVY, GOLD, WHITE
from bot.rendering.faces import Face
from bot.rendering.icons import Icon, render_icon, render_sprite
from bot.rendering.pen import render_rounded_rect

Pair = tuple[Face, Face | None]

_AREA_LEFT, _AREA_WIDTH, _CENTER_Y = 178, 516, 253  # the card area beside the stock
_LARGE_WIDTH, _MEDIUM_WIDTH, _SMALL_WIDTH = 132, 116, 88  # few sizes, so cached sprites are reused
_ANGLE_STEP = 3  # degrees; angles are quantized so that cached sprites are reused
_MAX_ROW_CARDS = 13
_MAX_FAN_CARDS = 9
_POINTER = ((DARK_NAVY, "M50 100 L-2 18 L50 18 X"), (GOLD, "M50 80 L18 29 L50 29 X"))


@dataclass(frozen=True, slots=True)
class HandCard:
    face: Face
    playable: bool | None = None  # raised if True, dimmed if False, neither if None
    is_new: bool = False  # just drawn


class CardPlacement(NamedTuple):
    """The centre position, width and rotation of a card."""

    card: HandCard
    copy_count: int
    x: float
    y: float
    width: int
    angle: int = 0
    is_uncovered: bool = False  # no other card overlaps it


def draw_bout(canvas: Canvas, pairs: Sequence[Pair], awaits_defence: bool, line_color: str) -> None:
    """Draw `pairs`, with each defence rotated over its attack and clear of its corner index.

    If `awaits_defence`, a placeholder is drawn for each missing defence.
    """
    width = _LARGE_WIDTH if len(pairs) <= 2 else 104 if len(pairs) == 3 else _SMALL_WIDTH
    x_offset, step = (66, 226) if width == _LARGE_WIDTH else (50, 174)
    rows = _split_rows(pairs, 3)
    y_offset = 12 if len(rows) == 1 else 2
    for row_index, row in enumerate(rows):
        y = _CENTER_Y + (row_index - (len(rows) - 1) / 2) * 135
        center_x = _get_center_x(step * (len(rows[0]) - 1) + width + x_offset)
        for column, (attack, defence) in enumerate(row):
            x = center_x + (column - (len(row) - 1) / 2) * step - x_offset / 2
            if awaits_defence and not defence:
                canvas.draw_sprite(
                    _render_defence_placeholder(width, line_color), x + x_offset, y + y_offset
                )
                canvas.draw_sprite(
                    render_icon(Icon.SHIELD, 30, line_color),
                    x + (width + x_offset) / 2,
                    y + y_offset,
                )
            canvas.draw_sprite(render_card(attack, width), x, y - y_offset)
            if defence:
                canvas.draw_sprite(_render_defence(defence, width), x + x_offset, y + y_offset)


def draw_placeholders(canvas: Canvas, icons: Sequence[Icon], line_color: str) -> None:
    """Draw one card outline for each of `icons` on an empty table."""
    for index, icon in enumerate(icons):
        x = WIDTH / 2 + (index - (len(icons) - 1) / 2) * (_LARGE_WIDTH + 14)
        canvas.draw_sprite(render_placeholder(_LARGE_WIDTH, line_color), x, _CENTER_Y)
        canvas.draw_sprite(render_icon(icon, 52, line_color), x, _CENTER_Y)


def render_placeholder(width: int, line_color: str) -> Image.Image:
    return render_rounded_rect(width, round(width * ASPECT_RATIO), width // 10, None, line_color, 3)


def lay_out_row(faces: Sequence[Face]) -> Iterator[CardPlacement]:
    """Lay out a centre row. As it grows, cards overlap and then duplicates are stacked."""
    groups = _group_cards([HandCard(face) for face in faces])
    group_count = len(groups)
    row_count = 1 if group_count <= 5 else 2 if group_count <= 2 * _MAX_ROW_CARDS else 3
    width = (
        _LARGE_WIDTH
        if group_count <= 3
        else _MEDIUM_WIDTH
        if group_count == 4
        else _SMALL_WIDTH
        if row_count < 3
        else 72
    )
    rows = _split_rows(groups, ceil(group_count / row_count))
    for row_index, row in enumerate(rows):
        step = min(width + 14, (_AREA_WIDTH - width) / max(1, len(rows[0]) - 1))
        center_x = _get_center_x(step * (len(rows[0]) - 1) + width)
        y = _CENTER_Y + (row_index - (row_count - 1) / 2) * (134 if row_count == 2 else 82)
        for column, (card, copy_count) in enumerate(row):
            x = center_x + (column - (len(row) - 1) / 2) * step
            yield CardPlacement(
                card,
                copy_count,
                x,
                y,
                width,
                is_uncovered=step > width and group_count == len(faces),
            )


def get_hand_height(hand: Sequence[HandCard]) -> int:
    """Return the height of `hand` in pixels.

    It is constant for ordinary hands, so that the buttons below the picture do not move.
    """
    groups = _group_cards(hand)
    return max(220, 12 + ceil(len(groups) / _MAX_ROW_CARDS) * _get_row_height(groups))


def lay_out_hand(hand: Sequence[HandCard], top: int) -> Iterator[CardPlacement]:
    """Lay out `hand` as a fan, or in rows if it is large. Playable cards are raised."""
    groups = _group_cards(hand)
    rows = _split_rows(groups, _MAX_ROW_CARDS)
    width = _LARGE_WIDTH if len(groups) <= 11 else _MEDIUM_WIDTH
    is_fanned = len(hand) <= _MAX_FAN_CARDS
    max_span = WIDTH - width - (60 if is_fanned else 24)
    for row_index, row in enumerate(rows):
        step = min(width * 0.8, max_span / max(1, len(rows[0]) - 1))
        for column, (card, copy_count) in enumerate(row):
            x_offset = (column - (len(row) - 1) / 2) * step
            y = top + width * ASPECT_RATIO / 2
            if len(rows) == 1:
                y += {True: 24, None: 38, False: 50}[card.playable] + is_fanned * x_offset**2 / 4400
            else:
                y += {True: 10, None: 14, False: 22}[card.playable] + row_index * _get_row_height(
                    groups
                )
            angle = is_fanned * _ANGLE_STEP * round(x_offset / 42 / _ANGLE_STEP)
            yield CardPlacement(card, copy_count, WIDTH / 2 + x_offset, y, width, angle)


def draw_cards(canvas: Canvas, placements: Sequence[CardPlacement]) -> None:
    # Pointers are omitted if every card is playable.
    show_pointers = any(not placement.card.playable for placement in placements)
    for card, copy_count, x, y, width, angle, is_uncovered in placements:
        image = _render_hand_card(card.face, card.is_new, copy_count, width, angle, is_uncovered)
        canvas.draw_sprite(dim_sprite(image) if card.playable is False else image, x, y)
        if card.playable and show_pointers:
            # The pointer goes above the rotated card's corner index.
            tip = complex(-0.28 * width, -width * ASPECT_RATIO / 2 - 7) * rect(1, radians(angle))
            canvas.draw_sprite(
                render_sprite(_POINTER, 26 if width == _LARGE_WIDTH else 20),
                x + tip.real,
                y + tip.imag,
            )


@lru_cache(maxsize=256)
def _render_hand_card(
    face: Face, is_new: bool, copy_count: int, width: int, angle: int, is_uncovered: bool
) -> Image.Image:
    image = render_card(face, width, is_uncovered)
    if copy_count > 1 or is_new:
        image = _add_badge(image, width, copy_count, is_new)
    return rotate_sprite(image, angle)


def _add_badge(image: Image.Image, width: int, copy_count: int, is_new: bool) -> Image.Image:
    """Add a copy-count or new-card badge below the corner index, which is always visible."""
    canvas = Canvas(image.copy())
    size = round(width * INDEX_WIDTH_RATIO) - 2
    x, y = SHADOW_PADDING + width * 0.22, SHADOW_PADDING + width * 0.87
    if copy_count > 1:
        canvas.draw_sprite(
            render_rounded_rect(
                size, size * 3 // 5, size // 4, GOLD if is_new else WHITE, BLACK, 1
            ),
            x,
            y,
        )
        canvas.draw_text(f"×{copy_count}", x, y, size * 0.56, BLACK, max_width=size - 2)
    else:
        canvas.draw_sprite(render_rounded_rect(34, 34, 17, BLACK, GOLD, 2), x, y)
        canvas.draw_sprite(render_icon(Icon.SPARKLE, 22, GOLD), x, y)
    return canvas.image


def _get_center_x(span: float) -> float:
    """Return the centre x for cards of total width `span`, shifted to clear the stock."""
    return min(_AREA_LEFT + _AREA_WIDTH / 2, max(WIDTH / 2, _AREA_LEFT + 12 + span / 2))


def _get_row_height(groups: list[tuple[HandCard, int]]) -> int:
    return 134 if any(copy_count > 1 for _, copy_count in groups) else 104


def _group_cards(cards: Sequence[HandCard]) -> list[tuple[HandCard, int]]:
    """Return `(card, count)` pairs. Equal faces are grouped only if `cards` exceeds two rows."""
    if len(cards) <= 2 * _MAX_ROW_CARDS:
        return [(card, 1) for card in cards]
    counts = Counter(card.face for card in cards)
    return [(card, counts[face]) for face, card in {card.face: card for card in cards}.items()]


def _split_rows[T](items: Sequence[T], max_length: int) -> list[Sequence[T]]:
    """Split `items` evenly into the fewest rows of at most `max_length`."""
    if not items:
        return []
    length = ceil(len(items) / ceil(len(items) / max_length))
    return [items[start : start + length] for start in range(0, len(items), length)]


@lru_cache(maxsize=64)
def _render_defence(face: Face, width: int) -> Image.Image:
    return rotate_sprite(render_card(face, width), 6)


@lru_cache(maxsize=8)
def _render_defence_placeholder(width: int, line_color: str) -> Image.Image:
    return rotate_sprite(ImageOps.expand(render_placeholder(width, line_color), SHADOW_PADDING), 6)
