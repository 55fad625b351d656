"""The rules of Durak and DOS, and computer players for both. No I/O and no clock."""

from engine.ai.players import suggest
from engine.cards import Card
from engine.errors import BadRecord, IllegalMove
from engine.game import Event, Game, Result, View
from engine.moves import Move
from engine.record import replay

__all__ = [
    "BadRecord",
    "Card",
    "Event",
    "Game",
    "IllegalMove",
    "Move",
    "Result",
    "View",
    "replay",
    "suggest",
]
