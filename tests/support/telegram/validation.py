"""Validates requests as the Bot API does, using aiogram's models and the client's limits."""

import html
import re
from dataclasses import dataclass, field

from telegram import constants

_HTML_TOKEN_PATTERN = re.compile(
    r'<(/?)([a-z-]+)(?: href="([^"<>]*)"| unix="\d+" format="r")?>|([^<]+)|<'
)
_ALLOWED_TAGS = {"a", "b", "code", "i", "pre", "s", "tg-time", "u"}
# Matches the mentions and URLs that Telegram links automatically, without markup.
_AUTOLINK_PATTERN = re.compile(
    r"(?<!\w)@[A-Za-z0-9_]{4,}|(?:\w+://)?(?:[\w-]+\.)+[^\W\d_]{2,}[\w/?=&-]*"
)


@dataclass
class BotApiError(Exception):
    """A Bot API response whose `ok` is false."""

    status: int
    description: str
    parameters: dict = field(default_factory=dict)


class MalformedRequestError(BotApiError):
    """An error for a request that a correct bot never makes."""

    def __init__(self, reason):
        super().__init__(400, f"Bad Request: {reason}")


def parse_html(source):
    """Return the visible text of `source`, and the mentions and URLs in it."""
    text, links, open_tags = "", [], []
    for token in _HTML_TOKEN_PATTERN.finditer(source):
        is_closing, tag, href, plain_text = token.groups()
        if plain_text:
            if re.search(r">|&(?!(lt|gt|amp|quot|#\d+|#x[0-9a-f]+);)", plain_text):
                raise MalformedRequestError("can't parse entities: unescaped character")
            text += html.unescape(plain_text)
        elif tag not in _ALLOWED_TAGS or (is_closing and open_tags[-1:] != [tag]):
            raise MalformedRequestError(f"can't parse entities: unsupported tag at {token.start()}")
        elif is_closing:
            open_tags.pop()
        else:
            open_tags.append(tag)
            links += [html.unescape(href)] if href else []
    if open_tags:
        raise MalformedRequestError("can't parse entities: can't find end tag")
    return text.strip(), (*links, *_AUTOLINK_PATTERN.findall(text))


def parse_countdown(source):
    """Return the timestamp of the countdown in `source`, or None if there is none."""
    match = re.search(r'<tg-time unix="(\d+)"', source)
    return match and int(match[1])


def check_text(text, *, is_caption):
    limits = constants.MessageLimit
    if _count_utf16_units(text) > (limits.CAPTION_LENGTH if is_caption else limits.MAX_TEXT_LENGTH):
        raise MalformedRequestError(
            "message caption is too long" if is_caption else "message is too long"
        )
    if not text and not is_caption:
        raise MalformedRequestError("message text is empty")


def check_keyboard(rows):
    limits = constants.InlineKeyboardMarkupLimit
    if sum(map(len, rows)) > limits.TOTAL_BUTTON_NUMBER:
        raise MalformedRequestError("reply markup is too long")
    for row in rows:
        if len(row) > limits.BUTTONS_PER_ROW:
            raise MalformedRequestError("too many buttons in a row")
        for button in row:
            if (
                not button.label.strip()
                or sum(map(bool, (button.data, button.url, button.web_app_url))) != 1
            ):
                raise MalformedRequestError("text buttons are unallowed in the inline keyboard")
            if len(button.data.encode()) > constants.InlineKeyboardButtonLimit.MAX_CALLBACK_DATA:
                raise MalformedRequestError("BUTTON_DATA_INVALID")
            if button.url and not re.match(r"(https?|tg)://\w", button.url):
                raise MalformedRequestError("BUTTON_URL_INVALID")
            if button.web_app_url and not button.web_app_url.startswith("https://"):
                raise MalformedRequestError("Only HTTPS links are allowed")
            if button.style and button.style not in set(constants.KeyboardButtonStyle):
                raise MalformedRequestError("invalid button style specified")


def check_callback_answer(text, url, username):
    if _count_utf16_units(text) > constants.CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH:
        raise MalformedRequestError("MESSAGE_TOO_LONG")
    start_link_pattern = rf"(https://)?t\.me/{username}\?start=[A-Za-z0-9_-]{{1,64}}"
    if url and not re.fullmatch(start_link_pattern, url):
        raise MalformedRequestError("URL_INVALID")


def check_menu(commands):
    limits = constants.BotCommandLimit
    if len(commands) > constants.BotCommandLimit.MAX_COMMAND_NUMBER:
        raise MalformedRequestError("BOT_COMMANDS_TOO_MUCH")
    for command in commands:
        if not re.fullmatch(f"[a-z0-9_]{{1,{limits.MAX_COMMAND}}}", command["command"]):
            raise MalformedRequestError("BOT_COMMAND_INVALID")
        if not limits.MIN_DESCRIPTION <= len(command["description"]) <= limits.MAX_DESCRIPTION:
            raise MalformedRequestError("BOT_COMMAND_DESCRIPTION_INVALID")


class SchemaValidator:
    """Validates against aiogram's models, which are imported lazily because that takes seconds."""

    def __init__(self):
        import aiogram.methods
        import aiogram.types
        import pydantic

        self.methods, self.types, self.pydantic = aiogram.methods, aiogram.types, pydantic

    def check_call(self, method, fields):
        # The models expect a file id, so replace each upload with a string.
        fields = {k: "upload" if isinstance(v, tuple) else v for k, v in fields.items()}
        if "chat_id" not in fields and "ephemeral_message_parameters" in fields:
            # The models predate this form, in which the callback query implies the chat and
            # receiver.
            if list(fields.pop("ephemeral_message_parameters")) != ["callback_query_id"]:
                raise MalformedRequestError("invalid ephemeral_message_parameters")
            fields["chat_id"] = 1
        self._validate_fields(getattr(self.methods, method[0].upper() + method[1:]), fields)

    def check_update(self, update):
        self._validate_fields(self.types.Update, update)

    def _validate_fields(self, model, fields):
        try:
            self._reject_unknown_fields(model.model_validate(fields))
        except self.pydantic.ValidationError as error:
            raise MalformedRequestError(str(error)) from None

    def _reject_unknown_fields(self, value):
        if isinstance(value, self.pydantic.BaseModel):
            if value.model_extra:
                raise MalformedRequestError(f"unknown fields {list(value.model_extra)}")
            value = [getattr(value, name) for name in value.model_fields_set]
        if isinstance(value, list):
            for item in value:
                self._reject_unknown_fields(item)


def _count_utf16_units(text):
    return len(text.encode("utf-16-le")) // 2
