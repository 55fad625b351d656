"""Stores references to posted messages, and the digests of their content."""

from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from bot.core import Address, Channel, User
from bot.storage.database import Database
from bot.storage.schema import build_upsert, messages, shown, tables, tournaments

type ScreenDigests = Mapping[tuple[str, str], int]  # keyed by (owner id, message name)


@dataclass(frozen=True, slots=True)
class StoredMessage:
    """A posted message that delivery keeps up to date."""

    owner_id: str  # a table id or a tournament id
    name: str  # unique among its owner's messages
    recipient: Address
    ref: str


class MessageRepository:
    """Stores message references. Each call is one transaction, and may raise `StorageError`."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def list_messages(self) -> list[StoredMessage]:
        return await self._db.read(_list_messages)

    async def save_message(self, message: StoredMessage) -> None:
        await self._db.write(_save_message, message)

    async def delete_message(self, owner_id: str, name: str) -> None:
        delete = messages.delete().where(messages.c.owner_id == owner_id, messages.c.name == name)
        await self._db.write(lambda db: db.execute(delete).rowcount)

    async def save_digests(self, digests: ScreenDigests) -> None:
        await self._db.write(_save_digests, digests)

    async def pop_digests(self) -> ScreenDigests:
        """Read and delete the digests, which a crash would leave out of date."""
        return await self._db.write(_pop_digests)


def delete_owner_messages(db: sa.Connection, owner_id: str) -> None:
    db.execute(messages.delete().where(messages.c.owner_id == owner_id))


def _list_messages(db: sa.Connection) -> list[StoredMessage]:
    rows = db.execute(sa.select(messages).order_by(messages.c.owner_id, messages.c.name))
    return [
        StoredMessage(
            owner_id,
            name,
            User(platform, address)
            if channel_id is None
            else Channel(platform, address, channel_id),
            ref,
        )
        for owner_id, name, platform, address, channel_id, ref in rows
    ]


def _save_message(db: sa.Connection, message: StoredMessage) -> None:
    # A send can complete after its owner is deleted, and must not leave an orphaned row.
    is_table = sa.exists().where(tables.c.id == message.owner_id, ~tables.c.aside)
    is_tournament = sa.exists().where(tournaments.c.id == message.owner_id)
    if not db.scalar(sa.select(is_table | is_tournament)):
        return
    recipient = message.recipient
    address, channel_id = (
        (recipient.id, None)
        if isinstance(recipient, User)
        else (recipient.group_id, recipient.channel_id)
    )
    values = {
        "platform": recipient.platform,
        "address": address,
        "channel": channel_id,
        "ref": message.ref,
    }
    db.execute(
        build_upsert(db, messages)
        .values(owner_id=message.owner_id, name=message.name, **values)
        .on_conflict_do_update(index_elements=["owner_id", "name"], set_=values)
    )


def _save_digests(db: sa.Connection, digests: ScreenDigests) -> None:
    db.execute(shown.delete())
    if rows := [
        {"table_id": owner_id, "name": name, "digest": digest}
        for (owner_id, name), digest in digests.items()
    ]:
        db.execute(shown.insert(), rows)


def _pop_digests(db: sa.Connection) -> ScreenDigests:
    rows = db.execute(sa.select(shown)).all()
    if rows:
        db.execute(shown.delete())
    return {(owner_id, name): digest for owner_id, name, digest in rows}
