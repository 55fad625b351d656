"""The request that an adapter passes in for a command or callback, and the reply to it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from bot.core import Channel, Screen, User


class PlatformQueryError(Exception):
    """A platform query about a group failed."""


class Group:
    """Platform queries about a request's group. Adapters override the defaults."""

    may_have_migrated = False  # the group may have had another id
    has_threads = False

    async def has_admin(self, user: User) -> bool:
        return False

    def is_possible_former_id(self, group_id: str) -> bool:
        return False

    async def find_former_id(self, group_ids: Sequence[str]) -> str:
        """Return the one of `group_ids` that this group migrated from, or ""."""
        return ""

    async def create_thread(self, name: str) -> str:
        """Create a thread in the request's channel. Return its id, or "" if that is impossible."""
        return ""

    def get_channel_url(self, channel_id: str) -> str:
        return ""


async def _return_false() -> bool:
    return False


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    user: User
    name: str  # the account's display name
    nickname: str | None = None  # None if the platform has no group nicknames; empty if unset
    username: str = ""  # without the leading @
    channel: Channel | None  # None in a private chat
    locale: str = ""  # the locale of the user's client
    title: str = ""  # the group's or channel's name
    channel_url: str = ""
    parent_channel_id: str | None = None  # set if `channel` is a thread
    group: Group = field(default_factory=Group)
    is_admin: Callable[[], Awaitable[bool]] = _return_false  # queried only when needed
    is_moderator: bool = False  # may stop a game or remove a player, even if not an admin
    is_anonymous: bool = False  # sent in a chat's name, so `user` is not a person
    supports_ephemeral: bool = False  # any private screen can be shown in the channel
    supports_group_hand: bool = False  # a hand can be shown privately in the channel
    supports_live_reply: bool = False  # a reply can be updated as a hand, even with a closed DM
    is_web: bool = False  # from the web client; treated as a private chat
    can_post: bool = True  # the bot may post a board in the channel
    id: str = ""  # equal for duplicate deliveries
    age_seconds: float = 0.0  # since it was sent, by the platform's clock
    has_slash: bool = True  # False for plain text in a private chat
    mentioned_user: User | None = None  # mentioned in the command's text
    replied_to_user: User | None = None  # the author of the message replied to
    message_ref: str = ""  # the message that has the button, or that is replied to


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """The response to a request. Boards and hands are sent separately, by the reconciler.

    A reply with no `screen` and no `url` means that the request succeeded and needs no message. A
    private screen goes only to the requesting user, and a public one goes to the channel.
    """

    screen: Screen | None = None
    is_notice: bool = False  # at most 200 characters of text, so it fits a pop-up
    edit_source: bool = False  # replace the message that has the button
    fallback: Screen | None = None  # posted in the channel if `screen` is undeliverable
    undo: Callable[[], Awaitable[None]] | None = None  # awaited if a group hand cannot be shown
    url: str = (
        ""  # a `Sender.build_link` URL to open; never set if the request `supports_ephemeral`
    )
    hand_table_id: str = ""  # `screen` is the user's hand at this table: keep it updated
    error_code: str = ""  # set if the request was rejected
    # Awaits the reply whose screen replaces this one. That reply may have a `next_reply` too.
    next_reply: Callable[[], Awaitable[Reply]] | None = None


EMPTY_REPLY = Reply()
