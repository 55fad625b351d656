"""Connection options shared by all Discord clients."""

import logging
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import aiohttp
import discord
from aiohttp_socks import ProxyConnector, ProxyType

from bot.adapters.discord.errors import MAX_RATE_LIMIT_SECONDS
from bot.config import DiscordConfig

# At DEBUG level these loggers print interaction tokens and whole messages, including hands.
_VERBOSE_LOGGERS = ("discord.http", "discord.gateway", "discord.state", "discord.webhook.async_")


def build_client_options(config: DiscordConfig) -> dict[str, Any]:
    for name in _VERBOSE_LOGGERS:
        logging.getLogger(name).addFilter(_should_log)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    return {
        "intents": discord.Intents(guilds=True, dm_messages=True),
        "allowed_mentions": discord.AllowedMentions.none(),
        "max_messages": None,
        "max_ratelimit_timeout": MAX_RATE_LIMIT_SECONDS,
        "connector": _build_proxy_connector(config.proxy) if config.proxy else None,
    }


def build_rate_limit_trace(on_rate_limit: Callable[[float], None]) -> aiohttp.TraceConfig:
    """Build a trace that calls `on_rate_limit` for each 429 that discord.py retries itself.

    A 429 with a longer delay raises an exception instead.
    """

    async def on_request_end(_: object, __: object, params: aiohttp.TraceRequestEndParams) -> None:
        headers = params.response.headers
        if params.response.status == 429 and "Via" in headers:
            retry_after = headers.get("Retry-After", "")
            if (
                seconds := float(retry_after) if retry_after.isdecimal() else 0.0
            ) <= MAX_RATE_LIMIT_SECONDS:
                on_rate_limit(seconds)

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(on_request_end)
    return trace


def _should_log(record: logging.LogRecord) -> bool:
    """Reject DEBUG records, and rate limit records, which the bot logs itself."""
    return record.levelno > logging.DEBUG and "rate limit" not in str(record.msg).lower()


def _build_proxy_connector(proxy: str) -> ProxyConnector:
    """Build a connector that routes API calls, replies and the gateway through `proxy`."""
    url = urlsplit(proxy)
    return ProxyConnector(
        proxy_type=ProxyType.SOCKS5 if url.scheme.startswith("socks") else ProxyType.HTTP,
        host=url.hostname or "",
        port=url.port or {"http": 80, "https": 443}.get(url.scheme, 1080),
        username=url.username and unquote(url.username),
        password=url.password and unquote(url.password),
        proxy_ssl=ssl.create_default_context() if url.scheme == "https" else None,
        rdns=True,  # Networks that block Discord also block its DNS name.
        limit=0,
    )
