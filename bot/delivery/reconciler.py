"""Reconciles every owner's live messages with their plans.

It works from state, not from a queue of events: a dirty message is rendered again when its chat's
rate limit allows. That one mechanism coalesces updates, retries, and recovers from a crash.
"""

from collections.abc import Iterable, Mapping

from bot.core import Address, Channel, Clock, User
from bot.core.events import EventBus
from bot.core.models import Route
from bot.delivery.listener import MessageListener
from bot.delivery.live_message import LiveMessage, MessageEnvironment
from bot.delivery.plan import MessagePlan, MessageRole, Progress
from bot.delivery.render_pool import RenderPool
from bot.delivery.send_queue import SendQueue
from bot.delivery.sender import EPHEMERAL_PREFIX
from bot.storage.messages import MessageRepository, ScreenDigests, StoredMessage


class Reconciler:
    def __init__(
        self,
        queues: Mapping[str, SendQueue],
        repository: MessageRepository,
        events: EventBus,
        clock: Clock,
        render_pool: RenderPool,
    ) -> None:
        self.messages: dict[str, dict[str, LiveMessage]] = {}  # by owner id, then by name
        self.listeners: list[MessageListener] = []
        self._queues = queues
        self._environment = MessageEnvironment(
            repository, events, clock, render_pool, self._handle_idle
        )

    def restore_messages(
        self, stored_messages: Iterable[StoredMessage], digests: ScreenDigests
    ) -> None:
        """Load the stored messages. None is sent until its owner calls `apply_plans`."""
        for message in stored_messages:
            live_message = self._add_message(message)
            if (digest := digests.get((message.owner_id, message.name))) is not None:
                live_message.restore_digest(digest)

    def get_sent_digests(self) -> dict[tuple[str, str], int]:
        return {
            (owner_id, name): digest
            for owner_id, messages in self.messages.items()
            for name, message in messages.items()
            if (digest := message.copy.current_digest) is not None
        }

    def find_message(self, table_id: str, address: Address) -> LiveMessage | None:
        """Return the table's board or non-ephemeral hand at `address`, or None."""
        for message in self.messages.get(table_id, {}).values():
            plan = None if message.is_ephemeral else message.plan
            if message.address == address and plan and plan.role is not MessageRole.REMINDER:
                return message
        return None

    def is_board(self, table_id: str, channel: Channel, ref: str) -> bool:
        board = self.find_message(table_id, channel)
        return board is not None and board.ref == ref != ""

    # Handlers for user requests and callbacks

    async def handle_message_used(
        self, table_id: str, address: Address, ref: str, channel: Channel | None = None
    ) -> None:
        """Handle a user's interaction with `ref`, a copy of a board or hand, in `channel`.

        A copy that is neither the stored one nor ephemeral is a duplicate, and is deleted.
        """
        if not (message := self.find_message(table_id, address)):
            return
        if isinstance(address, User) and ref.startswith(EPHEMERAL_PREFIX):
            await message.listener.handle_ephemeral_shown(table_id, address)
            self._track_ephemeral(message.listener, table_id, address, ref, channel)
        elif ref != message.ref:
            message.delete_copy(ref)
        elif isinstance(address, User):
            await message.listener.handle_dm_used(table_id, address)

    def _track_ephemeral(
        self,
        listener: MessageListener,
        table_id: str,
        user: User,
        ref: str,
        channel: Channel | None,
    ) -> None:
        if name := listener.get_ephemeral_name(table_id, user):
            if copy := self.messages[table_id].get(name):
                copy.replace_ref(ref)
            else:
                copy = self._add_message(StoredMessage(table_id, name, user, ref))
                copy.ephemeral_channel = channel
                listener.update_messages(table_id)

    def delete_ephemeral(self, table_id: str, user: User) -> None:
        """Delete the ephemeral hand of `user`, if there is one."""
        for message in list(self.messages.get(table_id, {}).values()):
            if message.is_ephemeral and message.address == user:
                message.replace_ref("")

    async def report_ephemeral_failure(self, owner_id: str, user: User) -> None:
        """Tell the owner that an ephemeral copy could not be shown to `user`."""
        if message := self.find_message(owner_id, user):
            await message.listener.handle_ephemeral_lost(owner_id, user)

    async def repost_message(self, table_id: str, address: Address) -> None:
        if message := self.find_message(table_id, address):
            message.request_repost()
            if isinstance(address, User):
                await message.listener.handle_dm_used(table_id, address)
            message.enqueue()

    def resend_message(self, table_id: str, address: Address) -> None:
        """Send the message at `address` again, even if its digest is up to date."""
        if message := self.find_message(table_id, address):
            message.force_resend()

    def retry_dm(self, user: User) -> None:
        """Retry the messages to `user`, whose private chat may be open now."""
        for listener in self.listeners:
            listener.retry_dm(user)

    def retry_boards(self, platform: str, group_id: str) -> None:
        """Retry the boards in `group_id`, where the bot may have regained its permission."""
        for listener in self.listeners:
            for owner_id in listener.list_owners_in_group(platform, group_id):
                for message in list(self.messages.get(owner_id, {}).values()):
                    if isinstance(message.address, Channel):
                        message.retry_if_forbidden()

    async def wait_for_first_send(self, table_id: str, address: Address) -> LiveMessage | None:
        """Return the board or hand at `address`, after any send in progress has finished."""
        if message := self.find_message(table_id, address):
            await message.wait_for_send()
        return message

    # Methods for the owners of messages

    def stop_updates(self, owner_id: str) -> None:
        for message in self.messages.pop(owner_id, {}).values():
            message.stop_updates()

    def apply_plans(
        self,
        owner_id: str,
        plans: Mapping[str, MessagePlan],
        progress: Progress,
        listener: MessageListener,
    ) -> None:
        """Make the messages of `owner_id` match `plans`, and report the outcomes to `listener`."""
        messages = self.messages.setdefault(owner_id, {})
        for name, plan in plans.items():
            if name not in messages and plan.route is not Route.GROUP:
                self._add_message(StoredMessage(owner_id, name, plan.address, ""))
        for name, message in messages.items():
            message.apply_plan(plans.get(name), progress, listener)
            if message.is_pending:
                self._queues[message.address.platform].add_job(message)
        for platform in sorted({message.address.platform for message in messages.values()}):
            self._queues[platform].dispatch_jobs()
        if not messages:
            listener.handle_idle(owner_id)

    def _add_message(self, stored: StoredMessage) -> LiveMessage:
        message = LiveMessage(stored, self._queues[stored.recipient.platform], self._environment)
        self.messages.setdefault(stored.owner_id, {})[stored.name] = message
        return message

    def _handle_idle(self, message: LiveMessage) -> None:
        messages = self.messages.get(message.owner_id, {})
        if not message.plan and messages.get(message.name) is message:
            del messages[message.name]
        message.listener.handle_idle(message.owner_id)
