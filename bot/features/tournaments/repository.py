"""Stores tournaments and the titles of their winners.

A tournament's row holds only person ids. Names are read from the `people` table.
"""

import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import sqlalchemy as sa

from bot.core import NULL_USER, Person, User
from bot.core.errors import VersionConflictError
from bot.core.logs import get_logger
from bot.features.tournaments.models import Entrant, Tournament
from bot.features.users import people
from bot.storage.codec import decode_json, encode_json
from bot.storage.database import Database
from bot.storage.messages import delete_owner_messages
from bot.storage.schema import build_upsert, games, results, titles, tournaments
from bot.storage.schema import people as people_rows

log = get_logger(__name__)

TableResult = tuple[Sequence[int], Sequence[int]]  # finish positions, and forfeited seats

_PROFILE_FIELDS = {field.name for field in fields(Person)} - {"id"}
_PERSONAL_FIELDS = {"entrants": {"__all__": {"nickname": True, "person": _PROFILE_FIELDS}}}


class TournamentRepository:
    """Stores tournaments. Each call is one transaction, and may raise `StorageError`."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def save_tournament(self, tournament: Tournament, champion_ids: Sequence[int]) -> None:
        """Insert `tournament` if its version is 1, or else update the previous version's row."""
        await self._db.write(_save_tournament, tournament, champion_ids)

    async def load_tournaments(self, tournament_id: str = "") -> list[Tournament]:
        """Return the tournament `tournament_id`, or all if it is empty. Skip unreadable rows."""
        return await self._db.read(_load_tournaments, tournament_id)

    async def delete_tournament(self, tournament_id: str) -> None:
        await self._db.write(_delete_tournament, tournament_id)

    async def find_result(self, tournament_id: str, table_id: str) -> TableResult | None:
        return await self._db.read(_find_result, tournament_id, table_id)


def _save_tournament(
    db: sa.Connection, tournament: Tournament, champion_ids: Sequence[int]
) -> None:
    version, leaderboard_id = tournament.version, tournament.location.leaderboard_id
    row = {
        "chat": tournament.location.chat_id,
        "version": version,
        "state": encode_json(tournament, exclude=_PERSONAL_FIELDS),
    }
    if version == 1:
        last_game_id = db.scalar(sa.select(sa.func.max(games.c.id))) or 0
        db.execute(tournaments.insert(), {"id": tournament.id, "last_game": last_game_id, **row})
    else:
        condition = (tournaments.c.id == tournament.id) & (tournaments.c.version == version - 1)
        if not db.execute(tournaments.update().where(condition).values(row)).rowcount:
            raise VersionConflictError(
                f"Tournament {tournament.id} is not at version {version - 1}."
            )
    for person_id in champion_ids:
        title = {"person": person_id, "tournament": tournament.id, "chat": leaderboard_id}
        insert = build_upsert(db, titles).values(
            **title, kind=tournament.game_type, won=tournament.ended_at
        )
        db.execute(insert.on_conflict_do_nothing())


def _delete_tournament(db: sa.Connection, tournament_id: str) -> None:
    db.execute(tournaments.delete().where(tournaments.c.id == tournament_id))
    delete_owner_messages(db, tournament_id)


def _load_tournaments(db: sa.Connection, tournament_id: str) -> list[Tournament]:
    condition = tournaments.c.id == tournament_id if tournament_id else sa.true()
    loaded = []
    for row in db.execute(sa.select(tournaments).where(condition)).all():
        try:
            stored_entrants = {**json.loads(row.state)}.get("entrants", ())
            entrants = [_load_entrant(db, row.chat, stored) for stored in stored_entrants]
            loaded.append(decode_json(Tournament, row.state, entrants=entrants))
        except (ValueError, TypeError, KeyError) as error:
            log.error("tournament_unreadable", tournament=row.id, error=type(error).__name__)
    return sorted(loaded, key=lambda tournament: tournament.opened_at)


def _find_result(db: sa.Connection, tournament_id: str, table_id: str) -> TableResult | None:
    last_game_query = sa.select(tournaments.c.last_game).where(tournaments.c.id == tournament_id)
    later_games = sa.select(games.c.id, games.c.record).where(
        games.c.id > last_game_query.scalar_subquery()
    )
    if not (game := db.execute(later_games.where(games.c.table_id == table_id)).first()):
        return None
    positions_query = (
        sa.select(results.c.place).where(results.c.game == game.id).order_by(results.c.seat)
    )
    return db.scalars(positions_query).all(), json.loads(game.record).get("forfeits", [])


def _load_entrant(db: sa.Connection, chat_id: int, stored: dict[str, Any]) -> object:
    """Add the excluded fields to `stored`, or return an anonymous entrant after an erasure."""
    person_id = int(stored["person"]["id"])
    row = db.execute(sa.select(people_rows).where(people_rows.c.id == person_id)).first()
    person = row and row.account and people.find_person(db, User(row.platform, row.account))
    if not person:
        return Entrant(Person(person_id, NULL_USER, ""), is_sitting_out=True, has_left=True)
    return stored | {"person": person, "nickname": people.get_nickname(db, person_id, chat_id)}
