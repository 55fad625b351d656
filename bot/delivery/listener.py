"""The callbacks by which delivery reports to the feature that owns a message."""

from abc import ABC, abstractmethod

from bot.core import User


class MessageListener(ABC):
    """The owner of messages. `owner_id` is the id of the table or tournament that they show."""

    @abstractmethod
    def update_messages(self, owner_id: str) -> None:
        """Pass the owner's current plans to `Reconciler.apply_plans`."""

    @abstractmethod
    def retry_dm(self, user: User) -> None:
        """Retry the messages to `user`, whose private chat may be open now."""

    @abstractmethod
    def list_owners_in_group(self, platform: str, group_id: str) -> list[str]:
        """Return the ids of the owners that have messages in this group."""

    @abstractmethod
    def record_dm_status(self, owner_id: str, user: User, is_open: bool) -> None:
        """Record whether the private chat of `user` accepts messages."""

    @abstractmethod
    async def handle_board_lost(self, owner_id: str) -> None:
        """Handle the permanent loss of the channel that holds the owner's main message."""

    def record_hand_delivery(self, owner_id: str, user: User, step: int, delivered: bool) -> None:
        """Record that the hand of `user` at `step` was delivered, or cannot be."""

    async def handle_dm_used(self, owner_id: str, user: User) -> None:
        """Record that `user` pressed a button on, or requested, the copy in their private chat."""

    async def handle_ephemeral_shown(self, owner_id: str, user: User) -> None:
        """Record that `user` has an ephemeral copy in the group."""

    async def handle_ephemeral_lost(self, owner_id: str, user: User) -> None:
        """Record that the ephemeral copy of `user` can no longer be edited."""

    def get_ephemeral_name(self, owner_id: str, user: User) -> str:
        """Return the plan name of the ephemeral copy of `user`, or "" if there can be none."""
        return ""

    def handle_idle(self, owner_id: str) -> None:
        """Handle a message of the owner having nothing left to send."""
