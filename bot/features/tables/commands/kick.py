"""Handlers for /kick and its buttons, which identify a player and remove them."""

from bot.commands import replies
from bot.commands.context import Context
from bot.commands.message_builder import MessageBuilder
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core.errors import CommandError
from bot.features.tables.cache import TableCache
from bot.features.tables.commands.lookup import require_host_or_admin
from bot.features.tables.models import Table
from bot.features.tables.operations import seating
from bot.features.tables.state import TableState
from bot.features.tables.views.lobby import build_kick_rows
from bot.features.tables.views.names import get_seat_names
from bot.features.users.name_matching import Candidate, match_candidates


async def handle_kick(ctx: Context, state: TableState, text: str) -> Reply:
    """Kick the player that the request identifies, or list the kickable players if ambiguous."""
    await require_host_or_admin(ctx, state)
    table, own_index = state.table, state.table.find_seat_index(ctx.user)
    other_indexes = [
        seat_index
        for seat_index, seat in enumerate(table.seats)
        if seat_index != own_index and not seat.status.has_left
    ]
    matches = [
        seat_index
        for seat_index in match_candidates(ctx, text, _list_candidates(ctx, table))
        if seat_index in other_indexes
    ]
    if len(matches) == 1:
        person = table.seats[matches[0]].person
        await ctx.services[TableCache].apply_operation(
            table.id, seating.kick_player, matches[0], person.id if person else 0
        )
        return EMPTY_REPLY
    kickable_indexes = [
        seat_index
        for seat_index in seating.list_kickable_indexes(state)
        if seat_index in other_indexes
    ]
    if not kickable_indexes:
        raise CommandError("not_idle" if other_indexes else "nobody_to_kick")
    return replies.build_ephemeral_or_public(
        ctx,
        lambda translate: MessageBuilder(
            translate,
            lines=[translate("Remove whom?")],
            rows=build_kick_rows(table, kickable_indexes, translate),
        ),
    )


def _list_candidates(ctx: Context, table: Table) -> list[Candidate]:
    return [
        Candidate(seat.user, seat.person.username if seat.person else "", (display_name, seat.name))
        for seat, display_name in zip(
            table.seats, get_seat_names(table.seats, ctx.translate), strict=True
        )
    ]


async def handle_remove(ctx: Context, state: TableState, text: str) -> Reply:
    await require_host_or_admin(ctx, state)
    seat_index, _, person_id = text.partition(":")
    if not (seat_index.isdecimal() and person_id.isdecimal()):
        raise CommandError("stale")
    await ctx.services[TableCache].apply_operation(
        state.table.id, seating.kick_player, int(seat_index), int(person_id)
    )
    return EMPTY_REPLY
