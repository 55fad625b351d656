"""Try again: a table that resumes a finished game from an earlier position."""

from dataclasses import replace

from bot.core import TurnSettings
from bot.core.errors import CommandError
from bot.features.ratings.past_games import PastGame
from bot.features.tables.models import (
    Deal,
    MoveOrigin,
    RecordedMove,
    Seat,
    Stage,
    TableLocation,
    TableSettings,
)
from bot.features.tables.operations.lobby import create_table
from bot.features.tables.operations.play import sync_with_game
from bot.features.tables.state import TableState, compute_fingerprint, replay_table
from bot.games import GAME_DEFINITIONS

_DEAL_KEYS = ("format", "game", "players", "dealer", "seed", "rules", "deck")


def create_retry_table(
    now: float,
    game: PastGame,
    move_number: int,
    location: TableLocation,
    language: str,
    player_seat: Seat,
    moment_id: str,
) -> TableState:
    """Return a table at the position before `move_number`, with hard computers and no turn limit.

    Like a lesson, the game is not recorded or rated. `moment_id` links its result back to the same
    moment of the review.
    """
    moves = game.record["moves"]
    if not 0 < move_number <= len(moves) or not moves[move_number - 1].startswith(
        f"{game.seat_index} "
    ):
        raise CommandError("stale")
    deal = {key: game.record[key] for key in _DEAL_KEYS if key in game.record}
    earlier_moves = moves[: move_number - 1]
    seats = tuple(
        player_seat if index == game.seat_index else Seat(None, difficulty="hard")
        for index in range(deal["players"])
    )
    turn_settings = TurnSettings(turn_seconds=0)
    settings = TableSettings(
        language, deal.get("rules", {}), turn_settings, is_lesson=True, retry_position_id=moment_id
    )
    table = replace(
        create_table(now, GAME_DEFINITIONS[deal["game"]], location, settings, seats),
        host_id=player_seat.person.id if player_seat.person else 0,
        stage=Stage.PLAYING,
        deal=Deal(
            dealer_index=deal.get("dealer", 0), fingerprint=compute_fingerprint(deal["seed"])
        ),
    )
    # The earlier moves are replayed, so they are attributed to the computer.
    played_moves = tuple(RecordedMove(line, MoveOrigin.COMPUTER) for line in earlier_moves)
    state = replace(
        replay_table(table, {**deal, "moves": earlier_moves}), unsaved_moves=played_moves
    )
    return sync_with_game(state, now, None, is_new_turn=True)
