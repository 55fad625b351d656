"""Converts Telegram updates to `Request` objects."""

import re
from dataclasses import replace

from telegram import (
    Bot,
    CallbackQuery,
    Chat,
    ChatMember,
    ChatMemberRestricted,
    Message,
    MessageEntity,
)
from telegram import User as Account

from bot.adapters.telegram.group import TelegramGroup
from bot.adapters.telegram.sender import PLATFORM, format_ephemeral_ref, format_message_ref
from bot.commands import Request
from bot.core import Channel, User

# Right-to-left keyboards and pasted text put invisible marks before the slash.
_COMMAND_PATTERN = re.compile(
    r"[\s\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]*(/?)([^\s@]+)(?:@(\w+))?(.*)", re.DOTALL
)
_QUOTE_ENTITY_TYPES = (
    MessageEntity.CODE,
    MessageEntity.PRE,
    MessageEntity.BLOCKQUOTE,
    MessageEntity.EXPANDABLE_BLOCKQUOTE,
    MessageEntity.STRIKETHROUGH,
)
INVITE_PAYLOAD = "invited"  # the payload of the link that adds the bot to a group


def parse_command(message: Message, username: str) -> tuple[str, str] | None:
    """Return the command's name and text, if the sender typed it and it addresses this bot.

    In a private chat the slash is optional.
    """
    match = _COMMAND_PATTERN.match(message.text or "")
    if match is None or not _is_typed_by_sender(message):
        return None
    slash, name, addressee, text = match.groups()
    if addressee and addressee.lower() != username.lower():
        return None
    if (name, text.strip()) == ("start", INVITE_PAYLOAD):
        return None  # Sent when the bot is added, which already triggers a greeting.
    return (name, text.strip()) if slash or message.chat.type == Chat.PRIVATE else None


def _is_typed_by_sender(message: Message) -> bool:
    """Return False if `message` is forwarded, scheduled, sent via a bot or quoted in a group."""
    if message.forward_origin or message.is_automatic_forward:
        return False
    is_quoted = any(
        entity.type in _QUOTE_ENTITY_TYPES and entity.offset == 0 for entity in message.entities
    )
    in_group = message.chat.type != Chat.PRIVATE
    return not (message.is_from_offline or message.via_bot or (is_quoted and in_group))


def build_command_request(
    bot: Bot, message: Message, sender: Account, now: float | None
) -> Request:
    """Build a command's request. `now` is Telegram's time when it was fetched, if known."""
    match = _COMMAND_PATTERN.match(message.text or "")
    original = message.reply_to_message
    mentioned_accounts = (entity.user for entity in message.entities if entity.user)
    return replace(
        build_request(bot, sender, message.chat, message),
        id=format_message_ref(message.chat.id, message.message_id),
        age_seconds=max(0.0, now - message.date.timestamp()) if now else 0.0,
        has_slash=bool(match and match[1]),
        mentioned_user=next(map(to_user, mentioned_accounts), None),
        replied_to_user=_get_replied_user(message),
        message_ref=format_message_ref(message.chat.id, original.message_id) if original else "",
    )


def _get_replied_user(message: Message) -> User | None:
    """Return the user whom `message` replies to, ignoring the implicit reply to a topic's root."""
    original = message.reply_to_message
    if not original or not original.from_user or original.sender_chat or original.from_user.is_bot:
        return None
    is_topic_root = message.is_topic_message and original.message_id == message.message_thread_id
    return None if is_topic_root else to_user(original.from_user)


def build_callback_request(bot: Bot, query: CallbackQuery) -> Request | None:
    if query.message is None:
        return None
    chat = query.message.chat
    message = query.message if isinstance(query.message, Message) else None
    base_request = build_request(bot, query.from_user, chat, message, is_callback=True)
    message_ref = format_ephemeral_ref(query.message, base_request.user) or format_message_ref(
        chat.id, query.message.message_id
    )
    return replace(
        base_request,
        id=query.id,
        message_ref=message_ref,
        supports_group_hand=base_request.channel is not None,
    )


def build_request(
    bot: Bot, sender: Account, chat: Chat, message: Message | None = None, is_callback: bool = False
) -> Request:
    # The chat on whose behalf the message was sent. For an anonymous admin it is the group itself.
    sender_chat = message.sender_chat if message and not is_callback else None
    group, is_private = TelegramGroup(bot, chat, sender.id), chat.type == Chat.PRIVATE

    async def is_admin() -> bool:
        if sender_chat:
            return sender_chat.id == chat.id
        return is_private or await group.has_admin(to_user(sender))

    # Replies and comments also have a thread id, and the General topic has none that accepts posts.
    thread_id = str(message.message_thread_id or "") if message else ""
    topic_id, thread_id = (
        (thread_id, "") if message and message.is_topic_message else ("", thread_id)
    )
    return Request(
        user=to_user(sender),
        name=(sender_chat.title or "") if sender_chat else sender.full_name,
        username="" if sender_chat else sender.username or "",
        channel=None if is_private else Channel(PLATFORM, str(chat.id), topic_id, thread_id),
        locale=sender.language_code or "",
        title=chat.title or "",
        channel_url=group.build_link(topic_id, str(message.message_id)) if message else "",
        group=group,
        is_admin=is_admin,
        is_anonymous=sender_chat is not None,
    )


def to_user(account: Account) -> User:
    return User(PLATFORM, str(account.id))


def is_chat_member(member: ChatMember) -> bool:
    if isinstance(member, ChatMemberRestricted):
        return member.is_member
    return member.status not in (ChatMember.LEFT, ChatMember.BANNED)
