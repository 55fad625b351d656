"""Polls Telegram for updates, retries through outages, and confirms handled updates."""

import asyncio
from contextlib import suppress

from telegram import Bot
from telegram.constants import PollingLimit
from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError, TimedOut

from bot.adapters.telegram.errors import get_retry_seconds, log_rate_limit
from bot.adapters.telegram.platform_time import PlatformTime
from bot.adapters.telegram.sender import PLATFORM
from bot.adapters.telegram.updates import UPDATE_TYPES, Task, UpdateDispatcher
from bot.commands import CommandDispatcher
from bot.core.errors import OperatorError
from bot.core.logs import get_logger

log = get_logger(__name__)

LONG_POLL_SECONDS = 20  # Detects a dead connection well within the turn time limit.
# The maximum time that the next poll waits for handlers to finish. If a poll repeats an offset
# within half a second, Telegram returns only one update.
HANDLER_WAIT_SECONDS = 0.55
BACKOFF_SECONDS = (0.1, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
BAD_TOKEN_MESSAGE = "Telegram refused the token: copy it again from @BotFather into telegram.token"
POLL_CONFLICT_MESSAGE = "another program is polling with this token: stop it"


class Poller:
    def __init__(
        self, bot: Bot, dispatcher: CommandDispatcher, platform_time: PlatformTime
    ) -> None:
        self._bot, self._dispatcher, self._platform_time = bot, dispatcher, platform_time
        self._failure_count = 0  # consecutive failures
        self._is_offline = False
        self._unconfirmed: dict[int, Task] = {}  # tasks by update id, in arrival order

    async def verify_token(self) -> None:
        while True:
            try:
                await self._bot.get_me()
            except InvalidToken:
                raise OperatorError(BAD_TOKEN_MESSAGE) from None
            except TelegramError as error:
                await self._handle_failure(error, "getMe", is_outage=True)
            else:
                return

    async def poll_updates(self, update_dispatcher: UpdateDispatcher) -> None:
        is_backlog = True
        while True:
            # During an outage, use short polls so that recovery is detected immediately.
            poll_seconds, offset = 0 if self._is_offline else LONG_POLL_SECONDS, self._get_offset()
            try:
                batch = await self._bot.get_updates(offset, None, poll_seconds, UPDATE_TYPES)
            except TelegramError as error:
                # A 404 also raises `InvalidToken`, but for a token that has worked it comes from a
                # gateway.
                if isinstance(error, InvalidToken) and "unauthorized" in error.message.lower():
                    raise OperatorError(BAD_TOKEN_MESSAGE) from None
                is_slow = isinstance(error, TimedOut | RetryAfter)
                await self._handle_failure(
                    error, "getUpdates", is_outage=self._failure_count > 0 or is_slow
                )
                is_backlog = True
                continue
            if poll_seconds:
                # Short polls succeed even if another process is polling, so only a long poll resets
                # the backoff.
                self._failure_count = 0
            elif self._is_offline:
                self._is_offline = False
                log.info("outage_over", platform="telegram")
                await self._dispatcher.handle_connection_change(PLATFORM, True)
            self._unconfirmed = {
                n: task for n, task in self._unconfirmed.items() if n >= (offset or 0)
            }
            now = self._platform_time.get_time(is_backlog)
            for update in batch:
                if update.update_id not in self._unconfirmed:
                    self._unconfirmed[update.update_id] = update_dispatcher.schedule_update(
                        update, now
                    )
            is_backlog = is_backlog and len(batch) == PollingLimit.MAX_LIMIT
            if self._unconfirmed:
                await asyncio.wait(self._unconfirmed.values(), timeout=HANDLER_WAIT_SECONDS)

    def _get_offset(self) -> int | None:
        """Return the offset for the next poll: the id of the first unhandled update.

        A poll confirms every update before its offset, so a higher offset would lose updates in a
        crash. Later updates are delivered again with the new ones, so other users are not blocked.
        Update ids restart after an idle week, so the offset is None once all updates are confirmed.
        """
        for update_id, task in self._unconfirmed.items():
            if not task.done() or task.cancelled():
                return update_id
        return max(self._unconfirmed) + 1 if self._unconfirmed else None

    async def confirm_updates(self) -> None:
        """Confirm the handled updates, so that the next start does not receive them again."""
        if (offset := self._get_offset()) is not None:
            with suppress(TelegramError, TimeoutError):
                async with asyncio.timeout(1):
                    await self._bot.get_updates(offset, 1, 0, UPDATE_TYPES)

    async def _handle_failure(self, error: TelegramError, method: str, *, is_outage: bool) -> None:
        log_rate_limit(error, method)
        if isinstance(error, Conflict) and "webhook is active" in error.message.lower():
            log.warning("removing_webhook", platform="telegram")
            with suppress(TelegramError):
                await self._bot.delete_webhook()
        elif is_outage and not self._is_offline:
            self._is_offline = True
            cause = POLL_CONFLICT_MESSAGE if isinstance(error, Conflict) else error.message[:200]
            log.warning("outage", platform="telegram", error=cause)
            await self._dispatcher.handle_connection_change(PLATFORM, False)
        backoff = BACKOFF_SECONDS[min(self._failure_count, len(BACKOFF_SECONDS) - 1)]
        self._failure_count += 1
        await asyncio.sleep(get_retry_seconds(error) if isinstance(error, RetryAfter) else backoff)
