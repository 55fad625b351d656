"""Stores the state and moves of tables."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import sqlalchemy as sa

from bot.core import Person
from bot.core.errors import StorageError, VersionConflictError
from bot.core.logs import get_logger
from bot.features.ratings import results
from bot.features.ratings.models import PlayerResult
from bot.features.tables.models import RecordedMove, Table
from bot.features.tables.private import PrivateState
from bot.storage.codec import decode_json, encode_json
from bot.storage.database import Database
from bot.storage.messages import delete_owner_messages
from bot.storage.schema import (
    moves,
    tables,
)

log = get_logger(__name__)

_MovesByIndex = dict[int, tuple[str, str | None]]  # values are (move, origin)


@dataclass(frozen=True, slots=True)
class TableChange:
    table: Table  # version 1 is inserted, any other must be the stored version + 1
    deal: Mapping[str, Any] | None = field(default=None, repr=False)  # the record without moves
    moves: tuple[RecordedMove, ...] = field(default=(), repr=False)
    first_move_index: int = 0  # the index of moves[0] in the record
    finishes: tuple[PlayerResult, ...] | None = None  # set only with the last move
    private: PrivateState = field(default_factory=PrivateState, repr=False)


@dataclass(frozen=True, slots=True)
class StoredTable:
    table: Table
    record: dict[str, Any] | None = field(repr=False)  # None before the deal
    private: PrivateState = field(default_factory=PrivateState, repr=False)


def write_changes(db: sa.Connection, changes: Sequence[TableChange]) -> list[Table]:
    # Closing tables are written first, to free their slots for the tables being opened.
    closing_ids = {change.table.id for change in changes if change.table.close_reason}
    for change in sorted(changes, key=lambda change: change.table.id not in closing_ids):
        if not _is_move_only(change):
            _save_table(db, change)
    _update_tables(db, [change for change in changes if _is_move_only(change)])
    if rows := [row for change in changes for row in _build_move_rows(change)]:
        db.execute(moves.insert(), rows)
    return [
        change.table if change.finishes is None else _save_result(db, change) for change in changes
    ]


def _is_move_only(change: TableChange) -> bool:
    """Return whether `change` only adds moves to an open table, so its write order is free."""
    table = change.table
    return (
        bool(change.moves) and change.deal is None and table.version > 1 and not table.close_reason
    )


@cache
def _build_update_statement() -> sa.Update:
    """Build the versioned UPDATE once, since building it costs about as much as running it."""
    return tables.update().where(
        tables.c.id == sa.bindparam("table"),
        tables.c.version == sa.bindparam("before"),
        ~tables.c.aside,
    )


def _build_table_row(change: TableChange) -> dict[str, Any]:
    table = change.table
    return {
        "chat": table.location.chat_id,
        "spot": None if table.close_reason else table.location.slot,
        "version": table.version,
        "state": encode_json(table),
        "private_state": encode_json(change.private),
    }


def _update_tables(db: sa.Connection, changes: Sequence[TableChange]) -> None:
    """Update the tables in one statement, which is cheaper, if the driver reports row counts."""
    if len(changes) < 2 or not db.dialect.supports_sane_multi_rowcount:
        for change in changes:
            _save_table(db, change)
        return
    rows = [
        {"table": c.table.id, "before": c.table.version - 1, **_build_table_row(c)} for c in changes
    ]
    if db.execute(_build_update_statement(), rows).rowcount != len(rows):
        raise VersionConflictError(f"Version conflict in an update of {len(rows)} tables.")


def _save_table(db: sa.Connection, change: TableChange) -> None:
    table, row = change.table, _build_table_row(change)
    if change.deal is not None:
        row["deal"] = json.dumps(change.deal, default=dict)
    if table.version == 1:
        db.execute(tables.insert(), {"id": table.id, "scored": False, "aside": False, **row})
    elif not db.execute(
        _build_update_statement(), {"table": table.id, "before": table.version - 1, **row}
    ).rowcount:
        raise VersionConflictError(f"Table {table.id} is not at version {table.version - 1}.")


def _build_move_rows(change: TableChange) -> list[dict[str, Any]]:
    return [
        {
            "table_id": change.table.id,
            "number": move_index,
            "move": move.record_line,
            "origin": move.origin.value,
        }
        for move_index, move in enumerate(change.moves, change.first_move_index)
    ]


def _save_result(db: sa.Connection, change: TableChange) -> Table:
    table = change.table
    assert change.finishes is not None
    condition = tables.c.id == table.id
    is_scored, deal = db.execute(sa.select(tables.c.scored, tables.c.deal).where(condition)).one()
    if is_scored:
        raise VersionConflictError(f"Table {table.id} already has a result.")
    if deal is None:
        raise StorageError(f"Table {table.id} cannot finish before its deal.")
    record = _build_record(deal, _select_moves(db, condition)[table.id])
    for seat_index, rating in results.add_game(
        db, _summarize_game(table, record), change.finishes
    ).items():
        seat = table.seats[seat_index]
        table = table.with_seat(seat_index, replace(seat, score=replace(seat.score, rating=rating)))
    db.execute(tables.update().where(condition).values(scored=True, state=encode_json(table)))
    return table


def _summarize_game(table: Table, record: dict[str, Any]) -> results.FinishedGame:
    if table.forfeited_indexes:  # the moves alone would replay to a different result, or none
        record |= {
            "forfeits": table.forfeited_indexes,
            "places": [seat.score.finish_position for seat in table.seats],
        }
    is_computer_durak = any(seat.score.has_fool_cap and seat.person is None for seat in table.seats)
    return results.FinishedGame(
        table.id,
        table.location.leaderboard_id,
        table.game_type,
        table.timestamps.moved_at,
        is_computer_durak,
        record,
    )


def _select_moves(db: sa.Connection, condition: sa.ColumnElement[bool]) -> dict[str, _MovesByIndex]:
    moves_by_table: dict[str, _MovesByIndex] = defaultdict(dict)
    rows = db.execute(sa.select(moves).join(tables).where(condition)).all()
    for table_id, move_index, move, origin in rows:
        moves_by_table[table_id][move_index] = move, origin
    return moves_by_table


def _build_record(deal: str, moves_by_index: _MovesByIndex) -> dict[str, Any]:
    """Combine `deal` and the moves into a game record. Raise KeyError if a move is missing."""
    ordered_moves = [moves_by_index[move_index] for move_index in range(len(moves_by_index))]
    record = {**json.loads(deal), "moves": [move for move, _ in ordered_moves]}
    origins = [origin for _, origin in ordered_moves]
    return record | {"origins": origins} if any(origins) else record


def select_tables(
    db: sa.Connection, filters: Mapping[str, object]
) -> tuple[list[StoredTable], list[str]]:
    """Return the readable tables that match `filters`, and the ids of the corrupt ones."""
    condition = sa.and_(
        ~tables.c.aside, *(tables.c[name] == value for name, value in filters.items())
    )
    moves_by_table = _select_moves(db, condition)
    stored_tables, corrupt_ids = [], []
    for row in db.execute(sa.select(tables).where(condition).order_by(tables.c.id)).all():
        try:
            table = decode_json(Table, row.state)
            if (table.id, table.version) != (row.id, row.version):
                raise ValueError
            private = decode_json(PrivateState, row.private_state)
            record = None if row.deal is None else _build_record(row.deal, moves_by_table[row.id])
        except (ValueError, TypeError, KeyError) as error:
            log.error("table_set_aside", table=row.id, error=type(error).__name__)
            corrupt_ids.append(row.id)
        else:
            stored_tables.append(StoredTable(table, record, private))
    return stored_tables, corrupt_ids


def quarantine_table(db: sa.Connection, table_id: str) -> None:
    db.execute(tables.update().where(tables.c.id == table_id).values(aside=True, spot=None))
    delete_owner_messages(db, table_id)


def delete_table(db: sa.Connection, table_id: str) -> None:
    db.execute(tables.delete().where(tables.c.id == table_id))
    delete_owner_messages(db, table_id)


def erase_person_from_tables(db: sa.Connection, person: Person) -> None:
    search_terms = (
        json.dumps(text, ensure_ascii=False) for text in (person.user.id, person.name) if text
    )
    condition = sa.or_(*(tables.c.state.contains(term, autoescape=True) for term in search_terms))
    for row in db.execute(sa.select(tables.c.id, tables.c.state).where(condition)).all():
        try:
            table = decode_json(Table, row.state)
        except ValueError, TypeError:
            state = ""  # corrupt state is cleared, but the deal and moves remain
        else:
            seats = tuple(s.to_anonymous() if s.belongs_to(person.user) else s for s in table.seats)
            waitlist, removed_seats = (
                tuple(seat for seat in seat_list if not seat.belongs_to(person.user))
                for seat_list in (table.enrollment.waitlist, table.enrollment.removed_seats)
            )
            enrollment = replace(table.enrollment, waitlist=waitlist, removed_seats=removed_seats)
            state = encode_json(replace(table, seats=seats, enrollment=enrollment))
        db.execute(tables.update().where(tables.c.id == row.id).values(state=state))


class TableRepository:
    """Table storage. Each call is one transaction and raises `StorageError` on failure."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def commit_changes(self, *changes: TableChange) -> list[Table]:
        """Store `changes` atomically, and return the tables with any new ratings on their seats."""
        return await self._db.write_batched(write_changes, changes)

    async def list_tables(self, chat_id: int | None = None) -> list[StoredTable]:
        """Return all open and closed tables, or those of `chat_id`. Quarantine corrupt ones."""
        return await self._load_tables({} if chat_id is None else {"chat": chat_id})

    async def find_table(self, table_id: str) -> StoredTable | None:
        return next(iter(await self._load_tables({"id": table_id})), None)

    async def _load_tables(self, filters: dict[str, object]) -> list[StoredTable]:
        stored_tables, corrupt_ids = await self._db.read(select_tables, filters)
        for table_id in corrupt_ids:
            with suppress(StorageError):  # the next load retries the quarantine
                await self.quarantine_table(table_id)
        return stored_tables

    async def quarantine_table(self, table_id: str) -> None:
        """Keep a corrupt table's row for debugging, but free its slot and never load it again."""
        await self._db.write(quarantine_table, table_id)

    async def delete_table(self, table_id: str) -> None:
        """Delete a table with its moves and messages, but keep its result."""
        await self._db.write(delete_table, table_id)
