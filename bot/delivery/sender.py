"""The interface that each platform adapter implements for delivery."""

from dataclasses import dataclass
from typing import Protocol

from bot.core import Address, Screen

# An ephemeral message's reference starts with this. It is never stored.
EPHEMERAL_PREFIX = "~"


@dataclass(frozen=True, slots=True)
class RateLimit:
    """A limit of `max_sends` sends in any window of `seconds`."""

    max_sends: int
    seconds: float


@dataclass(frozen=True, slots=True)
class RateLimits:
    """A platform's rate limits. The default is unlimited."""

    overall: tuple[RateLimit, ...] = ()
    group: tuple[RateLimit, ...] = ()
    private: tuple[RateLimit, ...] = ()
    board_edit_seconds: float = 0.0  # the minimum interval between edits of a board in play
    allows_bursts: bool = True  # a private chat accepts two sends in quick succession
    per_channel: bool = False  # the `group` limits apply to each channel separately
    ephemeral_in_group: bool = False  # ephemeral messages count against the `group` limits


class SendError(Exception):
    """A send failed. It is retried with backoff, unless a subclass specifies otherwise."""


class RateLimitError(SendError):
    """The platform requires a pause of `seconds` before the next send to this chat."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"wait {seconds} s")
        self.seconds = seconds


class MessageNotFoundError(SendError):
    """The message was deleted or cannot be edited, so a new one must be posted."""


class SendPermissionError(SendError):
    """The bot lacks permission to write in this chat. The send is retried with backoff."""


class ChatUnreachableError(SendError):
    """The private chat is closed to the bot, or the group, channel or topic no longer exists."""


class ChatMigratedError(SendError):
    """The group has a new id."""

    def __init__(self, new_group_id: str) -> None:
        super().__init__("the chat has moved")
        self.new_group_id = new_group_id


class AttachmentRejectedError(SendError):
    """The platform rejected the screen's picture or file. The text alone may be accepted."""


class Sender(Protocol):
    """A platform's message API.

    Each async method makes one API call, only to the given address, and raises only `SendError`.
    """

    rate_limits: RateLimits

    async def post_message(self, screen: Screen, png: bytes | None) -> str:
        """Post `screen`, with `png` as its picture if given. Return the message reference."""

    async def edit_message(self, message_ref: str, screen: Screen, png: bytes | None) -> None: ...

    async def delete_message(self, address: Address, message_ref: str) -> None: ...

    def build_link(self, payload: str) -> str:
        """Return a URL that opens the bot's private chat and, if it can, sends `/start payload`."""

    def build_share_link(self, payload: str, text: str) -> str:
        """Return a URL that shares the link for `payload`, or "" if the platform has none."""


@dataclass(frozen=True, slots=True)
class BotIdentity:
    """The name of the bot that a token belongs to, and the URL that adds it to a group."""

    name: str
    invite_url: str
