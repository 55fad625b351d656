"""Sends a reply to the requester, and never shows a private reply to anyone else."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from telegram import Bot
from telegram.constants import CallbackQueryLimit
from telegram.error import BadRequest, NetworkError, TelegramError

from bot.adapters.telegram.errors import log_rate_limit
from bot.adapters.telegram.sender import TelegramSender
from bot.commands import Reply, Request
from bot.core import Channel, PrivateScreen, PublicScreen, Screen
from bot.core.logs import get_logger
from bot.core.text import truncate_text
from bot.delivery import Delivery
from bot.features.users.display_names import MAX_TITLE_LENGTH, sanitize_name

log = get_logger(__name__)

MAX_TOAST_LENGTH = 60  # Longer or loud notices are shown as alerts, which stay open.
EPHEMERAL_TIMEOUT_SECONDS = 12.0  # Telegram allows 15 s after a button press.
DM_WAIT_SECONDS = 3.0  # how long the button's spinner waits for a private send


class ReplySender:
    def __init__(self, bot: Bot, delivery: Delivery, sender: TelegramSender) -> None:
        self._bot, self._delivery, self._sender = bot, delivery, sender

    async def reply_to_command(self, request: Request, reply: Reply) -> None:
        screen = reply.screen
        if screen is None:
            return
        is_redirected = request.channel is not None and isinstance(screen, PrivateScreen)
        if is_redirected:
            # The user is viewing the group, so notify them, and name the group that a notice refers
            # to.
            screen = replace(screen, should_notify=True)
            if reply.is_notice:
                screen = replace(
                    screen,
                    title=sanitize_name(request.title, MAX_TITLE_LENGTH),
                    link=request.channel_url,
                )
        has_no_recipient = is_redirected and request.is_anonymous
        if not has_no_recipient and (message_ref := await self._delivery.send_screen(screen)):
            await self._show_continuations(reply, message_ref)
            return
        if isinstance(screen, PublicScreen) and screen.file and not request.is_anonymous:
            await self._delivery.send_reply(screen.to_private(request.user))
        if reply.fallback:
            await self._delivery.send_reply(reply.fallback)

    async def reply_to_callback(self, query_id: str, request: Request | None, reply: Reply) -> None:
        screen = reply.screen
        if screen is None or request is None:
            await self._answer_query(query_id, url=reply.url)
        elif reply.is_notice:
            await self._answer_query(query_id, screen, reply.url)
        elif request.channel and isinstance(screen, PrivateScreen) and reply.hand_table_id:
            await self._send_ephemeral_hand(query_id, request.channel, screen, reply)
        elif request.channel and isinstance(screen, PrivateScreen):
            await self._reply_in_private(query_id, screen, reply)
        else:
            replaced_ref = request.message_ref if reply.edit_source else ""
            message_ref, _ = await asyncio.gather(
                self._delivery.send_screen(screen, replaced_ref),
                self._answer_query(query_id, url=reply.url),
            )
            await self._show_continuations(reply, message_ref)

    async def _show_continuations(self, reply: Reply, message_ref: str) -> None:
        while message_ref and reply.next_reply:
            reply = await reply.next_reply()
            message_ref = (
                await self._delivery.send_screen(reply.screen, message_ref) if reply.screen else ""
            )

    async def _send_ephemeral_hand(
        self, query_id: str, channel: Channel, hand: PrivateScreen, reply: Reply
    ) -> None:
        png, message_ref = await self._delivery.render_png(hand), ""
        with suppress(TimeoutError):
            async with asyncio.timeout(EPHEMERAL_TIMEOUT_SECONDS):
                post = partial(self._sender.post_ephemeral, query_id, hand, png)
                message_ref = await self._delivery.run_call(channel, post)
        if message_ref:
            await self._delivery.reconciler.handle_message_used(
                reply.hand_table_id, hand.address, message_ref, channel
            )
            await self._answer_query(query_id)
        else:
            await self._delivery.reconciler.report_ephemeral_failure(
                reply.hand_table_id, hand.address
            )
            if reply.undo:
                await reply.undo()
            await self._answer_query(query_id, reply.fallback)

    async def _reply_in_private(self, query_id: str, screen: Screen, reply: Reply) -> None:
        """Send `screen` to the private chat, or show a pop-up if that fails.

        A button press never posts a message in the group.
        """
        async with asyncio.TaskGroup() as task_group:
            send_task = task_group.create_task(
                self._delivery.send_screen(replace(screen, should_notify=True))
            )
            await asyncio.wait([send_task], timeout=DM_WAIT_SECONDS)
            if reply.url or not send_task.done() or send_task.result():
                await self._answer_query(query_id, url=reply.url)
            elif reply.fallback:
                await self._answer_query(query_id, reply.fallback)
            else:
                await self._answer_query(query_id, url=f"{self._bot.link}?start=hand")
        await self._show_continuations(reply, send_task.result())

    async def _answer_query(
        self, query_id: str, notice: Screen | None = None, url: str = ""
    ) -> None:
        text = (
            truncate_text(notice.text, CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH)
            if notice
            else ""
        )
        is_alert = (
            bool(notice and notice.should_notify) or len(text) > MAX_TOAST_LENGTH or "\n" in text
        )
        for _ in range(2):
            try:
                await self._bot.answer_callback_query(query_id, text or None, is_alert, url or None)
            except TelegramError as error:
                if isinstance(error, NetworkError) and not isinstance(error, BadRequest):
                    continue
                is_expired = "query is too old" in error.message.lower()
                if not (is_expired or log_rate_limit(error, "answerCallbackQuery")):
                    log.warning("tap_unanswered", platform="telegram", error=error.message)
            return
