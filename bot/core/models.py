"""Value types for users, chats and message addresses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Flag

from engine.game import RuleValue

Rules = Mapping[str, RuleValue]

WEB_PLATFORM = "web"  # the platform of web client users who have no chat account


@dataclass(frozen=True, slots=True)
class User:
    """An account on a platform. It is also the address of its private chat with the bot."""

    platform: str
    id: str

    @property
    def has_account(self) -> bool:
        return self.platform != WEB_PLATFORM


@dataclass(frozen=True, slots=True)
class Channel:
    """A public address: a Telegram group and topic, or a Discord server and channel or thread."""

    platform: str
    group_id: str
    channel_id: str = ""
    # A Telegram reply or comment thread. Messages are sent to it, but equality ignores it.
    thread_id: str = field(default="", compare=False)


Address = User | Channel
NULL_USER = User("", "")
TURN_SECONDS_CHOICES = (30, 60, 120, 300, 0)  # 0 means no limit
CLAIM_AFTER_SECONDS = 86400  # the wait for a move before a claim, if there is no turn limit


@dataclass(frozen=True, slots=True)
class Person:
    """The profile of a user who has played or changed a setting.

    After erasure, `user` is `NULL_USER`.
    """

    id: int  # the database id; 0 until first saved
    user: User
    name: str
    language: str = ""  # empty unless the user chose one
    text_only: bool = False
    has_opened_dm: bool = False  # the user has sent the bot a private message
    game_counts: Mapping[str, int] = field(default_factory=dict)  # finished games by game type
    username: str = ""  # without the leading @
    prefers_group_hand: bool = False  # show the hand in the group, as an ephemeral message


@dataclass(frozen=True, slots=True)
class TurnSettings:
    """A table's turn limit, automatic moves and seat rotation."""

    turn_seconds: int = 60  # 0 for no limit
    forced_moves: bool = True
    auto_calls: bool = False
    loser_sits_out: bool = False  # at a rematch, the first on the waitlist replaces the loser


@dataclass(frozen=True, slots=True)
class Chat:
    """A group, a server, or one person's private chat: the scope of settings and leaderboards."""

    id: int  # the database id
    language: str = ""  # empty until the first table opens or an admin sets it
    turn_settings: TurnSettings | None = None
    text_only: bool = False
    channel_ids: tuple[str, ...] = ()  # where games are allowed; empty allows all
    last_game_type: str = ""
    rules: Mapping[str, Rules] = field(default_factory=dict)  # last used, by game type
    is_greeted: bool = False
    former_id: str = ""  # the previous platform id, if the group has migrated
    uses_threads: bool = False  # create a thread for each table, if the platform can


class Route(Flag):
    """A delivery route for a player's hand. The values are stored."""

    DM = 1  # the private chat; in the terminal, the screen
    GROUP = 2  # an ephemeral message beside the board
    WEB = 4  # the web client, which renders the hand without a message
