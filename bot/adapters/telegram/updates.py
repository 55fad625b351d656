"""Handles updates concurrently, while preserving the order of each user's updates."""

import asyncio
import time
from collections.abc import Coroutine
from functools import partial
from typing import Any

from telegram import Bot, CallbackQuery, Chat, ChatMemberUpdated, Message, Update

from bot.adapters.telegram import requests
from bot.adapters.telegram.replies import ReplySender
from bot.adapters.telegram.sender import PLATFORM, TelegramSender
from bot.commands import CommandDispatcher, Reply
from bot.core.logs import get_logger
from bot.delivery import Delivery

log = get_logger(__name__)

# Edited messages are excluded, so that editing an old command does not run it again.
UPDATE_TYPES = (Update.MESSAGE, Update.CALLBACK_QUERY, Update.MY_CHAT_MEMBER, Update.CHAT_MEMBER)

Task = asyncio.Task[None]


class UpdateDispatcher:
    def __init__(
        self, bot: Bot, dispatcher: CommandDispatcher, delivery: Delivery, sender: TelegramSender
    ) -> None:
        self._bot = bot
        self._dispatcher = dispatcher
        self._delivery = delivery
        self._replies = ReplySender(bot, delivery, sender)
        self._queue_tails: dict[int, Task] = {}  # the last unfinished task for each queue key
        self._tasks: set[Task] = set()

    def schedule_update(self, update: Update, now: float | None) -> Task:
        """Schedule `update` after its sender's previous update and any pending chat-wide event.

        The returned task ends when the update has taken effect. Its reply may be sent later. `now`
        is Telegram's time.
        """
        chat_id = update.effective_chat.id if update.effective_chat else 0
        queue_key = _get_queue_key(update) or chat_id
        predecessors = {
            self._queue_tails[key] for key in (queue_key, chat_id) if key in self._queue_tails
        }
        task = self._queue_tails[queue_key] = self._spawn_task(
            self._handle_update(update, predecessors, now)
        )
        task.add_done_callback(partial(self._remove_queue_tail, queue_key))
        return task

    async def drain_tasks(self, timeout_seconds: float) -> None:
        try:
            async with asyncio.timeout(timeout_seconds):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        except TimeoutError:
            pass
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _remove_queue_tail(self, queue_key: int, task: Task) -> None:
        if self._queue_tails.get(queue_key) is task:
            del self._queue_tails[queue_key]

    def _spawn_task(self, coroutine: Coroutine[Any, Any, None]) -> Task:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    def _on_task_done(self, task: Task) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("update_failed", platform="telegram", exc_info=error)

    async def _handle_update(
        self, update: Update, predecessors: set[Task], now: float | None
    ) -> None:
        if predecessors:
            fetched_at = time.monotonic()
            await asyncio.wait(predecessors)
            now = now and now + time.monotonic() - fetched_at
        if update.callback_query:
            await self._handle_callback(update.callback_query)
        elif update.message:
            await self._handle_message(update.message, now)
        elif update.my_chat_member:
            await self._handle_bot_membership(update.my_chat_member)
        elif (change := update.chat_member) and not requests.is_chat_member(change.new_chat_member):
            removed_user, actor = map(
                requests.to_user, (change.new_chat_member.user, change.from_user)
            )
            await self._dispatcher.handle_member_left(
                PLATFORM, str(change.chat.id), removed_user, actor
            )

    async def _handle_callback(self, query: CallbackQuery) -> None:
        request = requests.build_callback_request(self._bot, query)
        reply = (
            await self._dispatcher.handle_callback(request, query.data or "")
            if request
            else Reply()
        )
        self._spawn_task(self._replies.reply_to_callback(query.id, request, reply))

    async def _handle_message(self, message: Message, now: float | None) -> None:
        chat_id = str(message.chat.id)
        if message.migrate_to_chat_id:
            await self._dispatcher.handle_chat_migrated(
                PLATFORM, chat_id, str(message.migrate_to_chat_id)
            )
        elif message.migrate_from_chat_id:
            await self._dispatcher.handle_chat_migrated(
                PLATFORM, str(message.migrate_from_chat_id), chat_id
            )
        elif message.left_chat_member:
            actor = requests.to_user(message.from_user) if message.from_user else None
            await self._dispatcher.handle_member_left(
                PLATFORM, chat_id, requests.to_user(message.left_chat_member), actor
            )
        elif message.from_user and (command := requests.parse_command(message, self._bot.username)):
            request = requests.build_command_request(self._bot, message, message.from_user, now)
            reply = await self._dispatcher.handle_command(request, *command)
            self._spawn_task(self._replies.reply_to_command(request, reply))

    async def _handle_bot_membership(self, change: ChatMemberUpdated) -> None:
        was_member, is_member = map(
            requests.is_chat_member, (change.old_chat_member, change.new_chat_member)
        )
        if change.chat.type == Chat.CHANNEL or not (was_member or is_member):
            return
        if was_member and is_member:  # The bot's permissions changed.
            self._delivery.reconciler.retry_boards(PLATFORM, str(change.chat.id))
        elif change.chat.type == Chat.PRIVATE:
            # A block is detected by the next send, but only this update reports an unblock.
            if is_member:
                self._delivery.reconciler.retry_dm(requests.to_user(change.from_user))
        elif is_member:
            request = requests.build_request(self._bot, change.from_user, change.chat)
            self._spawn_task(
                self._replies.reply_to_command(
                    request, await self._dispatcher.handle_bot_added(request)
                )
            )
        else:
            actor = requests.to_user(change.from_user)
            await self._dispatcher.handle_chat_lost(PLATFORM, str(change.chat.id), removed_by=actor)


def _get_queue_key(update: Update) -> int | None:
    """Return the user or chat id that orders `update`, or None to use its own chat's id."""
    if update.my_chat_member:
        return None
    if update.chat_member:
        return update.chat_member.new_chat_member.user.id
    if message := update.message:
        if message.migrate_to_chat_id or message.migrate_from_chat_id:
            return message.migrate_to_chat_id
        if subject := message.left_chat_member or message.sender_chat:
            return subject.id
    return update.effective_user.id if update.effective_user else None
