"""Starts and stops the Telegram adapter."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from telegram.error import InvalidToken, TelegramError

from bot.adapters.telegram import menus
from bot.adapters.telegram.platform_time import PlatformTime
from bot.adapters.telegram.polling import BAD_TOKEN_MESSAGE, Poller
from bot.adapters.telegram.requests import INVITE_PAYLOAD
from bot.adapters.telegram.sender import PLATFORM, TelegramSender
from bot.adapters.telegram.transport import open_bot
from bot.adapters.telegram.updates import UpdateDispatcher
from bot.commands import CommandDispatcher
from bot.config import TelegramConfig
from bot.core.errors import OperatorError
from bot.core.logs import get_logger
from bot.delivery import Delivery
from bot.delivery.sender import BotIdentity

log = get_logger(__name__)

SHUTDOWN_GRACE_SECONDS = 3.0  # for in-flight updates


async def check_token(config: TelegramConfig) -> BotIdentity:
    """Return the bot's identity, or raise `OperatorError` with the cause and the fix."""
    async with open_bot(config) as bot:
        try:
            bot_user = await bot.get_me()
        except InvalidToken:
            raise OperatorError(BAD_TOKEN_MESSAGE) from None
        except TelegramError as error:
            advice = (
                "check telegram.proxy, and that the proxy is running"
                if config.proxy
                else "check the network and telegram.api_url, or set telegram.proxy"
            )
            raise OperatorError(
                f"cannot reach Telegram ({error.message[:100]}): {advice}"
            ) from None
    return BotIdentity(f"@{bot_user.username}", f"{bot_user.link}?startgroup={INVITE_PAYLOAD}")


async def run_adapter(
    dispatcher: CommandDispatcher,
    delivery: Delivery,
    config: TelegramConfig,
    stop_event: asyncio.Event,
    on_time: Callable[[float], None] | None = None,
) -> None:
    """Host games until `stop_event` is set. Raise `OperatorError` if the token is rejected."""
    platform_time = PlatformTime(on_time)
    async with open_bot(config, platform_time) as bot:
        poller = Poller(bot, dispatcher, platform_time)
        await _run_until_stopped(stop_event, poller.verify_token())
        if stop_event.is_set():
            return
        log.info("connected", platform="telegram", bot=f"@{bot.username}")
        sender = TelegramSender(bot)
        update_dispatcher = UpdateDispatcher(bot, dispatcher, delivery, sender)
        delivery.attach_sender(PLATFORM, sender)
        menu_task = asyncio.create_task(menus.register_menus(bot, dispatcher.registry.menu))
        try:
            await _run_until_stopped(stop_event, poller.poll_updates(update_dispatcher))
            await update_dispatcher.drain_tasks(SHUTDOWN_GRACE_SECONDS)
            await poller.confirm_updates()
            delivery.detach_sender(PLATFORM)
            await delivery.drain_sends()
        finally:
            menu_task.cancel()
            await update_dispatcher.drain_tasks(0)
            delivery.detach_sender(PLATFORM)


async def _run_until_stopped(
    stop_event: asyncio.Event, coroutine: Coroutine[Any, Any, None]
) -> None:
    work_task, stop_task = asyncio.create_task(coroutine), asyncio.create_task(stop_event.wait())
    try:
        await asyncio.wait([work_task, stop_task], return_when=asyncio.FIRST_COMPLETED)
    finally:
        work_task.cancel()
        stop_task.cancel()
        await asyncio.wait([work_task, stop_task])
    if not work_task.cancelled():
        work_task.result()
