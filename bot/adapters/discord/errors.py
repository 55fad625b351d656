"""Maps Discord's errors to `SendError` subclasses. Unknown errors are retried."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import discord

from bot.delivery.sender import (
    AttachmentRejectedError,
    ChatUnreachableError,
    MessageNotFoundError,
    RateLimitError,
    SendError,
    SendPermissionError,
)

# discord.py waits out a 429 of up to this duration and raises for a longer one. It accepts no lower
# value.
MAX_RATE_LIMIT_SECONDS = 30.0
CALL_TIMEOUT_SECONDS = MAX_RATE_LIMIT_SECONDS + 10
DEFAULT_RETRY_SECONDS = 10.0

_OPENING_DMS_TOO_FAST = 40003
_MISSING_PERMISSIONS = 50013
_THREAD_ARCHIVED = 50083
_NOT_FOUND_CODES = {
    10008,  # unknown message
    10015,  # unknown webhook: the interaction token has expired
    30046,  # too many edits to a message older than an hour
    50005,  # not the bot's message
    50027,  # invalid webhook token
}
_UNREACHABLE_CODES = {
    10003,  # unknown channel
    10004,  # unknown server
    10013,  # unknown user
    50007,  # DMs closed
    50278,  # no server in common
}
_PERMISSION_CODES = {
    50001,  # missing access
    160005,  # thread locked
    _MISSING_PERMISSIONS,
    _THREAD_ARCHIVED,
}
_ATTACHMENT_CODES = {
    20009,  # flagged as explicit content
    40005,  # too large
    400001,  # uploads are limited in this server
    _MISSING_PERMISSIONS,  # possibly only Attach Files is missing
}


@asynccontextmanager
async def guard_api_call(
    client: discord.Client,
    *,
    has_attachment: bool = False,
    is_edit: bool = False,
    timeout_seconds: float = 0,
) -> AsyncIterator[None]:
    """Apply a timeout to a Discord API call and convert every failure to `SendError`."""
    try:
        async with asyncio.timeout(timeout_seconds or CALL_TIMEOUT_SECONDS):
            yield
    except SendError:
        raise
    except TimeoutError:
        # If it is cancelled while waiting out a global 429, discord.py blocks all later calls until
        # this event is set.
        client.http._global_over.set()
        raise SendError("Discord API call timed out") from None
    except Exception as error:
        raise _to_send_error(error, has_attachment, is_edit) from None


def format_error(error: BaseException) -> str:
    """Format `error` without its message, which may hold a token, a password or a hand."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}, code {error.code}"
    if isinstance(error, discord.ConnectionClosed):
        return f"gateway closed with code {error.code}"
    return type(error).__name__


def _to_send_error(error: Exception, has_attachment: bool, is_edit: bool) -> SendError:
    if isinstance(error, discord.RateLimited):
        return RateLimitError(error.retry_after)
    reason = format_error(error)
    if not isinstance(error, discord.HTTPException):
        return SendError(reason)
    if (
        error.status == 429 and error.code not in _NOT_FOUND_CODES
    ) or error.code == _OPENING_DMS_TOO_FAST:
        retry_after = error.response.headers.get("Retry-After", "")
        return RateLimitError(
            float(retry_after) if retry_after.isdecimal() else DEFAULT_RETRY_SECONDS
        )
    if has_attachment and (error.code in _ATTACHMENT_CODES or error.status == 413):
        return AttachmentRejectedError(reason)
    # An archived thread rejects edits, but a new post unarchives it.
    if error.code in _NOT_FOUND_CODES or (is_edit and error.code == _THREAD_ARCHIVED):
        return MessageNotFoundError(reason)
    if error.code in _PERMISSION_CODES:
        return SendPermissionError(reason)
    return ChatUnreachableError(reason) if error.code in _UNREACHABLE_CODES else SendError(reason)
