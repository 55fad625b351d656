"""The picture of a game in progress: the board, optionally with a seat's hand below it."""

from dataclasses import dataclass, field

from PIL import Image

from bot.rendering.canvas import Canvas
from bot.rendering.card_layout import (
    HandCard,
    Pair,
    draw_bout,
    draw_cards,
    draw_placeholders,
    get_hand_height,
    lay_out_hand,
    lay_out_row,
    render_placeholder,
)
from bot.rendering.cards import render_card, render_card_back
from bot.rendering.colors import BRASS, DARK_NAVY, GOLD, OFF_WHITE, WHITE
from bot.rendering.faces import Face, get_suit_color
from bot.rendering.felt import TABLE_HEIGHT, TableTheme, create_table_canvas
from bot.rendering.icons import PIPS, Icon, render_sprite
from bot.rendering.palette import get_palette
from bot.rendering.pen import render_rounded_rect
from bot.rendering.seats import SeatPanel, draw_seats

_STOCK_X, _STOCK_WIDTH = 98, 88


@dataclass(frozen=True, slots=True)
class Stock:
    card_count: int
    count_label: str  # `card_count`, in the language's digits
    captions: tuple[str, ...] = ()  # at most two short lines below the stock
    trump: Face | None = None  # the bottom card; only its suit is drawn once the stock is empty


@dataclass(frozen=True, slots=True, kw_only=True)
class TablePicture:
    theme: TableTheme
    panels: tuple[SeatPanel, ...]  # clockwise from the bottom
    stock: Stock
    pairs: tuple[Pair, ...] = ()
    awaits_defence: bool = False  # draw a placeholder for each missing defence
    row: tuple[Face, ...] = ()
    placeholders: tuple[Icon, ...] = ()  # the icon of each card outline on an empty table
    hand: tuple[HandCard, ...] | None = field(default=None, repr=False)  # None on a board
    rtl: bool = False

    def render_png(self) -> bytes:
        hand_height = 0 if self.hand is None else get_hand_height(self.hand)
        canvas = create_table_canvas(self.theme, TABLE_HEIGHT + hand_height)
        _draw_stock(canvas, self.stock, self.theme)
        draw_placeholders(canvas, self.placeholders, self.theme.line_color)
        draw_bout(canvas, self.pairs, self.awaits_defence, self.theme.line_color)
        draw_cards(canvas, [*lay_out_row(self.row)])
        draw_seats(canvas, self.panels, TABLE_HEIGHT, self.theme.back_color, self.rtl)
        draw_cards(canvas, [*lay_out_hand(self.hand or (), TABLE_HEIGHT)])
        return canvas.encode_png(get_palette(self.theme))


def _draw_stock(canvas: Canvas, stock: Stock, theme: TableTheme) -> None:
    x, y, card_back = (
        _STOCK_X,
        253 - 16 * len(stock.captions),
        render_card_back(theme.back_color, _STOCK_WIDTH),
    )
    caption_y = y + 90
    if stock.trump and not stock.card_count:
        _draw_suit(canvas, stock.trump.suit, x, y, 108)
        caption_y -= 12
    else:
        if stock.trump:
            # The trump lies crosswise under the stock. The stock is rotated, so the trump stays
            # upright.
            canvas.draw_sprite(render_card(stock.trump, _STOCK_WIDTH), x, 196)
            card_back, y, caption_y = card_back.transpose(Image.Transpose.ROTATE_270), 262, 338
        if not stock.card_count:
            canvas.draw_sprite(render_placeholder(_STOCK_WIDTH, theme.line_color), x, y)
        for layer in reversed(range(min(3, (stock.card_count - bool(stock.trump) + 7) // 8))):
            canvas.draw_sprite(card_back, x + 2 * layer, y + 3 * layer)
        canvas.draw_sprite(render_rounded_rect(54, 54, 27, DARK_NAVY, GOLD, 2), x, y)
        canvas.draw_text(stock.count_label, x, y, 32, WHITE, max_width=44)
    for index, line in enumerate(stock.captions):
        if stock.trump and stock.card_count:
            width = canvas.draw_text(line, x + 20, caption_y + 30 * index, 24, WHITE, max_width=104)
            _draw_suit(canvas, stock.trump.suit, x - width / 2 - 2, caption_y + 30 * index, 34)
        else:
            canvas.draw_text(line, x, caption_y + 30 * index, 24, WHITE, max_width=140)


def _draw_suit(canvas: Canvas, suit: str, x: float, y: float, size: int) -> None:
    canvas.draw_sprite(
        render_rounded_rect(size, size, size // 2, OFF_WHITE, BRASS, size // 20), x, y
    )
    canvas.draw_sprite(
        render_sprite(((get_suit_color(suit), PIPS[suit]),), size * 3 // 10 * 2), x, y
    )
