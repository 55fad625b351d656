"""Operations by which people end a game early: /stop, /cancel, and claiming a stalled game."""

from dataclasses import replace

from bot.core import NULL_USER, User
from bot.core.errors import CommandError
from bot.features.tables.models import CloseReason, ExitReason, Stage
from bot.features.tables.operations import closing, seating
from bot.features.tables.operations.play import reclaim_seat
from bot.features.tables.state import TableState


def stop_game(
    state: TableState, now: float, user: User, is_admin: bool, is_confirmed: bool
) -> TableState:
    """End the game if `user` is the host or an admin, as their loss if they were dealt in.

    For any other player this is a vote to cancel. Unless `is_confirmed`, it is also a vote for a
    host or admin who responds to another player's vote, since they most likely mean to agree.
    """
    table = state.table
    is_seated = table.stage is Stage.PLAYING and table.find_seat_index(user) is not None
    if not (is_admin or state.is_host(user)):
        if is_seated:
            return vote_to_cancel(state, now, user)
        raise CommandError("not_host_or_admin")
    if not table.is_underway:
        return closing.close_table(state, now, CloseReason.STOPPED)
    if (seat_index := table.find_dealt_seat_index(user)) is None:
        return _stop_as_outside_admin(state, now)
    is_cancel_proposed = any(
        seat.status.has_cancel_vote and seat.user != user for seat in table.unforfeited_seats
    )
    if is_seated and is_cancel_proposed and not is_confirmed:
        return vote_to_cancel(state, now, user)
    return closing.stop_as_player(state, now, seat_index, CloseReason.STOPPED)


def _stop_as_outside_admin(state: TableState, now: float) -> TableState:
    # The admin may be a player who has just erased their data to avoid the loss.
    has_erased_player = any(
        seat.person and seat.person.user == NULL_USER for seat in state.table.seats
    )
    return (closing.finalize_game if has_erased_player else closing.close_table)(
        state, now, CloseReason.STOPPED
    )


def vote_to_cancel(state: TableState, now: float, user: User) -> TableState:
    """Record the vote of `user` to cancel the game. Their next move withdraws it.

    The game ends without a result once every player who has not forfeited has voted.
    """
    state.require_stage(Stage.PLAYING)
    state = reclaim_seat(state, now, user)
    if any(seat.status.has_left for seat in state.table.unforfeited_seats):
        raise CommandError("cannot_cancel")
    seat_index = state.require_seat_index(user)
    seat = state.table.seats[seat_index]
    state = state.with_seat(
        seat_index, replace(seat, status=replace(seat.status, has_cancel_vote=True))
    )
    is_unanimous = all(seat.status.has_cancel_vote for seat in state.table.unforfeited_seats)
    return closing.close_table(state, now, CloseReason.AGREED) if is_unanimous else state


def claim_game(state: TableState, now: float, user: User) -> TableState:
    """Forfeit the overdue seats. The game continues if at least two people remain."""
    state.require_stage(Stage.PLAYING)
    overdue_indexes = state.table.overdue_indexes
    if not overdue_indexes or state.require_seat_index(user) in overdue_indexes:
        raise CommandError("nothing_to_claim")
    if len(state.table.unforfeited_seats) - len(overdue_indexes) < 2:
        return closing.forfeit_stalled_seats(state, now, overdue_indexes)
    for seat_index in overdue_indexes:
        state = seating.remove_player(state, now, seat_index, ExitReason.STALLED)
    return state
