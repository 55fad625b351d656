"""Parsing and presentation for each game. `bot.games.definition` declares the interface."""

from bot.games.definition import AnyGameDefinition
from bot.games.dos import DOS
from bot.games.durak import DURAK

GAME_DEFINITIONS: dict[str, AnyGameDefinition] = {DURAK.name: DURAK, DOS.name: DOS}
