"""One platform call for a live message, and the handling of each of its outcomes."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from bot.core import Channel, Screen, User
from bot.core.errors import StorageError
from bot.core.events import ChatIdChanged
from bot.delivery.message_state import Reachability, WriteMode
from bot.delivery.plan import MessageRole
from bot.delivery.send_queue import log_rejected_send
from bot.delivery.sender import (
    AttachmentRejectedError,
    ChatMigratedError,
    ChatUnreachableError,
    MessageNotFoundError,
    Sender,
    SendPermissionError,
)
from bot.storage.messages import StoredMessage

if TYPE_CHECKING:
    from bot.delivery.live_message import LiveMessage

_MAX_PICTURE_FAILURES = 3  # consecutive failures before sending without the picture
_MAX_SEND_FAILURES = 6  # consecutive failures before a hand is reported as undelivered
_TEXT_FALLBACK_SECONDS = 120.0


class SendAttempt:
    """Sends `screen`, or deletes the message if it is None. Holds the state of a send in flight."""

    __slots__ = ("_digest", "_message", "_screen", "_step", "finished", "render_task")

    def __init__(self, message: LiveMessage, screen: Screen | None = None, digest: int = 0) -> None:
        self._message, self._screen, self._digest = message, screen, digest
        self._step = message.progress.step
        self.finished: asyncio.Event | None = None  # created by the first waiter
        self.render_task: asyncio.Task[bytes | None] | None = None  # a background render

    async def run(self, dirty_since: float, sender: Sender) -> None:
        message, screen = self._message, self._screen
        try:
            await (self._send_screen(screen, sender) if screen else self._delete_message(sender))
        except Exception as error:
            if not await self._handle_failure(error, dirty_since):
                raise
        finally:
            message.attempt = None
            if self.finished:
                self.finished.set()
        if not message.is_pending:
            message.environment.on_idle(message)

    async def _handle_failure(self, error: Exception, dirty_since: float) -> bool:
        """Return True if the message is abandoned, or False if the queue must retry it."""
        message = self._message
        if is_forbidden := isinstance(error, SendPermissionError):
            message.text_until = 0.0  # the picture did not cause the failure
            if message.progress.is_closed and message.failure_count >= _MAX_SEND_FAILURES:
                log_rejected_send(message.address, error, "give_up")
                message.schedule.dirty_since = None
                return True
        # The send may or may not have been applied, so the message's content is unknown.
        message.copy.digest, message.schedule.dirty_since = None, dirty_since
        if message.is_ephemeral and (message.failure_count or is_forbidden):
            log_rejected_send(message.address, error, "send_in_private")
            await self._handle_missing_message(message.ref)
        elif message.failure_count + 1 >= _MAX_SEND_FAILURES:
            message.report_hand_delivery(message.progress.step, delivered=False)
        return False

    async def _send_screen(self, screen: Screen, sender: Sender) -> None:
        message, copy, address = self._message, self._message.copy, self._message.address
        environment, png = message.environment, None
        keeps_failing = message.failure_count >= _MAX_PICTURE_FAILURES and not message.is_forbidden
        if screen.picture and not keeps_failing and environment.clock.now() >= message.text_until:
            if message.role is MessageRole.TURN:
                png = await environment.render_pool.render_png(screen)
            else:
                render = environment.render_pool.render_png(screen, False)
                task = self.render_task = asyncio.create_task(render)
                await asyncio.wait([task])
                if task.cancelled():  # the player's turn began, so a newer screen has priority
                    return
                png = task.result()
        ref = copy.edit_ref
        if message.is_ephemeral and not ref:
            return
        copy.digest = None
        try:
            if ref:
                await sender.edit_message(ref, screen, png)
            else:
                ref = await sender.post_message(screen, png)
                await self._record_post(ref)
        except AttachmentRejectedError as error:
            if not png:
                raise
            log_rejected_send(address, error, "send_as_text")
            message.text_until = environment.clock.now() + _TEXT_FALLBACK_SECONDS
            message.mark_dirty()
        except MessageNotFoundError as error:
            if not ref:
                raise
            log_rejected_send(address, error, "post_again")
            await self._handle_missing_message(ref)
        except ChatUnreachableError as error:
            log_rejected_send(address, error, "give_up")
            if message.is_ephemeral:
                await self._handle_missing_message(ref)
            else:
                await self._handle_unreachable_chat()
        except ChatMigratedError as migration:
            if isinstance(address, Channel):
                log_rejected_send(address, migration, "follow_chat")
                event = ChatIdChanged(address.platform, address.group_id, migration.new_group_id)
                await environment.events.publish(event)
            else:
                await self._handle_missing_message(ref)
        else:
            copy.digest, copy.digest_ref = self._digest, ref
            message.schedule.sent_at = environment.clock.now()
            message.report_reachability(self._step, is_reachable=True)

    async def _record_post(self, ref: str) -> None:
        message, copy = self._message, self._message.copy
        old_ref, copy.ref, copy.mode = copy.ref, ref, WriteMode.EDIT
        message.delete_copy(old_ref)
        # If saving fails, a restart reposts the message, and a callback deletes this copy.
        with suppress(StorageError):
            stored_message = StoredMessage(message.owner_id, message.name, message.address, ref)
            await message.environment.repository.save_message(stored_message)

    async def _handle_missing_message(self, ref: str) -> None:
        message = self._message
        if ref == message.ref and message.is_ephemeral and isinstance(message.address, User):
            message.copy.ref = ""
            await message.listener.handle_ephemeral_lost(message.owner_id, message.address)
        elif ref == message.ref:
            if message.progress.is_closed_lobby:
                return
            message.copy.mode = WriteMode.REPOST
        message.mark_dirty()

    async def _handle_unreachable_chat(self) -> None:
        message = self._message
        if message.reachability is Reachability.RETRYING:
            message.mark_dirty()
            return
        if message.role is MessageRole.BOARD:
            await message.listener.handle_board_lost(message.owner_id)
        message.reachability = Reachability.UNREACHABLE
        message.report_reachability(self._step, is_reachable=False)

    async def _delete_message(self, sender: Sender) -> None:
        message = self._message
        if message.failure_count < _MAX_SEND_FAILURES:
            with suppress(MessageNotFoundError, ChatUnreachableError, ChatMigratedError):
                await sender.delete_message(message.address, message.ref)
        message.copy.ref, message.copy.digest = "", None
        with suppress(StorageError):
            await message.environment.repository.delete_message(message.owner_id, message.name)
