"""Handlers for /settings, both a chat's and a person's, and for /forgetme."""

from dataclasses import replace

from bot.commands import replies
from bot.commands.context import Context
from bot.commands.message_builder import MessageBuilder
from bot.commands.permissions import require_admin
from bot.commands.request import Reply
from bot.core import Chat, Person, TurnSettings
from bot.core.events import ChatSettingChanged, ErasureRequested, PersonUpdated
from bot.features.users import identity
from bot.features.users.repository import UserRepository
from bot.features.users.session_tokens import SessionTokens
from bot.features.users.turn_settings import apply_turn_setting
from bot.features.users.views import (
    SEATING_SUBMENU,
    build_chat_settings_message,
    build_erasure_prompt,
    build_personal_settings_message,
    build_seating_message,
)
from bot.i18n import LANGUAGES


async def show_settings(ctx: Context, text: str) -> Reply:
    """Show the group's settings to an admin, and personal settings to anyone else."""
    if ctx.channel and await ctx.request.is_admin():
        return await handle_chat_settings(ctx, "")
    return await handle_personal_settings(ctx, "")


async def handle_chat_settings(ctx: Context, text: str) -> Reply:
    await require_admin(ctx)
    assert ctx.channel
    chat, channel_id = await identity.ensure_chat(ctx), ctx.channel.channel_id
    if text and text != SEATING_SUBMENU:
        await save_chat_setting(ctx, chat, text)
    if text.partition("=")[0] in (SEATING_SUBMENU, "loser", "threads"):
        message = build_seating_message(
            ctx.chat or chat, ctx.turn_settings, ctx.request.group.has_threads, ctx.translate_public
        )
        return replies.build_ephemeral_or_public(ctx, lambda translate: message, edit_source=True)
    return replies.build_ephemeral_or_public(
        ctx,
        lambda translate: build_chat_settings_message(
            ctx.chat or chat, ctx.turn_settings, channel_id, ctx.translate_public
        ),
        edit_source=True,
    )


async def save_chat_setting(ctx: Context, chat: Chat, text: str) -> None:
    """Save a setting, and apply it to the chat's open tables."""
    assert ctx.channel
    name, _, value = text.partition("=")
    current_channel, defaults = (
        (ctx.channel.channel_id,),
        TurnSettings(ctx.services.config.turn_seconds),
    )

    def apply_setting(chat: Chat) -> Chat:
        if name == "language" and value in LANGUAGES:
            return replace(chat, language=value)
        if name == "pictures":
            return replace(chat, text_only=value == "0")
        if name == "threads":
            return replace(chat, uses_threads=value == "1")
        if name == "anywhere":
            return replace(chat, channel_ids=())
        if name == "here":
            others = tuple(id_ for id_ in chat.channel_ids if id_ not in current_channel)
            return replace(chat, channel_ids=others + current_channel * (value == "1"))
        return replace(
            chat, turn_settings=apply_turn_setting(chat.turn_settings or defaults, name, value)
        )

    apply_setting(chat)  # reject an unknown setting before the transaction starts
    ctx.chat = chat = await ctx.services[UserRepository].update_chat(chat.id, apply_setting)
    ctx.is_partly_saved = True
    await ctx.services.events.publish(ChatSettingChanged(chat, ctx.user, name, value))


async def _save_personal_setting(ctx: Context, person: Person) -> None:
    ctx.person = await ctx.services[UserRepository].save_person(person)
    ctx.is_partly_saved = True  # the person's seats are saved in later transactions
    await ctx.services.events.publish(PersonUpdated(ctx.person))


async def handle_personal_settings(ctx: Context, text: str) -> Reply:
    name, _, value = text.partition("=")
    if name == "language" and value in LANGUAGES:
        await _save_personal_setting(ctx, replace(ctx.person, language=value))
    elif name == "pictures":
        await _save_personal_setting(ctx, replace(ctx.person, text_only=value == "0"))
    return replies.build_private(
        ctx, build_personal_settings_message(ctx.person, ctx.translate), edit_source=bool(text)
    )


async def confirm_erasure(ctx: Context, text: str) -> Reply:
    return replies.build_private(ctx, build_erasure_prompt(ctx.translate))


async def handle_erasure(ctx: Context, text: str) -> Reply:
    translate = ctx.translate
    line = translate("Nothing was removed.")
    if text == "yes":
        ctx.is_partly_saved = True
        await ctx.services.events.publish(ErasureRequested(ctx.person))
        await ctx.services[UserRepository].erase_person(ctx.person)
        ctx.services[SessionTokens].notify_revoked(ctx.user)
        line = translate("Done. I no longer have your name or your account.")
    return replies.build_private(ctx, MessageBuilder(translate, lines=[line]), edit_source=True)
