"""The encoding of a button's callback data."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core import Button, ButtonStyle
from engine import IllegalMove, Move

BOARD_SOURCE, HAND_SOURCE = "b", "h"


@dataclass(frozen=True, slots=True)
class CallbackData:
    """An action, its argument text and an optional table id.

    `source` is `BOARD_SOURCE` or `HAND_SOURCE` for a button on a board or a hand.
    """

    action: str
    table_id: str = ""
    text: str = ""
    source: str = ""

    def __str__(self) -> str:
        return f"{self.source}|{self.action}|{self.table_id}|{self.text}"

    @classmethod
    def parse(cls, data: str) -> CallbackData | None:
        parts = data.split("|", 3)
        return cls(parts[1], parts[2], parts[3], parts[0]) if len(parts) == 4 else None

    @classmethod
    def from_moves(
        cls, table_id: str, turn: int, move_count: int, moves: Sequence[Move], source: str = ""
    ) -> CallbackData:
        """Build the callback data that plays `moves`.

        `turn` is the bout or turn number, and `move_count` is how many moves the seat has made.
        """
        return cls("move", table_id, ";".join(map(str, (turn, move_count, *moves))), source)

    def build_button(
        self, label: str, style: ButtonStyle = ButtonStyle.PLAIN, enabled: bool = True
    ) -> Button:
        return Button(label, str(self), style=style, enabled=enabled, action=self.action)


def parse_moves(text: str) -> tuple[tuple[int, int], list[Move]] | None:
    """Parse a move button's `text` into `((turn, move_count), moves)`, or None if invalid."""
    try:
        turn, move_count, first, *rest = text.split(";")
        return (int(turn), int(move_count)), [Move.parse(move.strip()) for move in (first, *rest)]
    except ValueError, IllegalMove:
        return None
