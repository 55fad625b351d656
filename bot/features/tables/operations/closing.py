"""Operations that end a table early, and decide who loses as a result.

A started game has no result only if its players agree to cancel, an admin who is not playing stops
it, or no player forfeited before the others. Every other case goes through `finalize_game`.
"""

from dataclasses import replace

from bot.core import User
from bot.core.logs import get_logger
from bot.features.tables.models import CloseReason, ExitReason, Stage, Table
from bot.features.tables.operations.results import finish_game
from bot.features.tables.state import TableState, reassign_host

log = get_logger(__name__)

_TIE_BREAK_SECONDS = 0.001  # orders two dropouts with the same timestamp


def close_table(state: TableState, now: float, close_reason: CloseReason) -> TableState:
    """Close the table without scoring it. A finished game always closes with reason `DONE`."""
    table = state.table
    close_reason = CloseReason.DONE if table.stage is Stage.OVER else close_reason
    enrollment = replace(table.enrollment, invite_code="")
    return state.with_table(replace(table, close_reason=close_reason, enrollment=enrollment))


def finalize_game(state: TableState, now: float, close_reason: CloseReason) -> TableState:
    """End the game now: with a result if a player forfeited, otherwise with `close_reason`."""
    table = state.table
    statuses = [seat.status for seat in table.seats if seat.person]
    dropout_times = [status.dropped_out_at for status in statuses if status.has_forfeited]
    is_simultaneous = len(dropout_times) == len(statuses) > 1 and len(set(dropout_times)) == 1
    if not table.is_underway or not dropout_times or is_simultaneous:
        return close_table(state, now, close_reason)
    finished = finish_game(state, now)
    return finished if finished.table.people else close_table(finished, now, close_reason)


def get_dropout_time(table: Table, timestamp: float) -> float:
    """Return `timestamp`, increased if necessary to follow every earlier resignation."""
    resignation_times = (
        seat.status.dropped_out_at for seat in table.seats if seat.status.has_resigned
    )
    return max(timestamp, max(resignation_times, default=0.0) + _TIE_BREAK_SECONDS)


def resign_seat(
    state: TableState, now: float, seat_index: int, exit_reason: ExitReason
) -> TableState:
    """Forfeit a seat permanently, as of `now` or of when its player went away."""
    seat = state.table.seats[seat_index]
    old_status = seat.status
    if old_status.has_resigned:
        return state
    dropped_out_at = (
        old_status.dropped_out_at if old_status.is_away else get_dropout_time(state.table, now)
    )
    status = replace(
        old_status,
        is_away=False,
        has_resigned=True,
        exit_reason=exit_reason,
        dropped_out_at=dropped_out_at,
    )
    return state.with_seat(seat_index, replace(seat, status=status))


def stop_as_player(
    state: TableState, now: float, seat_index: int, close_reason: CloseReason
) -> TableState:
    """End the game as a loss for `seat_index`, which ranks below any player who is away."""
    state = resign_seat(state, now, seat_index, ExitReason.STOPPED)
    dropped_out_at = get_dropout_time(state.table, now)
    seats = (
        replace(s, status=replace(s.status, dropped_out_at=dropped_out_at))
        if s.status.is_away
        else s
        for s in state.table.seats
    )
    return finalize_game(state.with_seats(seats), now, close_reason)


def forfeit_stalled_seats(state: TableState, now: float, seat_indexes: list[int]) -> TableState:
    """End the game as a loss for the stalled seats at `seat_indexes`."""
    dropped_out_at = get_dropout_time(state.table, now)
    for seat_index in seat_indexes:
        seat = state.table.seats[seat_index]
        status = replace(
            seat.status, is_away=True, exit_reason=ExitReason.STALLED, dropped_out_at=dropped_out_at
        )
        state = state.with_seat(seat_index, replace(seat, status=status))
    return finalize_game(reassign_host(state), now, CloseReason.EXPIRED)


def expire_table(state: TableState, now: float) -> TableState:
    seats = enumerate(state.table.seats)
    return forfeit_stalled_seats(
        state,
        now,
        [seat_index for seat_index, s in seats if s.timing.turn and not s.is_computer_controlled],
    )


def close_for_lost_chat(
    state: TableState, now: float, removed_by: User | None = None
) -> TableState:
    """Close a table whose chat the bot cannot access. If `removed_by` is a player, they lose."""
    if (
        removed_by
        and state.table.is_underway
        and (seat_index := state.table.find_dealt_seat_index(removed_by)) is not None
    ):
        return close_table(
            stop_as_player(state, now, seat_index, CloseReason.REMOVED), now, CloseReason.REMOVED
        )
    return close_table(finalize_game(state, now, CloseReason.REMOVED), now, CloseReason.REMOVED)


def log_close_reason(state: TableState) -> None:
    table = state.table
    if table.stage is not Stage.OVER:
        log.info("table_closed", table=table.id, stage=table.stage, cause=table.close_reason)
