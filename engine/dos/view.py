"""The DOS state that is visible to one seat."""

from dataclasses import dataclass
from enum import StrEnum

from engine.cards import Card, Cards
from engine.game import View


class Phase(StrEnum):
    START = "start"  # match or draw
    DRAWN = "drawn"  # match or lay
    MATCHING = "matching"  # match again or pass
    BONUS = "bonus"  # lay or pass


@dataclass(frozen=True, slots=True)
class Round:
    """A finished round, with the hands that were laid open and scored."""

    number: int
    winner: int
    hands: tuple[Cards, ...]
    points: int
    turn: int  # the turn that ended it


@dataclass(frozen=True, slots=True)
class DosView(View):
    target: int
    scores: tuple[int, ...]
    round: int
    last_round: Round | None
    row: Cards
    player: int  # whose turn it is
    phase: Phase
    matched: Cards  # this turn's matches, not yet discards
    bonuses: int
    doubles: int  # this turn's double colour matches
    owed: int  # penalty cards that the player draws at the turn's end
    exposed: tuple[int | None, ...]  # for each exposed seat, the step that exposed it
    drawn: Card | None  # the card that this seat has just drawn, in its own turn
    reshuffled: Cards  # the discards that the stock was last made of, in deck order
