"""Erases a person's name and platform id, keeping the person id that results refer to."""

from collections.abc import Callable

import sqlalchemy as sa

from bot.core import NULL_USER, Person
from bot.features.users.chats import match_chat
from bot.storage.schema import (
    chats,
    departures,
    games,
    messages,
    nicknames,
    people,
    sessions,
    standings,
    tables,
)

# Removes a person from the stored JSON of other features.
type ErasureHook = Callable[[sa.Connection, Person], None]


def erase_and_wipe(db: sa.Connection, person: Person, erase_references: ErasureHook) -> None:
    if person.user == NULL_USER:
        return
    if db.dialect.name != "sqlite":
        erase_person(db, person, erase_references)
        return
    db.exec_driver_sql("PRAGMA foreign_keys = OFF")  # has no effect inside a transaction
    try:
        erase_person(db, person, erase_references)
        for table in (people, nicknames, chats, tables, messages):
            _rewrite_table(db, table.name)
        db.commit()
    finally:
        db.rollback()
        db.exec_driver_sql("PRAGMA foreign_keys = ON")


def _rewrite_table(db: sa.Connection, table_name: str) -> None:
    """Delete and reinsert every row of `table_name`, to wipe stale copies of erased rows.

    `PRAGMA secure_delete` wipes a row, but not copies from page splits. Emptying a table wipes all
    of its pages. VACUUM would too, but it also rewrites every stored game.
    """
    db.exec_driver_sql(f"CREATE TEMP TABLE kept AS SELECT * FROM {table_name}")
    db.exec_driver_sql(f"DELETE FROM {table_name}")
    db.exec_driver_sql(f"INSERT INTO {table_name} SELECT * FROM kept")
    db.exec_driver_sql("DROP TABLE kept")


def erase_person(db: sa.Connection, person: Person, erase_references: ErasureHook) -> None:
    """Remove `person` from every row. On SQLite the caller must still wipe the old pages."""
    user = person.user
    is_person = (people.c.platform == user.platform) & (people.c.account == user.id)
    person_id = db.scalar(
        people.update()
        .where(is_person)
        .values(platform="", account=None, name="", settings="{}")
        .returning(people.c.id)
    )
    if person_id:
        last_game_id = db.scalar(sa.select(sa.func.max(games.c.id))) or 0
        last_person_id = db.scalar(sa.select(sa.func.max(people.c.id)))
        db.execute(
            departures.insert().values(
                person=person_id, last_game=last_game_id, last_person=last_person_id
            )
        )
        for table in (nicknames, sessions):
            db.execute(table.delete().where(table.c.person == person_id))
    db.execute(
        standings.update().where(standings.c.person == (person_id or 0)).values(listed=False)
    )
    db.execute(
        chats.update()
        .where(match_chat(user.platform, True, user.id))
        .values(platform="", address=None, settings="{}")
    )
    is_recipient = (messages.c.platform == user.platform) & (messages.c.address == user.id)
    db.execute(messages.delete().where(is_recipient, messages.c.channel.is_(None)))
    erase_references(db, person)
