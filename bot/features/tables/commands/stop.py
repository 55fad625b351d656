"""Handlers that end a table early: /stop, /cancel and the button that claims a stalled game."""

from bot.commands import replies
from bot.commands.callback_data import CallbackData
from bot.commands.context import Context
from bot.commands.message_builder import MessageBuilder
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core import ButtonStyle
from bot.features.tables.cache import TableCache
from bot.features.tables.commands.lookup import is_table_admin
from bot.features.tables.models import Stage, Table
from bot.features.tables.operations import stopping
from bot.features.tables.state import TableState
from bot.features.tables.views.names import get_seat_names

_CONFIRM_ARGUMENT = "now"


async def handle_stop(ctx: Context, state: TableState, text: str) -> Reply:
    table, translate = state.table, ctx.translate
    if ctx.request.is_anonymous and table.is_underway and await _could_be_player(ctx, table):
        line = ctx.translate_public(
            "I cannot tell who you are, so tap to stop it. If you are playing, you lose."
        )
        button = CallbackData("stop", table.id).build_button(
            ctx.translate_public("Stop the game"), ButtonStyle.RED
        )
        return replies.build_public(
            ctx, MessageBuilder(ctx.translate_public, lines=[line], rows=[[button]])
        )
    is_confirmed = ctx.is_callback and text == _CONFIRM_ARGUMENT
    is_admin = not state.is_host(ctx.user) and await is_table_admin(ctx, table)
    new_state = await ctx.services[TableCache].apply_operation(
        table.id, stopping.stop_game, ctx.user, is_admin, is_confirmed
    )
    if not _is_playing(new_state.table):
        return EMPTY_REPLY
    if not (is_admin or new_state.is_host(ctx.user)):
        return replies.build_notice(ctx, _format_pending_votes(ctx, new_state.table))
    button = CallbackData("stop", table.id, _CONFIRM_ARGUMENT).build_button(
        translate("Stop now, as my loss"), ButtonStyle.RED
    )
    return replies.build_private(
        ctx,
        MessageBuilder(
            translate, lines=[_format_pending_votes(ctx, new_state.table)], rows=[[button]]
        ),
    )


async def handle_cancel(ctx: Context, state: TableState, text: str) -> Reply:
    new_state = await ctx.services[TableCache].apply_operation(
        state.table.id, stopping.vote_to_cancel, ctx.user
    )
    return (
        replies.build_notice(ctx, _format_pending_votes(ctx, new_state.table))
        if _is_playing(new_state.table)
        else EMPTY_REPLY
    )


async def handle_claim(ctx: Context, state: TableState, text: str) -> Reply:
    await ctx.services[TableCache].apply_operation(state.table.id, stopping.claim_game, ctx.user)
    return EMPTY_REPLY


async def _could_be_player(ctx: Context, table: Table) -> bool:
    """Return whether the anonymous sender is an admin who could be a player at `table`."""
    if not await is_table_admin(ctx, table):
        return False
    for seat in table.seats:
        if seat.person and await ctx.request.group.has_admin(seat.person.user):
            return True
    return False


def _is_playing(table: Table) -> bool:
    return table.stage is Stage.PLAYING and not table.close_reason


def _format_pending_votes(ctx: Context, table: Table) -> str:
    named_seats = zip(get_seat_names(table.seats, ctx.translate), table.seats, strict=True)
    names = [
        name
        for name, s in named_seats
        if s in table.unforfeited_seats and not s.status.has_cancel_vote
    ]
    return ctx.translate(
        "The game ends uncounted once everyone agrees. Waiting for: {names}",
        names=ctx.translate.join_items(names),
    )
