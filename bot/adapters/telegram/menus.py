"""The command menus that Telegram shows after a slash."""

import asyncio
from collections.abc import Sequence

from telegram import Bot, BotCommand, BotCommandScopeAllGroupChats, BotCommandScopeAllPrivateChats
from telegram.error import BadRequest, RetryAfter, TelegramError

from bot.adapters.telegram.errors import get_retry_seconds, log_rate_limit
from bot.commands import Command
from bot.core.logs import get_logger
from bot.i18n import LANGUAGES, Translator

log = get_logger(__name__)

RETRY_SECONDS = 60.0


async def register_menus(bot: Bot, all_commands: Sequence[Command]) -> None:
    """Set the command menu for each chat type and language. Runs in the background."""
    menus = (
        (BotCommandScopeAllGroupChats(), [c for c in all_commands if c.in_groups]),
        (BotCommandScopeAllPrivateChats(), [c for c in all_commands if c.in_private]),
    )
    for language in LANGUAGES:
        translate = Translator(language)
        # The menu without a language code is the fallback for all other languages.
        language_code = None if translate == Translator() else language
        for scope, commands in menus:
            menu = [
                BotCommand(command.name, translate(command.description)) for command in commands
            ]
            while True:
                try:
                    await bot.set_my_commands(menu, scope, language_code)
                    break
                except BadRequest as error:
                    log.warning("menu_refused", platform="telegram", error=error.message)
                    break
                except TelegramError as error:
                    log_rate_limit(error, "setMyCommands")
                    delay = (
                        get_retry_seconds(error) if isinstance(error, RetryAfter) else RETRY_SECONDS
                    )
                    await asyncio.sleep(delay)
