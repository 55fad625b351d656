"""Jobs that run once: replies, adapter calls and deletions of duplicate messages."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.core import Address, Channel, Screen
from bot.delivery.render_pool import RenderPool
from bot.delivery.send_queue import BACKGROUND_DELAY_SECONDS, Job, Priority, Send, log_rejected_send
from bot.delivery.sender import (
    AttachmentRejectedError,
    ChatMigratedError,
    ChatUnreachableError,
    MessageNotFoundError,
    RateLimitError,
    Sender,
    SendError,
    SendPermissionError,
)

_MAX_ATTEMPTS = 4


class ReplyJob(Job):
    def __init__(
        self, screen: Screen, message_ref: str, render_pool: RenderPool, now: float
    ) -> None:
        super().__init__(screen.address)
        self._screen, self.message_ref = screen, message_ref
        self._render_pool, self._created_at, self._use_picture = render_pool, now, True
        self.result: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

    def get_priority(self) -> Priority:
        return 1, self._created_at

    @property
    def is_pending(self) -> bool:
        if self.failure_count >= _MAX_ATTEMPTS:
            self.set_result(False)
        return not self.result.done()

    def set_result(self, is_sent: bool) -> None:
        if not self.result.done():
            self.result.set_result(is_sent)

    def prepare_send(self) -> Send | None:
        return self._send_reply if self.is_pending else None

    async def _send_reply(self, sender: Sender) -> None:
        with_picture = self._use_picture and self.failure_count < _MAX_ATTEMPTS // 2
        png = await self._render_pool.render_png(self._screen) if with_picture else None
        try:
            if self.message_ref:
                await sender.edit_message(self.message_ref, self._screen, png)
            else:
                self.message_ref = await sender.post_message(self._screen, png)
            self.set_result(True)
        except AttachmentRejectedError as error:
            log_rejected_send(self.address, error, "send_as_text" if png else "drop_reply")
            self._use_picture = False
            if not png:
                self.set_result(False)
        except MessageNotFoundError as error:
            if not self.message_ref:
                raise
            log_rejected_send(self.address, error, "post_again")
            self.message_ref = ""
        except (ChatUnreachableError, ChatMigratedError, SendPermissionError) as error:
            log_rejected_send(self.address, error, "drop_reply")
            self.set_result(False)


class CallJob(Job):
    """An adapter's own API call. It runs once, before boards, within its chat's rate limit."""

    def __init__(self, address: Address, call: Callable[[], Awaitable[str]], now: float) -> None:
        super().__init__(address)
        self._call, self._created_at = call, now
        self.result: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def get_priority(self) -> Priority:
        return 0, self._created_at

    @property
    def is_pending(self) -> bool:
        return not self.result.done()

    def prepare_send(self) -> Send | None:
        return self._run_call if self.is_pending else None

    async def _run_call(self, sender: Sender) -> None:
        result = ""
        try:
            result = await self._call()
        except RateLimitError:
            raise
        except SendError as error:
            log_rejected_send(self.address, error, "drop_reply")
        finally:
            if self.is_pending:
                self.result.set_result(result)


class DeleteJob(Job):
    """Deletes a message, unless `is_unused` returns False when the job is about to run."""

    def __init__(
        self,
        address: Address,
        message_ref: str,
        is_unused: Callable[[], bool],
        now: float,
        ephemeral_channel: Channel | None,
    ) -> None:
        super().__init__(address, ephemeral_channel)
        self.message_ref, self._is_unused, self._created_at = message_ref, is_unused, now
        self._is_done = False

    def get_priority(self) -> Priority:
        return 1, self._created_at + BACKGROUND_DELAY_SECONDS

    @property
    def is_background(self) -> bool:
        return True

    @property
    def is_pending(self) -> bool:
        return not self._is_done and self.failure_count < _MAX_ATTEMPTS

    def prepare_send(self) -> Send | None:
        self._is_done = self._is_done or not self._is_unused()
        return self._delete_message if self.is_pending else None

    async def _delete_message(self, sender: Sender) -> None:
        with suppress(MessageNotFoundError, ChatUnreachableError, ChatMigratedError):
            await sender.delete_message(self.address, self.message_ref)
        self._is_done = True
