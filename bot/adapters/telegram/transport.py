"""The connection to the Bot API, and the only code that holds the token."""

import json
import logging
import re
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from aiohttp_socks import ProxyConnector
from telegram import Bot
from telegram.error import NetworkError, TimedOut
from telegram.request import BaseRequest, RequestData
from telegram.warnings import PTBDeprecationWarning

from bot.adapters.telegram.platform_time import PlatformTime
from bot.config import TelegramConfig
from bot.core.network import get_ssl_context
from bot.core.text import replace_surrogates_in_values

TIMEOUT_SECONDS = 15.0  # per call, in addition to a long poll's duration
_USED_MESSAGE_FIELDS = {
    "chat",
    "date",
    "edit_date",
    "entities",
    "ephemeral_message_id",
    "forward_origin",
    "from",
    "is_automatic_forward",
    "is_from_offline",
    "is_topic_message",
    "left_chat_member",
    "message_id",
    "message_thread_id",
    "migrate_from_chat_id",
    "migrate_to_chat_id",
    "reply_to_message",
    "sender_chat",
    "text",
    "via_bot",
}


class AiohttpRequest(BaseRequest):
    """An aiohttp transport for python-telegram-bot.

    The library's default transport logs each URL, including the token, and scans its whole
    connection pool on every call.
    """

    def __init__(self, config: TelegramConfig, platform_time: PlatformTime) -> None:
        self._config, self._platform_time = config, platform_time
        self._session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> float:
        return TIMEOUT_SECONDS

    async def initialize(self) -> None:
        # Delivery makes one call at a time per chat. A connection limit would let chats with hung
        # calls block the others.
        options: dict[str, Any] = {"ssl": get_ssl_context(), "limit": 0}
        proxy = self._config.proxy
        if proxy.lower().startswith("socks"):
            # The proxy resolves host names, because networks that block Telegram often spoof DNS.
            proxy = re.sub("^(socks[45])[ah]", r"\1", proxy, flags=re.IGNORECASE)
            connector = ProxyConnector.from_url(proxy, rdns=True, **options)
            self._session = aiohttp.ClientSession(connector=connector)
        else:
            tcp_connector = aiohttp.TCPConnector(**options)
            self._session = aiohttp.ClientSession(connector=tcp_connector, proxy=proxy or None)

    async def shutdown(self) -> None:
        if self._session:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        assert self._session
        token = quote(self._config.token.get_secret_value(), safe=":")
        api_url = f"{self._config.api_url.rstrip('/')}/bot{token}/{url.rpartition('/')[2]}"
        timeout_seconds = read_timeout if isinstance(read_timeout, int | float) else TIMEOUT_SECONDS
        network_error: NetworkError
        try:
            async with self._session.post(
                api_url,
                data=_encode_request_body(request_data),
                timeout=aiohttp.ClientTimeout(total=timeout_seconds),
                allow_redirects=False,
            ) as response:
                body = await response.read()
                self._platform_time.record_response(
                    _parse_date_header(response.headers.get("Date", ""))
                )
                # A gateway's error page may quote the URL.
                return response.status, body if response.status == 200 else _redact_token(
                    token, body
                )
        except TimeoutError:
            network_error = TimedOut()
        except Exception as error:
            network_error = NetworkError(_format_error(error))
        # Raised outside the `except` block, so that it has no `__context__`, which may contain the
        # URL.
        raise network_error

    def parse_json_payload(self, payload: bytes) -> dict[str, Any]:  # type: ignore[override]
        try:
            response = json.loads(payload, object_hook=_parse_object)
        except ValueError:
            response = None
        if not isinstance(response, dict) or not {"result", "description"} & response.keys():
            raise NetworkError("the response is not Bot API JSON")
        if isinstance(result := response.get("result"), dict) and "message_id" in result:
            self._platform_time.record_sent_message(
                result.get("edit_date") or result.get("date", 0)
            )
        return response


@asynccontextmanager
async def open_bot(
    config: TelegramConfig, platform_time: PlatformTime | None = None
) -> AsyncIterator[Bot]:
    """Yield a `Bot` that has not yet made an API call."""
    # This logger's debug records contain every sent message, including hands.
    logging.getLogger("telegram.Bot").disabled = True
    # The library warns on each 429 that `retry_after` will become a timedelta. Both types are
    # handled.
    warnings.filterwarnings("ignore", ".*`retry_after`", PTBDeprecationWarning)
    async with AiohttpRequest(config, platform_time or PlatformTime()) as transport:
        yield Bot(
            "hidden",
            base_url="",
            base_file_url="",
            request=transport,
            get_updates_request=transport,
        )


def _encode_request_body(
    request: RequestData | None,
) -> aiohttp.FormData | aiohttp.BytesPayload | None:
    if request is None:
        return None
    if not request.contains_files:
        body = urlencode(request.json_parameters).encode()
        return aiohttp.BytesPayload(body, content_type="application/x-www-form-urlencoded")
    form = aiohttp.FormData(request.json_parameters)
    for field, (name, content, content_type) in request.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=content_type)
    return form


def _parse_object(fields: dict[str, Any]) -> dict[str, Any]:
    return replace_surrogates_in_values(_drop_unused_fields(fields))


def _drop_unused_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Keep only the message fields in `_USED_MESSAGE_FIELDS`.

    The library parses the others slowly, and one unparsable field would make every poll fail.
    """
    if "message_id" not in fields or "chat" not in fields:
        return fields
    used_fields = {key: fields[key] for key in fields.keys() & _USED_MESSAGE_FIELDS}
    if "forward_origin" in used_fields:  # Only its presence is checked.
        used_fields["forward_origin"] = {"type": "hidden_user", "date": 0, "sender_user_name": ""}
    return used_fields


def _parse_date_header(header: str) -> float | None:
    try:
        return parsedate_to_datetime(header).timestamp()
    except ValueError:
        return None


def _redact_token(token: str, body: bytes) -> bytes:
    # Match only the secret, the last 35 characters, because an error page may encode the preceding
    # colon.
    return body.replace(token[-35:].encode(), b"***") if token else body


def _format_error(error: Exception) -> str:
    """Format `error` without its message, which may contain the URL or the proxy password."""
    if isinstance(error, aiohttp.ClientResponseError):
        return f"{type(error).__name__} {error.status}"
    return type(error).__name__
