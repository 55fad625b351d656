"""Keeps a Discord client connected, and validates a token."""

import asyncio
import time
from contextlib import suppress

import discord

from bot.adapters.discord.client import create_client
from bot.adapters.discord.connection import build_client_options
from bot.adapters.discord.errors import format_error
from bot.commands import CommandDispatcher
from bot.config import DiscordConfig
from bot.core.errors import OperatorError
from bot.core.logs import get_logger
from bot.delivery import Delivery
from bot.delivery.sender import BotIdentity

log = get_logger(__name__)

# The maximum backoff keeps retries well under Discord's limit of 1,000 logins a day.
MIN_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 2.0, 180.0
LOGIN_TIMEOUT_SECONDS = 60.0
CHECK_TIMEOUT_SECONDS = 20.0
REQUIRED_PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    create_public_threads=True,
    embed_links=True,
    attach_files=True,
)
_AUTHENTICATION_FAILED = 4004
_PORTAL_URL = "https://discord.com/developers/applications"
_BAD_TOKEN_MESSAGE = (
    f"Discord refused the token. Get a new one at {_PORTAL_URL}, under Bot, Reset Token."
)


async def run_adapter(
    dispatcher: CommandDispatcher,
    delivery: Delivery,
    config: DiscordConfig,
    stop_event: asyncio.Event,
) -> None:
    """Host games until `stop_event` is set. Raise `OperatorError` if the token is rejected."""
    backoff = MIN_BACKOFF_SECONDS
    while not stop_event.is_set():
        started_at = time.monotonic()
        error = await _run_client(create_client(dispatcher, delivery, config), config, stop_event)
        if stop_event.is_set():
            return
        if _is_auth_error(error):
            raise OperatorError(_BAD_TOKEN_MESSAGE)
        if time.monotonic() - started_at > MAX_BACKOFF_SECONDS:
            backoff = MIN_BACKOFF_SECONDS
        delay = max(backoff, error.retry_after if isinstance(error, discord.RateLimited) else 0)
        reason = format_error(error) if error else "gateway closed"
        log.warning("outage", platform="discord", retry_seconds=f"{delay:.0f}", error=reason)
        with suppress(TimeoutError):
            await asyncio.wait_for(stop_event.wait(), delay)
        backoff = min(2 * backoff, MAX_BACKOFF_SECONDS)


async def _run_client(
    client: discord.Client, config: DiscordConfig, stop_event: asyncio.Event
) -> BaseException | None:
    """Run `client` until it ends or `stop_event` is set, and return its error, if any."""

    async def start_client() -> None:
        async with asyncio.timeout(LOGIN_TIMEOUT_SECONDS):
            await client.login(config.token.get_secret_value())
        await client.connect()

    client_task, stop_task = (
        asyncio.create_task(start_client()),
        asyncio.create_task(stop_event.wait()),
    )
    try:
        await asyncio.wait((client_task, stop_task), return_when=asyncio.FIRST_COMPLETED)
        return client_task.exception() if client_task.done() else None
    finally:
        await client.close()
        client_task.cancel()
        stop_task.cancel()
        await asyncio.gather(client_task, stop_task, return_exceptions=True)


async def check_token(config: DiscordConfig) -> BotIdentity:
    """Return the bot's identity without opening a gateway, which would use a daily login."""
    try:
        async with discord.Client(**build_client_options(config)) as client:
            await asyncio.wait_for(
                client.login(config.token.get_secret_value()), CHECK_TIMEOUT_SECONDS
            )
            application, user = client.application, client.user
    except Exception as error:
        if _is_auth_error(error):
            raise OperatorError(_BAD_TOKEN_MESSAGE) from None
        advice = (
            "the proxy in [discord]" if config.proxy else "the network, or set proxy in [discord]"
        )
        raise OperatorError(
            f"Cannot reach Discord ({format_error(error)}). Check {advice}."
        ) from None
    assert application and user
    if application.interactions_endpoint_url:
        raise OperatorError(
            f"Discord sends this bot's commands elsewhere. At {_PORTAL_URL}, under General "
            "Information, clear Interactions Endpoint URL."
        )
    return BotIdentity(
        user.name, discord.utils.oauth_url(application.id, permissions=REQUIRED_PERMISSIONS)
    )


def _is_auth_error(error: BaseException | None) -> bool:
    if isinstance(error, discord.ConnectionClosed):
        return error.code == _AUTHENTICATION_FAILED
    if isinstance(error, discord.HTTPException):
        return error.status == 401
    return isinstance(error, discord.LoginFailure)
