"""Loads a finished game for one of its players."""

import json
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from bot.features.users.people import select_display_name
from bot.storage.schema import games, people, results


@dataclass(frozen=True, slots=True)
class PastGame:
    id: int
    seat_index: int  # the requester's seat
    is_durak: bool  # whether the requester was the durak
    ended_at: float
    names: tuple[str | None, ...]  # None for a computer; empty for an erased person
    record: dict[str, Any] = field(repr=False)


def find_latest_game(
    db: sa.Connection, person_id: int, chat_id: int, game_id: int, table_id: str
) -> PastGame | None:
    """Return the person's latest game, filtered by `chat_id`, `game_id` and `table_id` if set."""
    query = sa.select(games, results.c.seat, results.c.durak).join_from(results, games)
    for column, value in (
        (results.c.chat, chat_id),
        (games.c.id, game_id),
        (games.c.table_id, table_id),
    ):
        query = query.where(column == value) if value else query
    person_query = query.where(results.c.person == person_id).order_by(results.c.game.desc())
    if not (row := db.execute(person_query.limit(1)).first()):
        return None
    names_query = sa.select(results.c.seat, select_display_name(row.chat)).join_from(
        results, people
    )
    names = {
        player.seat: player.name
        for player in db.execute(names_query.where(results.c.game == row.id))
    }
    record = json.loads(row.record)
    seat_names = tuple(map(names.get, range(record["players"])))
    return PastGame(row.id, row.seat, row.durak, row.ended, seat_names, record)
