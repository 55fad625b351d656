"""Determines from their contents whether two copies come from the same database.

A file name cannot determine this, because a path may hold different databases over time. Rows of
`games`, `people` and `chats` are never deleted or renumbered, so they identify a database in every
schema version.
"""

from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from bot.storage import engines, files, migrator

_SAMPLE_SIZE = 1000

type GameKey = tuple[int, float, str | None]  # id, end time, table id
type Accounts = dict[int, tuple[str, str] | None]  # by person id; None once erased


@dataclass(frozen=True)
class Fingerprint:
    first_game: GameKey | None
    first_accounts: Accounts
    max_chat_id: int

    @property
    def is_empty(self) -> bool:
        return not (self.first_game or self.first_accounts or self.max_chat_id)

    def is_copy_of(self, database: Fingerprint) -> bool:
        """Compare the first finished game; without one, require `database` to hold these people."""
        if self.first_game:
            return self.first_game == database.first_game
        return self.max_chat_id <= database.max_chat_id and contains_accounts(
            database.first_accounts, self.first_accounts
        )


EMPTY_FINGERPRINT = Fingerprint(None, {}, 0)


def contains_accounts(later: Accounts, earlier: Accounts) -> bool:
    """Return whether every person in `earlier` is unchanged or erased in `later`."""
    return all(
        person_id in later and later[person_id] in (account, None)
        for person_id, account in earlier.items()
    )


def read_accounts(db: sa.Connection, limit: int = 2**62) -> Accounts:
    query = sa.text("SELECT id, platform, account FROM people ORDER BY id LIMIT :limit")
    return {
        row.id: None if row.account is None else (row.platform, row.account)
        for row in db.execute(query, {"limit": limit})
    }


def read_game_key(db: sa.Connection, game_id: int | None) -> GameKey | None:
    if game_id is None:
        return None
    # Schema 1 has no table_id column.
    query = sa.text("SELECT * FROM games WHERE id = :id")
    row = db.execute(query, {"id": game_id}).mappings().first()
    return (row["id"], row["ended"], row.get("table_id")) if row else None


def read_max_id(db: sa.Connection, table_name: str) -> int:
    return int(db.scalar(sa.select(sa.func.max(sa.table(table_name, sa.column("id")).c.id))) or 0)


def read_fingerprint(db: sa.Connection) -> Fingerprint:
    first_game = read_game_key(db, db.scalar(sa.text("SELECT min(id) FROM games")))
    return Fingerprint(first_game, read_accounts(db, _SAMPLE_SIZE), read_max_id(db, "chats"))


def read_backup_fingerprint(file: Path) -> Fingerprint | None:
    """Return None if `file` cannot be read."""
    try:
        with files.connect_read_only(file) as db:
            return read_fingerprint(db)
    except files.READ_ERRORS:
        return None


async def read_database_fingerprint(database: str) -> Fingerprint:
    """Return `EMPTY_FINGERPRINT` if `database` has not been created. Raises `OperatorError`."""
    with engines.translate_errors(database):
        if not await migrator.read_stored_version(database):
            return EMPTY_FINGERPRINT
        async with engines.open_engine(database, read_only=True) as engine, engine.connect() as db:
            return await db.run_sync(read_fingerprint)
