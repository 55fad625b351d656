"""Reads and writes people, chats and web sessions."""

from collections.abc import Callable, Sequence

from bot.core import Address, Channel, Chat, Person, User
from bot.features.users import chats, erasure, people, sessions
from bot.features.users.sessions import Session
from bot.storage.database import Database


class UserRepository:
    """Stores user data. Each call is one transaction, and may raise `StorageError`."""

    def __init__(
        self, database: Database, merge_chat: chats.MergeHook, erase_references: erasure.ErasureHook
    ) -> None:
        """The hooks update other features' rows, within the same transaction."""
        self._db, self._merge_chat, self._erase_references = database, merge_chat, erase_references

    async def find_person(self, user: User) -> Person | None:
        return await self._db.read(people.find_person, user)

    async def save_person(self, person: Person) -> Person:
        """Upsert `person` by `user`, and return it with its stored id and game counts."""
        return await self._db.write(people.save_person, person)

    async def list_players(self, chat_id: int, user: User | None = None) -> list[Person]:
        """Return the chat's recent players, or only `user` if they ever finished a game there."""
        return await self._db.read(people.list_players, chat_id, user)

    async def get_nickname(self, person_id: int, chat_id: int) -> str:
        return await self._db.read(people.get_nickname, person_id, chat_id)

    async def save_nickname(self, person_id: int, chat_id: int, name: str) -> None:
        """Store the nickname, or delete it if `name` is empty."""
        await self._db.write(people.save_nickname, person_id, chat_id, name)

    async def add_session(self, digest: str, session: Session, now: float) -> None:
        await self._db.write(sessions.add_session, digest, session, now)

    async def find_session(self, digest: str, now: float) -> Session | None:
        return await self._db.read(sessions.find_session, digest, now)

    async def rebase_sessions(self, resumed_at: float) -> None:
        await self._db.write(sessions.rebase_expiry, resumed_at)

    async def renew_session(self, digest: str, expires_at: float) -> None:
        await self._db.write(sessions.renew_session, digest, expires_at)

    async def get_or_create_chat(self, address: Address) -> Chat:
        """Return the chat of a channel's group, or a user's private chat, creating it if needed."""
        return await self.find_chat(address) or await self._db.write(chats.add_chat, address)

    async def find_chat(self, address: Address) -> Chat | None:
        return await self._db.read(chats.find_chat, address)

    async def update_chat(self, chat_id: int, transform: Callable[[Chat], Chat]) -> Chat:
        """Apply `transform` to the stored chat in one transaction, so that no update is lost."""
        return await self._db.write(chats.update_chat, chat_id, transform)

    async def save_chat(self, chat: Chat) -> None:
        await self._db.write(chats.save_chat, chat)

    async def migrate_chat(self, platform: str, old_id: str, new_id: str) -> int:
        """Move a group to `new_id`, merge any chat created for that id, and return its chat id."""
        return await self._db.write(chats.migrate_chat, platform, old_id, new_id, self._merge_chat)

    async def list_migration_candidates(
        self, channel: Channel, user: User, limit: int
    ) -> Sequence[str]:
        return await self._db.read(chats.list_migration_candidates, channel, user, limit)

    async def erase_person(self, person: Person) -> None:
        await self._db.write(erasure.erase_and_wipe, person, self._erase_references)
        await self._db.truncate_wal()
