"""Stores chats and their settings, and migrates a group to its new platform id."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from bot.core import Address, Channel, Chat, User
from bot.core.errors import StorageError
from bot.storage.codec import decode_json, encode_json
from bot.storage.schema import build_upsert, chats, people, results

# Moves the results of the first chat id to the second.
type MergeHook = Callable[[sa.Connection, int, int], None]


def match_chat(platform: str, is_private: bool, address: str) -> sa.ColumnElement[bool]:
    return sa.and_(
        chats.c.platform == platform, chats.c.private == is_private, chats.c.address == address
    )


def _get_chat_key(address: Address) -> tuple[str, bool, str]:
    if isinstance(address, User):
        return address.platform, True, address.id
    return address.platform, False, address.group_id


def find_chat(db: sa.Connection, address: Address) -> Chat | None:
    """Find a chat by its platform id, or by its former id for a message sent before a migration."""
    row = db.execute(sa.select(chats).where(match_chat(*_get_chat_key(address)))).first()
    if not row and isinstance(address, Channel):
        condition = _match_former_address(
            address.platform, address.group_id
        ) & chats.c.address.is_not(None)
        row = db.execute(sa.select(chats).where(condition)).first()
    return _row_to_chat(row) if row else None


def _match_former_address(platform: str, address: str) -> sa.ColumnElement[bool]:
    return (chats.c.former_address == address) & (chats.c.platform == platform)


def _row_to_chat(row: Any) -> Chat:
    return decode_json(Chat, row.settings, id=row.id, former_id=row.former_address or "")


def update_chat(db: sa.Connection, chat_id: int, transform: Callable[[Chat], Chat]) -> Chat:
    before = _row_to_chat(db.execute(sa.select(chats).where(chats.c.id == chat_id)).one())
    if (after := transform(before)) != before:
        save_chat(db, after)
    return after


def add_chat(db: sa.Connection, address: Address) -> Chat:
    if chat := find_chat(db, address):
        return chat
    platform, is_private, platform_id = _get_chat_key(address)
    db.execute(
        build_upsert(db, chats)
        .values(platform=platform, private=is_private, address=platform_id, settings="{}")
        .on_conflict_do_nothing()
    )
    chat = find_chat(db, address)
    assert chat is not None
    return chat


def save_chat(db: sa.Connection, chat: Chat) -> None:
    settings = encode_json(chat, exclude={"id", "former_id"})
    update = chats.update().where(chats.c.id == chat.id).values(settings=settings)
    if not db.execute(update).rowcount:
        raise StorageError(f"No row of chats has id {chat.id}.")


def migrate_chat(
    db: sa.Connection, platform: str, old_id: str, new_id: str, merge: MergeHook
) -> int:
    """Move a group from `old_id` to `new_id`, and return its chat id.

    Any chat that was already created for `new_id` is merged into it.
    """
    chat_id = add_chat(db, Channel(platform, old_id)).id
    has_new_id = match_chat(platform, False, new_id)
    if db.scalar(sa.select(chats.c.former_address).where(has_new_id)) == old_id:
        chat_id = db.execute(sa.select(chats.c.id).where(has_new_id)).scalar_one()
    elif old_id != new_id:
        db.execute(chats.update().where(has_new_id).values(address=None, former_address=new_id))
        db.execute(
            chats.update()
            .where(chats.c.id == chat_id)
            .values(address=new_id, former_address=old_id)
        )
    is_displaced = _match_former_address(platform, new_id) & chats.c.address.is_(None)
    for other_id in db.scalars(sa.select(chats.c.id).where(is_displaced)).all():
        merge(db, other_id, chat_id)
    return chat_id


def list_migration_candidates(
    db: sa.Connection, channel: Channel, user: User, limit: int
) -> Sequence[str]:
    """Return the ids of the groups that may have migrated to the group of `channel`.

    Groups where `user` has played come first, then the newest. A migration always makes the id
    longer.
    """
    person_query = sa.select(people.c.id).where(
        people.c.platform == user.platform, people.c.account == user.id
    )
    played_in = sa.select(results.c.chat).where(results.c.person.in_(person_query))
    has_shorter_id = sa.func.length(chats.c.address) < len(channel.group_id)
    groups = sa.select(chats.c.address).where(
        chats.c.platform == channel.platform, ~chats.c.private, has_shorter_id
    )
    ordered = groups.order_by(chats.c.id.in_(played_in).desc(), chats.c.id.desc())
    return db.scalars(ordered.limit(limit)).all()
