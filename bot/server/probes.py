"""Network probes for `setup` and `doctor`: a token, a proxy, the clock and the web client."""

import asyncio
import logging
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx
lazy from discord.http import Route

from bot.config import Config
from bot.core.errors import OperatorError
from bot.core.network import get_ssl_context
from bot.delivery.sender import BotIdentity
lazy from bot.adapters import discord, telegram

TIMEOUT_SECONDS = 5


async def fetch_bot_identity(platform: str, config: Config) -> BotIdentity:
    """Return the bot's identity, or raise `OperatorError` with the cause and the fix."""
    if proxy := getattr(config, platform).proxy:
        await _check_proxy(platform, proxy)
    if platform == "telegram":
        return await telegram.check_token(config.telegram)
    return await discord.check_token(config.discord)


async def _check_proxy(platform: str, proxy: str) -> None:
    """Connect to `proxy`, to distinguish a stopped proxy from an unreachable platform."""
    url = urlsplit(proxy)
    port = url.port or {"http": 80, "https": 443}.get(url.scheme, 1080)
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            _, writer = await asyncio.open_connection(url.hostname, port)
    except OSError, UnicodeError:
        raise OperatorError(
            f"No proxy answers at {url.hostname} port {port}. Start it, or correct proxy in "
            f"[{platform}]."
        ) from None
    writer.close()


async def measure_clock_skew(platform: str, config: Config) -> float | None:
    """Return how many seconds the local clock is ahead of the platform's, or None if unknown."""
    url = config.telegram.api_url if platform == "telegram" else f"{Route.BASE}/gateway"
    proxy = getattr(config, platform).proxy or None
    with suppress(Exception):
        async with httpx.AsyncClient(proxy=proxy, trust_env=False) as client:
            response = await client.get(url, timeout=TIMEOUT_SECONDS)
        return time.time() - parsedate_to_datetime(response.headers["Date"]).timestamp()
    return None


async def diagnose_web_url(url: str) -> str:
    """Return why `url` does not serve the web client and its WebSocket, or "" if it does."""
    upgrade_headers = {
        "Origin": url,
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "ZHVyYWtkb3MgZG9jdG9yLg==",
    }
    try:
        async with httpx.AsyncClient(
            timeout=TIMEOUT_SECONDS, trust_env=False, verify=get_ssl_context()
        ) as client:
            response = await client.get(url)
            if response.status_code != httpx.codes.OK or "durakdos" not in response.text:
                return f"something else answers there, with status {response.status_code}"
            async with client.stream("GET", f"{url}/socket", headers=upgrade_headers) as upgrade:
                if upgrade.status_code != httpx.codes.SWITCHING_PROTOCOLS:
                    return f"its WebSocket gets status {upgrade.status_code}, so check the proxy"
    except httpx.HTTPError as error:
        return (
            "its certificate is not trusted" if "CERTIFICATE" in str(error) else "nothing answers"
        )
    return ""


def silence_library_logs() -> None:
    """Add a null handler, or logging would print library warnings, which may contain tokens."""
    logging.getLogger().addHandler(logging.NullHandler())
