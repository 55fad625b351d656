"""Handlers that manage a table: its seats, rules, deal, pauses and board."""

from contextlib import suppress
from dataclasses import replace

from bot.commands import replies
from bot.commands.arguments import (
    _normalize_word,
    build_unknown_choice_error,
    parse_choice,
    parse_game_type,
)
from bot.commands.context import Context
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core import Chat, TurnSettings
from bot.core.errors import StorageError
from bot.features.tables.cache import TableCache
from bot.features.tables.commands import hand
from bot.features.tables.commands.joining import list_sibling_tables, update_sibling_tables
from bot.features.tables.commands.lookup import Organizers
from bot.features.tables.models import Table
from bot.features.tables.operations import lobby, play, seating, settings, slots
from bot.features.tables.operations.rematch import create_rematch as next_game
from bot.features.tables.state import TableState, compute_fingerprint
from bot.features.tables.views import screens
from bot.features.tables.views.lobby import LEVEL_NAMES, SUBMENUS
from bot.features.tables.views.result import build_seed_message
from bot.features.tables.views.waitlist import format_waitlist_position
from bot.features.users.repository import UserRepository
from bot.i18n import LANGUAGES


async def handle_leave(ctx: Context, state: TableState, text: str) -> Reply:
    await ctx.services[TableCache].apply_operation(state.table.id, seating.leave_table, ctx.user)
    if ctx.channel and not ctx.is_callback and not ctx.request.supports_ephemeral:
        return EMPTY_REPLY
    return replies.build_notice(ctx, ctx.translate("You have left the table."))


async def handle_add_computer(ctx: Context, state: TableState, text: str) -> Reply:
    await ctx.services[TableCache].apply_operation(
        state.table.id, seating.add_computer, ctx.user, parse_level(text)
    )
    return EMPTY_REPLY


async def handle_switch_sides(ctx: Context, state: TableState, text: str) -> Reply:
    await ctx.services[TableCache].apply_operation(state.table.id, seating.switch_sides, ctx.user)
    return EMPTY_REPLY


async def handle_deal(ctx: Context, state: TableState, text: str) -> Reply:
    dealt_state = await ctx.services[TableCache].apply_operation(
        state.table.id, lobby.deal_cards, ctx.user, text == "anyway"
    )
    await save_chat_defaults(ctx, dealt_state.table)
    return EMPTY_REPLY


async def handle_rematch(ctx: Context, state: TableState, text: str) -> Reply:
    busy_users = slots.get_playing_users(list_sibling_tables(ctx, state.table))
    for organizer in ctx.services[Organizers]:
        busy_users |= organizer.get_playing_users(state.table)
    new_state = await ctx.services[TableCache].replace_table(
        state.table.id, next_game, ctx.user, busy_users
    )
    await update_sibling_tables(ctx, new_state.table)
    if (seat_index := new_state.table.find_seat_index(ctx.user)) is None:
        waitlist_position = 1 + [seat.user for seat in new_state.table.enrollment.waitlist].index(
            ctx.user
        )
        return replies.build_notice(
            ctx, format_waitlist_position(new_state.table, waitlist_position, ctx.translate)
        )
    is_dm_closed = new_state.table.seats[seat_index].routing.is_dm_closed
    should_show_in_group = hand.prefers_hand_in_group(ctx) or (
        is_dm_closed and ctx.request.supports_live_reply
    )
    return hand.build_hand_reply(ctx, new_state) if should_show_in_group else EMPTY_REPLY


async def handle_lobby_setting(ctx: Context, state: TableState, text: str) -> Reply:
    """Apply the host's `name=value` lobby setting atomically, and only before the deal."""
    name, _, value = text.partition("=")
    apply, table_id, host = ctx.services[TableCache].apply_operation, state.table.id, ctx.user
    if name == "page" and value in SUBMENUS:
        await apply(table_id, settings.set_lobby_submenu, host, value)
    elif name == "language" and value in LANGUAGES:
        await apply(table_id, settings.set_language, host, value)
    elif name == "shuffle":
        await apply(table_id, settings.shuffle_seats, host)
    elif name == "game":
        await apply(table_id, settings.set_game_type, host, parse_game_type(value).name)
    elif name == "preset":
        await apply(table_id, settings.set_preset, host, value)
    elif name == "rule":
        rule_name, _, choice_index = value.partition(":")
        await apply(table_id, settings.set_rule, host, rule_name, choice_index)
    else:
        await apply(table_id, settings.set_turn_setting, host, name, value)
    return EMPTY_REPLY


async def handle_pause(ctx: Context, state: TableState, text: str) -> Reply:
    await ctx.services[TableCache].apply_operation(state.table.id, play.pause_game, ctx.user)
    return EMPTY_REPLY


async def handle_resume(ctx: Context, state: TableState, text: str) -> Reply:
    await ctx.services[TableCache].apply_operation(state.table.id, play.resume_game, ctx.user)
    return EMPTY_REPLY


async def handle_return(ctx: Context, state: TableState, text: str) -> Reply:
    await ctx.services[TableCache].apply_operation(state.table.id, play.reclaim_seat, ctx.user)
    return EMPTY_REPLY


async def handle_show_board(ctx: Context, state: TableState, text: str) -> Reply:
    if not ctx.channel:
        return await hand.handle_hand(ctx, state, text)
    if ctx.channel != state.table.location.channel:
        return replies.build_public(
            ctx, screens.build_thread_link_message(state.table, ctx.translate_public)
        )
    await ctx.services[TableCache].apply_operation(
        state.table.id, lobby.move_to_thread, ctx.channel
    )
    await ctx.services.delivery.reconciler.repost_message(state.table.id, ctx.channel)
    return EMPTY_REPLY


async def handle_show_seed(ctx: Context, text: str) -> Reply:
    message = build_seed_message(text, compute_fingerprint(text), ctx.translate)
    return replace(replies.build_private(ctx, message), is_notice=True)


def parse_level(text: str) -> str:
    if level := parse_choice(_normalize_word(text) or "normal", LEVEL_NAMES):
        return level
    raise build_unknown_choice_error(LEVEL_NAMES)


async def save_chat_defaults(ctx: Context, table: Table) -> None:
    """Save the settings of `table` as its chat's defaults.

    The first deal also sets the language.
    """
    table_settings, default_turns = table.settings, TurnSettings(ctx.services.config.turn_seconds)

    def update_chat(chat: Chat) -> Chat:
        return replace(
            chat,
            language=table_settings.language
            if table.location.channel and not chat.last_game_type
            else chat.language,
            last_game_type=table.game_type,
            rules={**chat.rules, table.game_type: table_settings.rules},
            turn_settings=None
            if table_settings.turn_settings == default_turns and not chat.turn_settings
            else table_settings.turn_settings,
        )

    with suppress(StorageError):  # the deal has already succeeded
        await ctx.services[UserRepository].update_chat(table.location.chat_id, update_chat)


async def complete_level(ctx: Context, text: str) -> list[tuple[str, str]]:
    return [(ctx.translate(label), level) for level, label in LEVEL_NAMES.items()]
