"""Posts, edits and deletes Telegram messages."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

from telegram import (
    Bot,
    InputMediaPhoto,
    LinkPreviewOptions,
    MaybeInaccessibleMessage,
    Message,
    ReplyParameters,
)
from telegram.constants import MessageLimit, ParseMode
from telegram.error import TelegramError

from bot.adapters.telegram.errors import to_send_error
from bot.adapters.telegram.markup import COUNTDOWN_TAG, MessageText, build_keyboard_options
from bot.core import Address, Channel, PrivateScreen, Screen, User
from bot.delivery.sender import (
    EPHEMERAL_PREFIX,
    AttachmentRejectedError,
    MessageNotFoundError,
    RateLimit,
    RateLimits,
)

PLATFORM = "telegram"
RATE_LIMITS = RateLimits(
    overall=(RateLimit(30, 1),),
    group=(RateLimit(1, 1), RateLimit(20, 60)),
    private=(RateLimit(1, 1),),
    board_edit_seconds=4,
    allows_bursts=False,
    ephemeral_in_group=True,
)
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
_MAX_TEXT_LENGTH, _MAX_CAPTION_LENGTH = MessageLimit.MAX_TEXT_LENGTH, MessageLimit.CAPTION_LENGTH


def format_message_ref(chat_id: int | str, message_id: int) -> str:
    """Return a message reference that includes `chat_id`.

    Message ids are per chat, and restart when a group migrates to a supergroup.
    """
    return f"{chat_id}:{message_id}"


def format_ephemeral_ref(message: MaybeInaccessibleMessage, recipient: User) -> str:
    """Return the reference of an ephemeral `message`, or "" for an ordinary one."""
    message_id = message.api_kwargs.get("ephemeral_message_id")
    return f"{EPHEMERAL_PREFIX}{message.chat.id}:{recipient.id}:{message_id}" if message_id else ""


class TelegramSender:
    rate_limits = RATE_LIMITS

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._supports_countdowns = True  # cleared if the server rejects the tag

    def build_link(self, payload: str) -> str:
        return f"{self._bot.link}?start={payload}" if payload else self._bot.link

    def build_share_link(self, payload: str, text: str) -> str:
        query = urlencode({"url": self.build_link(payload), "text": text}, quote_via=quote)
        return f"https://t.me/share/url?{query}"

    async def post_message(self, screen: Screen, png: bytes | None) -> str:
        recipient = screen.address
        options: dict[str, Any] = {
            "chat_id": _get_chat_id(recipient),
            "message_thread_id": int(recipient.channel_id)
            if isinstance(recipient, Channel) and recipient.channel_id
            else None,
            "parse_mode": ParseMode.HTML,
            "api_kwargs": build_keyboard_options(screen),
            "disable_notification": not screen.should_notify,
        }
        if isinstance(recipient, Channel) and recipient.thread_id:
            # Outside a forum, a message joins a thread only by replying to its first message.
            thread_root = ReplyParameters(
                int(recipient.thread_id), allow_sending_without_reply=True
            )
            options["reply_parameters"] = thread_root
        return format_message_ref(
            _get_chat_id(recipient), (await self._send_screen(screen, png, options)).message_id
        )

    async def post_ephemeral(self, query_id: str, screen: PrivateScreen, png: bytes | None) -> str:
        """Post `screen` in a group, visible only to the user who sent callback `query_id`.

        The call omits `chat_id`, so a server without ephemeral messages rejects it instead of
        showing the hand to everyone.
        """
        ephemeral_options = {"ephemeral_message_parameters": {"callback_query_id": query_id}}
        api_kwargs = {**build_keyboard_options(screen, in_group=True), **ephemeral_options}
        options = {"chat_id": None, "parse_mode": ParseMode.HTML, "api_kwargs": api_kwargs}
        if message_ref := format_ephemeral_ref(
            await self._send_screen(screen, png, options), screen.address
        ):
            return message_ref
        raise MessageNotFoundError("the response has no ephemeral_message_id")

    async def _send_screen(
        self, screen: Screen, png: bytes | None, options: dict[str, Any]
    ) -> Message:
        text = MessageText(screen, bool(png), self._supports_countdowns)
        with self._convert_errors():
            if screen.file:
                sent = await self._bot.send_document(
                    document=screen.file.content,
                    filename=screen.file.name,
                    caption=text.render_html(_MAX_CAPTION_LENGTH),
                    **options,
                )
            elif png:
                sent = await self._bot.send_photo(
                    photo=png, filename="table.png", caption=_render_caption(text), **options
                )
            else:
                sent = await self._bot.send_message(
                    text=text.render_html(_MAX_TEXT_LENGTH),
                    link_preview_options=_NO_PREVIEW,
                    **options,
                )
        return sent

    async def edit_message(self, message_ref: str, screen: Screen, png: bytes | None) -> None:
        """Edit a message. Telegram can replace text with a photo, but not a photo with text."""
        text = MessageText(screen, bool(png), self._supports_countdowns)
        if message_ref.startswith(EPHEMERAL_PREFIX):
            await self._edit_ephemeral(message_ref, screen, text, png)
            return
        message_id = _parse_message_id(screen.address, message_ref)
        if message_id is None or screen.file:
            raise MessageNotFoundError("cannot edit a message in another chat, or attach a file")
        options: dict[str, Any] = {
            "chat_id": _get_chat_id(screen.address),
            "message_id": message_id,
            "api_kwargs": build_keyboard_options(screen),
        }
        with self._convert_errors():
            if png:
                photo = InputMediaPhoto(
                    png, _render_caption(text), ParseMode.HTML, filename="table.png"
                )
                await self._bot.edit_message_media(photo, **options)
            else:
                await self._bot.edit_message_text(
                    text.render_html(_MAX_TEXT_LENGTH),
                    parse_mode=ParseMode.HTML,
                    link_preview_options=_NO_PREVIEW,
                    **options,
                )

    async def _edit_ephemeral(
        self, message_ref: str, screen: Screen, text: MessageText, png: bytes | None
    ) -> None:
        fields: dict[str, Any] = {
            **_parse_ephemeral_ref(screen.address, message_ref),
            **build_keyboard_options(screen, in_group=True),
        }
        if png:
            photo = InputMediaPhoto(
                png, _render_caption(text), ParseMode.HTML, filename="table.png"
            )
            method, fields = "editEphemeralMessageMedia", fields | {"media": photo}
        else:
            text_fields = {
                "text": text.render_html(_MAX_TEXT_LENGTH),
                "link_preview_options": _NO_PREVIEW,
            }
            method, fields = (
                "editEphemeralMessageText",
                fields | text_fields | {"parse_mode": "HTML"},
            )
        with self._convert_errors():
            await self._bot.do_api_request(method, fields)

    async def delete_message(self, address: Address, message_ref: str) -> None:
        if message_ref.startswith(EPHEMERAL_PREFIX):
            with self._convert_errors():
                await self._bot.do_api_request(
                    "deleteEphemeralMessage", _parse_ephemeral_ref(address, message_ref)
                )
            return
        message_id = _parse_message_id(address, message_ref)
        if message_id is None:
            return
        try:
            with self._convert_errors():
                await self._bot.delete_message(_get_chat_id(address), message_id)
        except MessageNotFoundError:
            # A message older than 48 hours cannot be deleted, but its buttons can be removed.
            with suppress(MessageNotFoundError), self._convert_errors():
                await self._bot.edit_message_reply_markup(_get_chat_id(address), message_id)

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except TelegramError as error:
            if COUNTDOWN_TAG in error.message:
                self._supports_countdowns = False
            if send_error := to_send_error(error):
                raise send_error from None


def _parse_ephemeral_ref(recipient: Address, message_ref: str) -> dict[str, Any]:
    chat_id, user_id, message_id = message_ref.removeprefix(EPHEMERAL_PREFIX).split(":")
    if not isinstance(recipient, User) or recipient.id != user_id:
        raise MessageNotFoundError("the ephemeral message belongs to another user")
    return {
        "chat_id": int(chat_id),
        "receiver_user_id": int(user_id),
        "ephemeral_message_id": int(message_id),
    }


def _get_chat_id(recipient: Address) -> int:
    return int(recipient.group_id if isinstance(recipient, Channel) else recipient.id)


def _parse_message_id(recipient: Address, message_ref: str) -> int | None:
    """Return the message id in `message_ref`, or None if it belongs to another chat."""
    chat_id, _, message_id = message_ref.partition(":")
    return int(message_id) if chat_id == str(_get_chat_id(recipient)) else None


def _render_caption(text: MessageText) -> str:
    if not text.fits_within(_MAX_CAPTION_LENGTH):
        raise AttachmentRejectedError("the text is too long for a caption")
    return text.render_html(_MAX_CAPTION_LENGTH)
