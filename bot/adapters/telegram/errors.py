"""Maps Telegram's errors to `SendError` subclasses. Unknown errors are retried."""

from datetime import timedelta

from telegram.error import BadRequest, ChatMigrated, Forbidden, RetryAfter, TelegramError

from bot.core.logs import get_logger
from bot.delivery.sender import (
    AttachmentRejectedError,
    ChatMigratedError,
    ChatUnreachableError,
    MessageNotFoundError,
    RateLimitError,
    SendError,
    SendPermissionError,
)

log = get_logger(__name__)

# Telegram has no specific error codes, so errors are classified by their description.
_NO_OP_PHRASES = ("message is not modified", "message to delete not found")
_PHRASES_BY_ERROR_TYPE: dict[type[SendError], tuple[str, ...]] = {
    MessageNotFoundError: (
        "message to edit not found",
        "can't be edited",
        "can't be deleted",
        "no text in the message to edit",
        "message_id_invalid",
    ),
    AttachmentRejectedError: (
        "photo",
        "document",
        "image_process_failed",
        "caption is too long",
        "media_caption_too_long",
        "chat_send_media_forbidden",
        "chat_send_docs_forbidden",
    ),
    SendPermissionError: (
        "topic_closed",
        "not enough rights",
        "rights to send",
        "no write access",
        "chat_write_forbidden",
        "chat_send_plain_forbidden",
        "chat_restricted",
        "chat_admin_required",
    ),
    ChatUnreachableError: (
        "chat not found",
        "thread not found",
        "topic_deleted",
        "channel_private",
        "peer_id_invalid",
        "group chat was deactivated",
        "group chat was deleted",
        "bot was kicked",
        "bot is not a member",
        "bot was blocked",
        "can't initiate conversation",
        "user is deactivated",
    ),
}


def to_send_error(error: TelegramError) -> SendError | None:
    """Convert `error` to a `SendError`, or return None if the call had nothing to change."""
    if isinstance(error, RetryAfter):
        return RateLimitError(get_retry_seconds(error))
    if isinstance(error, ChatMigrated):
        return ChatMigratedError(str(error.new_chat_id))
    description = error.message.lower()
    # A gateway's 403 is unrelated to the chat. Telegram's own 403s start with "Forbidden:".
    is_forbidden = isinstance(error, Forbidden) and description.startswith("forbidden:")
    if is_forbidden or isinstance(error, BadRequest):
        if any(phrase in description for phrase in _NO_OP_PHRASES):
            return None
        for error_type, phrases in _PHRASES_BY_ERROR_TYPE.items():
            if any(phrase in description for phrase in phrases):
                return error_type(error.message)
    return SendError(error.message)


def get_retry_seconds(error: RetryAfter) -> float:
    retry_after = error.retry_after
    return retry_after.total_seconds() if isinstance(retry_after, timedelta) else float(retry_after)


def log_rate_limit(error: TelegramError, method: str) -> bool:
    """Log `error` if it is a 429, and return whether it is. For calls other than sends."""
    if isinstance(error, RetryAfter):
        log.warning(
            "rate_limited",
            platform="telegram",
            call=method,
            seconds=f"{get_retry_seconds(error):g}",
        )
    return isinstance(error, RetryAfter)
