"""The greeting, /start, /help and /rules."""

from dataclasses import replace

from bot.commands import replies
from bot.commands.arguments import parse_game_type
from bot.commands.context import Context
from bot.commands.error_messages import format_error
from bot.commands.message_builder import MessageBuilder
from bot.commands.permissions import require_admin, require_allowed_chat
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core.errors import CommandError
from bot.core.models import Route
from bot.features.help.views import (
    build_greeting_message,
    build_help_message,
    build_rules_message,
    build_start_rows,
)
from bot.features.review import commands
from bot.features.tables.cache import TableCache
from bot.features.tables.commands import joining
from bot.features.tables.models import Stage
from bot.features.tables.state import TableState
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.lookup import find_active_tournament
from bot.features.users import identity
from bot.features.users.commands import handle_personal_settings, save_chat_setting
from bot.features.users.repository import UserRepository


async def greet_group(ctx: Context, text: str) -> Reply:
    """Greet a group once, when the bot is first added to it."""
    await identity.resolve_chat(ctx)
    try:
        await require_allowed_chat(ctx)
    except CommandError as error:
        message = MessageBuilder(
            ctx.translate, lines=[format_error(ctx.error_messages[error.code], ctx.translate)]
        )
        return replace(replies.build_public(ctx, message), error_code=error.code)
    chat = await identity.ensure_chat(ctx)
    if chat.is_greeted or chat.former_id:  # a migrated chat is not new to the bot
        return EMPTY_REPLY
    await ctx.services[UserRepository].update_chat(chat.id, lambda c: replace(c, is_greeted=True))
    return replies.build_public(ctx, build_greeting_message(ctx.translate_public, in_group=True))


async def handle_start(ctx: Context, text: str) -> Reply:
    """Handle /start, whose deep-link payload may name an invitation, a review or a table."""
    if joining.parse_invite_code(text):
        return await joining.accept_invite(ctx, text)
    if text == "review":
        return await commands.handle_review(ctx, "")
    tables, delivery = ctx.services[TableCache], ctx.services.delivery
    seated_states = [
        s for s in tables.list_for_user(ctx.user) if s.table.find_seat_index(ctx.user) is not None
    ]
    if text.startswith("t_") and not ctx.channel:
        state = tables.by_id.get(text[2:])
        if not state or state.table.close_reason:
            raise CommandError("closed")
        if state.table.find_seat_index(ctx.user) is None:
            is_banned = ctx.person.id in state.table.enrollment.banned_person_ids
            is_dealt = state.table.stage is not Stage.LOBBY
            raise CommandError(
                "kicked" if is_banned else "already_dealt" if is_dealt else "link_not_yours"
            )
        seated_states = [state]
    elif ctx.channel or all(state.table.stage is Stage.OVER for state in seated_states):
        return replies.build_public(
            ctx, build_greeting_message(ctx.translate_public, bool(ctx.channel))
        )
    for state in seated_states:
        # Undelivered hands are retried when the private chat opens, so they need no repost.
        routing = state.table.seats[state.require_seat_index(ctx.user)].routing
        if Route.DM in routing.open_routes or routing.route is Route.GROUP:
            await delivery.reconciler.repost_message(state.table.id, ctx.user)
    return EMPTY_REPLY


async def show_help(ctx: Context, text: str) -> Reply:
    return replies.build_ephemeral_or_public(ctx, build_help_message)


async def show_rules(ctx: Context, text: str) -> Reply:
    tables = ctx.services[TableCache]
    candidates: list[TableState | None] = [*tables.list_for_user(ctx.user)[::-1]]
    if channel := ctx.channel:
        candidates = [
            s
            for s in candidates
            if s and s.table.is_unfinished and channel in s.table.location.channels
        ]
        candidates.append(tables.find_latest_in_channel(channel))
    table = next((state.table for state in candidates if state), None)
    tournament = (
        ctx.services[TournamentCache].find_in_channel(channel)
        if channel
        else find_active_tournament(ctx.services, ctx.user)
    )
    game = table if table and table.is_unfinished else tournament or table
    definition = parse_game_type(
        text, game.game_type if game else ctx.chat.last_game_type if ctx.chat else ""
    )
    rules = game.settings.rules if game and game.game_type == definition.name else None
    return replies.build_ephemeral_or_public(
        ctx,
        lambda translate: build_rules_message(definition, rules, translate, ctx.text_only),
        edit_source=True,
    )


async def handle_greeting_language(ctx: Context, text: str) -> Reply:
    """Handle the greeting's language buttons.

    In a group, any member may use them until the first game, and only admins afterwards.
    """
    if not ctx.channel:
        await handle_personal_settings(ctx, text)
    elif text.startswith("language="):
        chat = await identity.ensure_chat(ctx)
        if chat.last_game_type:
            await require_admin(ctx)
        await save_chat_setting(ctx, chat, text)
    return replies.build_public(
        ctx, build_greeting_message(ctx.translate_public, bool(ctx.channel)), edit_source=True
    )


async def reject_anonymous_command(ctx: Context, text: str) -> Reply:
    """A button identifies its sender even when their messages do not, so offer buttons."""
    translate = ctx.translate_public
    message = MessageBuilder(
        translate, lines=[format_error(ctx.error_messages["anonymous"], translate)]
    )
    if ctx.channel and not ctx.services[TableCache].find_latest_in_channel(ctx.channel):
        message.rows = build_start_rows(translate)
    return replace(replies.build_public(ctx, message), error_code="anonymous")
