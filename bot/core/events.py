"""Events by which one feature notifies others without importing them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bot.core.models import Chat, Person, User


class EventBus:
    def __init__(self) -> None:
        self._handlers: defaultdict[type, list[Callable[[Any], Awaitable[None]]]]
        self._handlers = defaultdict(list)

    def subscribe[E](self, event_type: type[E], handler: Callable[[E], Awaitable[None]]) -> None:
        self._handlers[event_type].append(handler)

    async def publish(self, event: object) -> None:
        """Await each handler of `event`, the last subscriber first. An error stops the rest.

        Features subscribe in dependency order, so a tournament reacts before its tables do.
        Handlers must be idempotent, because the publisher retries after a storage error.
        """
        for handler in reversed(self._handlers[type(event)]):
            await handler(event)


@dataclass(frozen=True, slots=True)
class ChatIdChanged:
    """The platform reported a new id for a group. `ChatMigrated` follows once that is stored."""

    platform: str
    old_id: str
    new_id: str


@dataclass(frozen=True, slots=True)
class ChatMigrated:
    platform: str
    old_id: str
    new_id: str
    chat_id: int  # the group's database id


@dataclass(frozen=True, slots=True)
class ChatLost:
    """The bot was removed from a group, or one of the group's channels was deleted."""

    platform: str
    group_id: str
    channel_id: str | None  # None for the whole group
    removed_by: User | None


@dataclass(frozen=True, slots=True)
class ChatSettingChanged:
    chat: Chat
    admin: User
    name: str
    value: str


@dataclass(frozen=True, slots=True)
class MemberLeft:
    platform: str
    group_id: str
    user: User
    removed_by: User | None


@dataclass(frozen=True, slots=True)
class PersonUpdated:
    person: Person


@dataclass(frozen=True, slots=True)
class NicknameSeen:
    user: User
    chat_id: int
    nickname: str


@dataclass(frozen=True, slots=True)
class ErasureRequested:
    """Handlers must drop `person` from memory. The database rows are erased afterwards."""

    person: Person


@dataclass(frozen=True, slots=True)
class ConnectionChanged:
    platform: str
    is_connected: bool
