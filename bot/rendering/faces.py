"""Paints the cards of both decks on any `Painter`, in a 100 by 140 coordinate space."""

from typing import NamedTuple, Protocol

from bot.rendering.colors import BLACK, BRASS, GOLD, OFF_WHITE, RED, WHITE
from bot.rendering.courts import build_court_figure
from bot.rendering.icons import PIPS
from bot.rendering.pen import Box, PathLayers

WILD = "W"
# The background, foreground and shade of each DOS colour. The colours also differ in lightness.
_DOS_COLORS = {
    "R": ("#dc2f36", WHITE, "#ad1a27"),
    "G": ("#22a358", WHITE, "#0f7a3e"),
    "B": ("#1f5fd0", WHITE, "#15429c"),
    "Y": ("#ffc928", BLACK, "#eda012"),
    WILD: ("#20222e", WHITE, BLACK),
}
_QUADRANTS = (("R", -1, -1), ("G", 1, -1), ("B", -1, 1), ("Y", 1, 1))
_UNDERLINED_RANKS = ("6", "9")  # each looks like the other when rotated
_BORDER_COLOR, _TRUMP_COLOR = "#7d8492", "#ffefbd"


class Face(NamedTuple):
    """A card face. `rank` is in record notation.

    `suit` is one of CDHS, a DOS colour of RGBY, or W for a wild card.
    """

    rank: str
    suit: str
    is_trump: bool = False
    rank_label: str = ""  # the localized rank, if it differs from `rank`

    @property
    def is_dos(self) -> bool:
        """Whether the card belongs to the DOS deck."""
        return self.suit in _DOS_COLORS

    @property
    def notation(self) -> str:
        return self.suit + self.rank if self.is_dos else self.rank + self.suit


class Painter(Protocol):
    """A drawing backend. Anything outside the card's rounded border is clipped."""

    def draw_paths(
        self, drawing: PathLayers, x: float = 50, y: float = 50, size: float = 100
    ) -> None: ...

    def draw_rounded_rect(
        self,
        box: Box,
        radius: float,
        fill: str | None,
        border: str | None = None,
        border_width: float = 0,
    ) -> None: ...

    def draw_rank(
        self, rank: str, x: float, y: float, size: float, max_width: float, color: str
    ) -> None:
        """Draw `rank`, compressed horizontally if it is wider than `max_width`."""


def get_suit_color(suit: str) -> str:
    return RED if suit in "DH" else BLACK


def paint_face(pen: Painter, face: Face, is_uncovered: bool) -> None:
    """Paint `face` with `pen`.

    A DOS card has a large central number only if `is_uncovered`, since a partly hidden one could be
    misread.
    """
    (
        _paint_suited
        if not face.is_dos
        else _paint_dos_uncovered
        if is_uncovered
        else _paint_dos_covered
    )(pen, face)


def paint_back(pen: Painter, color: str) -> None:
    _paint_card_background(pen, OFF_WHITE)
    pen.draw_rounded_rect((6, 6, 94, 134), 6, color)
    pen.draw_rounded_rect((11, 11, 89, 129), 3, None, GOLD, 1.2)
    for row in range(9):
        for column in range(5 - row % 2):
            pen.draw_paths([(BRASS, PIPS["D"])], 22 + 14 * column + 7 * (row % 2), 22 + 12 * row, 9)
    for size, fill in ((62, color), (54, GOLD), (49, color)):
        pen.draw_paths([(fill, PIPS["R"])], 50, 70, size)


def _paint_card_background(pen: Painter, fill: str) -> None:
    pen.draw_rounded_rect((0, 0, 100, 140), 10, fill, _BORDER_COLOR, 1)


def _paint_suited(pen: Painter, face: Face) -> None:
    color = get_suit_color(face.suit)
    pip = [(color, PIPS[face.suit])]
    background, border, border_width = (
        (_TRUMP_COLOR, BRASS, 2.4) if face.is_trump else (OFF_WHITE, _BORDER_COLOR, 1)
    )
    _paint_card_background(pen, background)
    if face.rank in ("J", "Q", "K"):
        pen.draw_paths(build_court_figure(face.rank, face.suit), 64.5, 78, 84)
    elif face.rank == "A":
        for size, fill in ((70, BRASS), (66, background), (62, color)):
            pen.draw_paths([(fill, PIPS["R"])], 60, 100, size)
        pen.draw_paths(
            [(background, PIPS[face.suit])], 60, 100 + {"H": 2, "D": 0}.get(face.suit, -2), 38
        )
    else:
        pen.draw_paths(pip, 61, 100, 58)
    pen.draw_paths(pip, 21, 56, 26)
    pen.draw_rounded_rect((0, 0, 100, 140), 10, None, border, border_width)
    pen.draw_rank(face.rank_label or face.rank, 21.5, 23, 41, 34, color)


def _paint_dos_covered(pen: Painter, face: Face) -> None:
    background, color, shade = _DOS_COLORS[face.suit]
    _paint_card_background(pen, OFF_WHITE)
    pen.draw_rounded_rect((4, 4, 96, 136), 7, background)
    if face.suit == WILD:
        _paint_wild_shapes(pen, 23, 57, 13)
        _paint_wild_shapes(pen, 61, 101, 26)
    else:
        pen.draw_paths([(shade, PIPS[face.suit])], 58, 100, 62)
        pen.draw_paths([(color, PIPS[face.suit])], 23, 60, 22)
    _paint_dos_rank(pen, face.rank, 23, 23, 39, 31, color)


def _paint_dos_uncovered(pen: Painter, face: Face) -> None:
    background, color, shade = _DOS_COLORS[face.suit]
    _paint_card_background(pen, OFF_WHITE)
    pen.draw_rounded_rect((4, 4, 96, 136), 7, background)
    if face.suit == WILD:
        for suit, x_sign, y_sign in _QUADRANTS:
            pen.draw_paths(
                [(_DOS_COLORS[suit][0], PIPS[suit])], 50 + 29 * x_sign, 70 + 49 * y_sign, 21
            )
        pen.draw_paths([(WHITE, PIPS["R"])], 50, 70, 80)
    else:
        pen.draw_paths([(shade, "M96 30 L96 74 L4 110 L4 66")], 50, 50)
        pen.draw_paths([(WHITE, PIPS[face.suit])], 50, 70, 79)
        for x, y in ((17, 17), (83, 123)):
            pen.draw_paths([(color, PIPS[face.suit])], x, y, 14)
    y, size = {"G": (79, 48), "Y": (70, 50)}.get(face.suit, (70, 60))
    if face.rank in _UNDERLINED_RANKS:
        y, size = y - 4, size - 4
    rank_color = BLACK if face.suit == "Y" else shade
    _paint_dos_rank(pen, face.rank, 50, y, size, size * 0.9, rank_color)


def _paint_wild_shapes(pen: Painter, x: float, y: float, size: float) -> None:
    for suit, x_sign, y_sign in _QUADRANTS:
        shape = [(_DOS_COLORS[suit][0], PIPS[suit])]
        pen.draw_paths(shape, x + 0.56 * size * x_sign, y + 0.56 * size * y_sign, size)


def _paint_dos_rank(
    pen: Painter, rank: str, x: float, y: float, size: float, max_width: float, color: str
) -> None:
    pen.draw_rank(rank, x, y, size, max_width, color)
    if rank in _UNDERLINED_RANKS:
        underline_y = y + size * 0.48
        pen.draw_rounded_rect(
            (x - size / 4, underline_y - size / 24, x + size / 4, underline_y + size / 24),
            0.5,
            color,
        )
