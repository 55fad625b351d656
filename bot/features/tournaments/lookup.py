"""Decides whether a table command targets a tournament, an ordinary table, or possibly either."""

from typing import NamedTuple

from bot.commands.context import Context
from bot.commands.services import Services
from bot.core import Channel, User
from bot.core.errors import CommandError
from bot.features.tables.cache import TableCache
from bot.features.tables.commands.lookup import SPECTATOR_COMMANDS
from bot.features.tables.models import Stage, Table
from bot.features.tables.operations import slots
from bot.features.tables.state import TableState
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.models import Tournament


class CommandTargets(NamedTuple):
    """The possible targets of a command.

    With no tournament, the table handler runs. With several targets, the bot asks the user to
    choose.
    """

    tournaments: list[Tournament]
    tables: list[TableState]


def resolve_targets(ctx: Context, command: str) -> CommandTargets:
    """Return the targets of `command`: those replied to, else the requester's, else all active."""
    tournaments, states = _list_candidates(ctx)
    if not tournaments or not states:
        return CommandTargets(tournaments, [])
    if command in SPECTATOR_COMMANDS:
        if _is_reply_to(ctx, tournaments[0].id):
            return CommandTargets(tournaments, [])
        if any(_is_reply_to(ctx, state.table.id) for state in states):
            return CommandTargets([], states)
    unfinished = [state for state in states if state.table.is_unfinished]
    if command == "join":
        return _resolve_join(ctx, tournaments, unfinished)
    entered = [t for t in tournaments if _is_command_applicable(ctx, t, command)]
    own_tables = [state for state in unfinished if _is_seated_or_queued(state.table, ctx.user)]
    if command == "deal":
        own_tables = [state for state in own_tables if state.table.stage is Stage.LOBBY]
    if entered or own_tables:
        return CommandTargets(entered, own_tables)
    if command in SPECTATOR_COMMANDS:
        return CommandTargets([] if command == "kick" and unfinished else tournaments, unfinished)
    is_at_table = any(_is_seated_or_queued(state.table, ctx.user) for state in states)
    is_spectator = not tournaments[0].find_entrant(ctx.user)
    return CommandTargets([] if is_spectator and is_at_table else tournaments, [])


def _list_candidates(ctx: Context) -> CommandTargets:
    """Return the active tournaments and ordinary tables of the button, the channel or the user."""
    tournaments = ctx.services[TournamentCache]
    if ctx.table_id:
        state = ctx.services[TableCache].by_id.get(ctx.table_id)
        tournament = tournaments.by_id.get(state.table.location.tournament_id) if state else None
    elif ctx.channel:
        if tournament := tournaments.find_in_channel(ctx.channel):
            return CommandTargets(
                [tournament], ctx.services[TableCache].list_casual_in_channel(ctx.channel)
            )
    else:
        active = [t for t in tournaments.list_for_user(ctx.user) if t.stage is not Stage.OVER]
        states = [
            state
            for state in ctx.services[TableCache].list_for_user(ctx.user)
            if not state.table.location.tournament_id
        ]
        return CommandTargets([t for t in active if not _has_left(t, ctx.user)] or active, states)
    return CommandTargets([tournament] if tournament else [], [])


def _resolve_join(
    ctx: Context, tournaments: list[Tournament], unfinished: list[TableState]
) -> CommandTargets:
    """Return the targets of /join. A lobby with a free seat is one, but a waitlist is not."""
    seats = (seat for state in unfinished for seat in state.table.seats)
    if not ctx.channel:
        return CommandTargets(tournaments, [])
    if any(seat.user == ctx.user and seat.status.is_away for seat in seats):
        return CommandTargets([], unfinished)
    lobby = slots.find_joinable_lobby(unfinished)
    if not lobby or _is_seated_or_queued(lobby.table, ctx.user):
        return CommandTargets(tournaments, [])
    entrant = tournaments[0].find_entrant(ctx.user)
    return CommandTargets([] if entrant and entrant.is_ready else tournaments, [lobby])


def _is_command_applicable(ctx: Context, tournament: Tournament, command: str) -> bool:
    if not (entrant := tournament.find_entrant(ctx.user)) or entrant.has_left:
        return False
    if command == "deal":
        return tournament.stage is Stage.LOBBY
    if command == "stop":  # admin status can be checked only in the group
        return bool(ctx.channel) or entrant.person.id == tournament.opener_id
    if command == "hand" or (command == "table" and not ctx.channel):
        return tournament.find_active_pairing(entrant) is not None
    return command in ("leave", "table")


def _has_left(tournament: Tournament, user: User) -> bool:
    return (entrant := tournament.find_entrant(user)) is not None and entrant.has_left


def _is_seated_or_queued(table: Table, user: User) -> bool:
    return any(seat.user == user for seat in table.seats_and_waitlist)


def _is_reply_to(ctx: Context, owner_id: str) -> bool:
    """Return whether the request replies to the board or standings message of `owner_id`."""
    is_board = ctx.services.delivery.reconciler.is_board
    return ctx.channel is not None and is_board(owner_id, ctx.channel, ctx.request.message_ref)


def find_active_tournament(services: Services, user: User) -> Tournament | None:
    """Return an unfinished tournament that `user` has entered and not left, if any."""
    for tournament in services[TournamentCache].list_for_user(user):
        entrant = tournament.find_entrant(user)
        if entrant and not entrant.has_left and tournament.stage is not Stage.OVER:
            return tournament
    return None


class TournamentOrganizer:
    """Implements the `Organizer` protocol of tables."""

    # The commands that a tournament's tables handle ("" is a move). The tournament overrides the
    # rest.
    _TABLE_COMMANDS = ("", "cancel", "hint")

    def __init__(self, services: Services) -> None:
        self._services = services

    def get_waiting_error(self, user: User) -> CommandError | None:
        return (
            CommandError("between_games") if find_active_tournament(self._services, user) else None
        )

    def list_own_tables(self, ctx: Context, channel: Channel, command: str) -> list[TableState]:
        tables, tournament = (
            self._services[TableCache],
            self._services[TournamentCache].find_in_channel(channel),
        )
        if command not in self._TABLE_COMMANDS or not tournament:
            return []
        playing = [state for state in tables.list_for_user(ctx.user) if state.table.is_unfinished]
        own_tables = [
            state for state in playing if state.table.location.tournament_id == tournament.id
        ]
        is_idle = not any(channel in state.table.location.channels for state in playing)
        if is_idle and (
            tournament.find_entrant(ctx.user)
            or not (own_tables or tables.list_casual_in_channel(channel))
        ):
            raise CommandError("between_games")
        return own_tables

    def get_playing_users(self, table: Table) -> frozenset[User]:
        channels = table.location.channels
        if not channels or not (
            tournament := self._services[TournamentCache].find_in_channel(channels[-1])
        ):
            return frozenset()
        return frozenset(
            e.person.user for e in tournament.entrants if tournament.find_active_pairing(e)
        )
