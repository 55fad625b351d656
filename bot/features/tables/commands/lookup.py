"""Resolves which tables a request refers to."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Protocol

from bot.commands.context import Context
from bot.commands.registry import Handler
from bot.commands.replies import build_ephemeral_or_public
from bot.commands.request import Reply
from bot.core import Channel, User
from bot.core.errors import CommandError
from bot.features.tables.cache import TableCache
from bot.features.tables.models import Stage, Table
from bot.features.tables.operations import slots
from bot.features.tables.state import TableState
from bot.features.tables.views.screens import build_table_picker_message
from bot.features.users.identity import (
    apply_request_profile,
)

SPECTATOR_COMMANDS = ("join", "table", "stop", "kick")  # the commands that need no seat


type TableHandler = Callable[[Context, TableState, str], Awaitable[Reply]]


class Organizer(Protocol):
    """A feature that creates its own tables, which affects how commands resolve to a table."""

    def get_waiting_error(self, user: User) -> CommandError | None:
        """Return the error to give if `user` has no table because they await the next deal."""

    def list_own_tables(self, ctx: Context, channel: Channel, command: str) -> list[TableState]:
        """Return the sender's organized tables that `command` can mean in `place`."""

    def get_playing_users(self, table: Table) -> frozenset[User]:
        """Return the users who are in an organized game in the channel of `table`."""


class Organizers(list[Organizer]):
    """Every registered `Organizer`."""


def with_table(handler: TableHandler) -> Handler:
    """Wrap `handler` to receive the request's table. If several match, ask the user which."""

    async def handle_request(ctx: Context, text: str) -> Reply:
        states = resolve_tables(ctx, ctx.action)
        if len(states) > 1:
            return build_table_picker_reply(ctx, states, ctx.action, text)
        ctx.set_table_language(states[0].table.get_user_language(ctx.user))
        return await handler(ctx, states[0], text)

    return handle_request


def prepare_table_context(ctx: Context) -> None:
    """Set the language of `ctx` from the callback's table, and the person if it is current."""
    if not (state := ctx.services[TableCache].by_id.get(ctx.table_id)):
        return
    ctx.set_table_language(state.table.get_user_language(ctx.user))
    allowed_chats = ctx.services.config.allowed_chats
    # A group that is allowed only by its former id needs `ctx.chat`, and so the database.
    needs_chat = ctx.channel and allowed_chats and ctx.channel.group_id not in allowed_chats
    if needs_chat or (seat_index := state.table.find_seat_index(ctx.user)) is None:
        return
    seat = state.table.seats[seat_index]
    has_same_nickname = ctx.nickname in (None, seat.nickname)
    if has_same_nickname and seat.person and apply_request_profile(ctx, seat.person) == seat.person:
        ctx.person, ctx.is_identified = seat.person, True


def resolve_tables(ctx: Context, command: str = "") -> list[TableState]:
    """Return the tables that the request may refer to. Raise `CommandError` if there are none."""
    if ctx.table_id:
        state = ctx.services[TableCache].by_id.get(ctx.table_id)
        if not state or state.table.close_reason:
            raise _build_no_table_error(ctx, "closed")
        return [state]
    if ctx.channel:
        return _resolve_in_channel(ctx, ctx.channel, command)
    if user_states := ctx.services[TableCache].list_for_user(ctx.user):
        return [
            state for state in user_states if state.table.stage is not Stage.OVER
        ] or user_states[-1:]
    raise _build_no_table_error(ctx, "no_tables")


def _build_no_table_error(ctx: Context, error_code: str) -> CommandError:
    """Return the error for `error_code`, or an organizer's error if the user awaits its deal."""
    is_playing = any(
        state.table.is_unfinished for state in ctx.services[TableCache].list_for_user(ctx.user)
    )
    errors = (organizer.get_waiting_error(ctx.user) for organizer in ctx.services[Organizers])
    return (
        CommandError(error_code)
        if is_playing
        else next(filter(None, errors), CommandError(error_code))
    )


def _resolve_in_channel(ctx: Context, channel: Channel, command: str) -> list[TableState]:
    """Return the table whose board was replied to, else the sender's, else the unfinished ones."""
    channel_states = ctx.services[TableCache].list_casual_in_channel(channel)
    for organizer in ctx.services[Organizers]:
        channel_states += organizer.list_own_tables(ctx, channel, command)
    if not channel_states:
        raise CommandError("no_table")
    # A reply takes priority, or an admin stopping another game would forfeit their own.
    is_board, is_spectator_command = (
        ctx.services.delivery.reconciler.is_board,
        command in SPECTATOR_COMMANDS,
    )
    if is_spectator_command and (
        replied_states := [
            s for s in channel_states if is_board(s.table.id, channel, ctx.request.message_ref)
        ]
    ):
        return replied_states
    user_states = [
        s
        for s in channel_states
        if any(seat.user == ctx.user for seat in s.table.seats_and_waitlist)
    ]
    unfinished = [state for state in channel_states if state.table.is_unfinished]
    user_unfinished = [state for state in user_states if state.table.is_unfinished]
    is_away = any(
        s.user == ctx.user and s.status.is_away for t in user_unfinished for s in t.table.seats
    )
    if command == "join" and not is_away and (lobby := slots.find_joinable_lobby(channel_states)):
        return [lobby]
    if command == "leave" and user_states and not user_unfinished:
        return user_states[-1:]
    return (
        user_unfinished
        or (unfinished if is_spectator_command else unfinished[-1:])
        or (user_states or channel_states)[-1:]
    )


async def is_table_admin(ctx: Context, table: Table) -> bool:
    """Return whether the sender is an admin or a moderator in the channel of `table`."""
    is_table_channel = ctx.channel in table.location.channels
    return is_table_channel and (ctx.request.is_moderator or await ctx.request.is_admin())


async def require_host_or_admin(ctx: Context, state: TableState) -> None:
    if not state.is_host(ctx.user) and not await is_table_admin(ctx, state.table):
        raise CommandError("not_host_or_admin")


def build_table_picker_reply(
    ctx: Context, states: Sequence[TableState], action: str, text: str
) -> Reply:
    tables = [state.table for state in states]
    return build_ephemeral_or_public(
        ctx, partial(build_table_picker_message, tables, action, text, bool(ctx.channel))
    )
