"""The terminal platform's sender, which buffers messages until they are printed."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count

from bot.adapters.terminal.clock import ManualClock
from bot.commands import CommandDispatcher
from bot.core import Address, Screen
from bot.delivery import Delivery
from bot.delivery.sender import RateLimits
from bot.features.tables.cache import TableCache
from bot.features.users.repository import UserRepository

PLATFORM = "terminal"


class BufferedSender:
    """A `Sender` that keeps only the newest screen of each message."""

    rate_limits = RateLimits()

    def __init__(self) -> None:
        self.pending_screens: dict[str, Screen] = {}
        self._message_ids = count(1)

    async def post_message(self, screen: Screen, png: bytes | None) -> str:
        message = self.allocate_message_ref()
        await self.edit_message(message, screen, png)
        return message

    async def edit_message(self, message_ref: str, screen: Screen, png: bytes | None) -> None:
        if screen.title or not screen.should_notify:  # Drops reminders; the prompt replaces them.
            self.pending_screens[message_ref] = screen

    async def delete_message(self, address: Address, message_ref: str) -> None:
        self.pending_screens.pop(message_ref, None)

    def build_link(self, payload: str) -> str:
        return ""

    def build_share_link(self, payload: str, text: str) -> str:
        return ""

    def allocate_message_ref(self) -> str:
        return str(next(self._message_ids))

    def pop_screens(self) -> list[tuple[str, Screen]]:
        """Remove and return the changed messages, in the order in which they were posted."""
        screens, self.pending_screens = self.pending_screens, {}
        return sorted(screens.items(), key=lambda item: int(item[0]))


@dataclass(frozen=True, slots=True)
class TerminalSession:
    """The components of a running app that the terminal adapter uses."""

    dispatcher: CommandDispatcher
    delivery: Delivery
    tables: TableCache
    users: UserRepository
    clock: ManualClock
    wait_until_idle: Callable[[], Awaitable[None]]
    language: str

    def attach_sender(self) -> BufferedSender:
        sender = BufferedSender()
        self.delivery.attach_sender(PLATFORM, sender)
        return sender
