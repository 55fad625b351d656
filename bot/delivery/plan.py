"""What a feature tells the reconciler about each message that should exist."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from bot.core import Address, Screen
from bot.core.models import Route


class MessageRole(Enum):
    BOARD = auto()
    TURN = auto()  # the hand of a player whose turn timer is about to start
    HAND = auto()
    REMINDER = auto()  # or any other message that is posted to notify


class MessagePlan(NamedTuple):
    """The intended content and recipient of one message."""

    address: Address
    role: MessageRole
    build_screen: Callable[[], Screen]
    route: Route | None = None  # set only for a hand
    is_paused: bool = False  # nothing is sent for now
    is_edit_only: bool = False  # edit an existing message, but never post one


class Progress(NamedTuple):
    """The current state of the table or tournament that owns a message."""

    step: int  # -1 before the deal
    is_throttled: bool  # the owner changes often, so board edits are spaced out
    is_closed: bool
    moved_at: float = 0.0
    human_count: int = 0

    @property
    def is_closed_lobby(self) -> bool:
        """Whether the owner closed before the deal. Its messages are edited but never reposted."""
        return self.is_closed and self.step < 0
