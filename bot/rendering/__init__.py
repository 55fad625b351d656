"""Pictures as immutable values that hold only what is drawn, independent of game rules."""

from bot.rendering.card_layout import HandCard
from bot.rendering.faces import Face
from bot.rendering.felt import TableTheme
from bot.rendering.graphemes import is_legible
from bot.rendering.icons import Icon
from bot.rendering.scores import LeaderboardPicture, LeaderboardRow, ResultPicture, ResultRow
from bot.rendering.seats import SeatPanel, StatusTag, TagStyle
from bot.rendering.table import Stock, TablePicture

__all__ = [
    "Face",
    "HandCard",
    "Icon",
    "LeaderboardPicture",
    "LeaderboardRow",
    "ResultPicture",
    "ResultRow",
    "SeatPanel",
    "StatusTag",
    "Stock",
    "TablePicture",
    "TableTheme",
    "TagStyle",
    "is_legible",
]
