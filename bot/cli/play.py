"""The `durakdos play` command."""

import errno
import os
import sys
from typing import Annotated
lazy import asyncio
lazy from math import inf

import typer

lazy from bot.adapters.terminal import Display, InputReader, Prompt, play_demo_game
lazy from bot.app import open_terminal_session
lazy from bot.config import Config, load
lazy from bot.features.tables.limits import NO_DELAYS, Delays
lazy from bot.games import GAME_DEFINITIONS
lazy from bot.games.lexer import normalize_text
lazy from engine.ai.players import LEVELS

_PIPE_TIMEOUT_SECONDS = 0.5  # how long to wait for a pipe's first line before dealing


def play(
    game: Annotated[
        str, typer.Argument(metavar="[durak|dos]", help="The game.", show_default=False)
    ] = "durak",
    players: Annotated[int, typer.Option(metavar="N", help="Seats, yours among them.")] = 2,
    level: Annotated[
        str, typer.Option(metavar="easy|normal|hard", help="How well the computers play.")
    ] = "normal",
) -> None:
    """Play against the computer, right here. It needs no token and saves nothing."""
    try:
        asyncio.run(_run_game(*_parse_arguments(game, players, level)))
    except KeyboardInterrupt:
        if sys.stdout and sys.stdout.isatty():
            print()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows uses EINVAL.
            raise
        # The pipe is closed. Redirect stdout, or Python's final flush would fail at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parse_arguments(game_name: str, player_count: int, level: str) -> tuple[str, int, str]:
    for definition in GAME_DEFINITIONS.values():
        if normalize_text(game_name) in map(normalize_text, (definition.name, *definition.aliases)):
            break
    else:
        raise typer.BadParameter(f"the games are {' and '.join(GAME_DEFINITIONS)}.")
    if player_count not in (player_counts := definition.lobby_rules.get_player_counts({})):
        raise typer.BadParameter(
            f"{definition.title} seats {player_counts[0]} to {player_counts[-1]} players."
        )
    if normalize_text(level) not in LEVELS:
        raise typer.BadParameter(f"the levels are {', '.join(LEVELS)}.")
    return definition.name, player_count, normalize_text(level)


async def _run_game(game_type: str, player_count: int, level: str) -> None:
    config = Config(database=":memory:", language=load().language, turn_seconds=0)
    reader, display = InputReader(sys.stdin), Display()

    if not await reader.is_empty_pipe(_PIPE_TIMEOUT_SECONDS):
        delays = Delays(callback_burst=inf) if reader.is_interactive else NO_DELAYS
        async with open_terminal_session(config, delays) as session:
            await Prompt(session, reader, display).play_game(game_type, player_count, level)
    if await reader.is_empty_pipe(_PIPE_TIMEOUT_SECONDS):
        # The manual clock skips these delays, which only get each move narrated separately.
        delays = Delays(computer_move=(0.1, 0.2), computer_call=(0.1, 0.2))
        async with open_terminal_session(config, delays) as session:
            await play_demo_game(session, display, game_type)
