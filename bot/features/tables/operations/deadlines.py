"""Computes a table's next automatic action and its time from the table's state."""

from collections.abc import Iterator, Set
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple
from zlib import crc32

from bot.core.models import CLAIM_AFTER_SECONDS, Route
from bot.features.tables.limits import (
    CLOSED_RETENTION_SECONDS,
    COMPUTER_CATCH_DELAY_SECONDS,
    MIN_CLAIM_DELAY_SECONDS,
    REMINDER_DELAY_SECONDS,
    RENEWAL_THRESHOLD_SECONDS,
    UNDELIVERED_GRACE_SECONDS,
    Delays,
)
from bot.features.tables.models import (
    MAX_PAUSE_SECONDS,
    TURN_WARNING_SECONDS,
    Exposure,
    MoveOrigin,
    Stage,
    Table,
)
from bot.features.tables.operations import closing, play
from bot.features.tables.state import TableState
from bot.games.definition import ForcedMove
from engine import Move, View


class DeadlineAction(Enum):
    DELETE = auto()
    EXPIRE = auto()
    RESUME = auto()
    COMPUTER_MOVE = auto()
    FORCED_MOVE = auto()
    REMIND = auto()
    WARN = auto()
    TIME_OUT = auto()
    MARK_OVERDUE = auto()
    ALLOW_CATCH = auto()


# These actions change only display state, which a restart recomputes, so they are not saved.
IN_MEMORY_ACTIONS = (
    DeadlineAction.REMIND,
    DeadlineAction.WARN,
    DeadlineAction.MARK_OVERDUE,
    DeadlineAction.ALLOW_CATCH,
)


class Deadline(NamedTuple):
    due_at: float
    action: DeadlineAction
    seat_index: int = 0
    move: Move | None = None


def get_next_deadline(
    state: TableState, now: float, delays: Delays, offline_platforms: Set[str] = frozenset()
) -> Deadline | None:
    """Return the earliest deadline. No user on `offline_platforms` is timed out."""
    table = state.table
    if table.close_reason:
        return Deadline(table.expires_at + CLOSED_RETENTION_SECONDS, DeadlineAction.DELETE)
    has_outage = any(person.user.platform in offline_platforms for person in table.people)
    deadlines = [] if has_outage else [Deadline(table.expires_at, DeadlineAction.EXPIRE)]
    if table.timestamps.paused_at is not None:
        deadlines.append(
            Deadline(table.timestamps.paused_at + MAX_PAUSE_SECONDS, DeadlineAction.RESUME)
        )
    elif table.stage is Stage.PLAYING and (has_outage or now < table.expires_at):
        deadlines += _iter_game_deadlines(state, delays, offline_platforms)
    return min(deadlines, key=lambda deadline: deadline.due_at, default=None)


def _iter_game_deadlines(
    state: TableState, delays: Delays, offline_platforms: Set[str]
) -> Iterator[Deadline]:
    table = state.table
    if table.is_everyone_away:
        return
    for seat_index, seat in enumerate(table.seats):
        if (exposure := seat.timing.exposure) and not exposure.is_announced:
            yield Deadline(exposure.catchable_at, DeadlineAction.ALLOW_CATCH, seat_index)
        if seat.is_computer_controlled:
            yield from _iter_computer_deadlines(state, seat_index, delays)
        elif seat.user and seat.user.platform not in offline_platforms:
            yield from _iter_person_deadlines(state, seat_index, delays)


def _iter_computer_deadlines(
    state: TableState, seat_index: int, delays: Delays
) -> Iterator[Deadline]:
    assert state.game
    seat = state.table.seats[seat_index]
    move_times = [
        due_at
        for move, due_at in _iter_move_times(
            state, seat_index, state.game.legal_moves(seat_index), delays
        )
        if due_at > seat.timing.computer_declined_at
        or (seat.timing.turn and move.verb not in state.definition.call_or_catch_verbs)
    ]
    if move_times:
        yield Deadline(min(move_times), DeadlineAction.COMPUTER_MOVE, seat_index)


def _iter_move_times(
    state: TableState, seat_index: int, moves: tuple[Move, ...], delays: Delays
) -> Iterator[tuple[Move, float]]:
    """Yield each of `moves` with the earliest time at which a computer may play it.

    The delays never depend on the computer's cards.
    """
    table = state.table
    default_due_at = table.timestamps.moved_at + _compute_delay(
        table, seat_index, table.timestamps.moved_at, delays.computer_move
    )
    for move in moves:
        if move.seat is not None and (exposure := table.seats[move.seat].timing.exposure):
            # Lessons are untimed, so the learner is caught only after moving again without calling.
            if (
                not table.settings.is_lesson
                or table.seats[move.seat].activity.last_move_step > exposure.step
            ):
                yield move, exposure.catchable_at + COMPUTER_CATCH_DELAY_SECONDS
        elif move == state.definition.call_move and (
            own_exposure := table.seats[seat_index].timing.exposure
        ):
            yield (
                move,
                own_exposure.started_at
                + _compute_delay(table, seat_index, own_exposure.started_at, delays.computer_call),
            )
        else:
            yield move, default_due_at


def get_computer_view(state: TableState, now: float, seat_index: int, delays: Delays) -> View:
    """Return the view of `seat_index`, limited to the moves that a computer may play by `now`."""
    view = state.get_view(seat_index)
    legal = tuple(
        move
        for move, due_at in _iter_move_times(state, seat_index, view.legal, delays)
        if due_at <= now
    )
    has_turn_move = any(move.verb not in state.definition.call_or_catch_verbs for move in legal)
    return replace(view, legal=legal, waiting_on=view.waiting_on if has_turn_move else ())


def _iter_person_deadlines(
    state: TableState, seat_index: int, delays: Delays
) -> Iterator[Deadline]:
    table = state.table
    seat, turn_seconds = table.seats[seat_index], table.settings.turn_settings.turn_seconds
    if not (turn := seat.timing.turn):
        return
    if forced := get_forced_move(state, seat_index):
        delay = (
            _compute_delay(table, seat_index, turn.started_at, delays.forced_move)
            if forced.needs_delay
            else 0.0
        )
        yield Deadline(turn.started_at + delay, DeadlineAction.FORCED_MOVE, seat_index, forced.move)
    elif turn.clock_started_at is not None:
        route = seat.routing.route
        if not (turn.is_reminded or table.settings.is_lesson or route is Route.WEB):
            was_idle = (
                turn.started_at - seat.activity.last_moved_at > REMINDER_DELAY_SECONDS
                and route is Route.DM
            )
            reminder_delay = min(REMINDER_DELAY_SECONDS, turn_seconds / 2 or REMINDER_DELAY_SECONDS)
            yield Deadline(
                turn.clock_started_at + (0 if was_idle else reminder_delay),
                DeadlineAction.REMIND,
                seat_index,
            )
        if turn_seconds:
            if (
                not turn.is_warned
                and route is not Route.WEB
                and turn_seconds > 2 * TURN_WARNING_SECONDS
            ):
                yield Deadline(
                    turn.clock_started_at + turn_seconds - TURN_WARNING_SECONDS,
                    DeadlineAction.WARN,
                    seat_index,
                )
            yield Deadline(
                turn.clock_started_at + turn_seconds, DeadlineAction.TIME_OUT, seat_index
            )
        elif not turn.is_overdue and len(table.people) > 1:
            due_at = max(
                turn.started_at + CLAIM_AFTER_SECONDS,
                turn.clock_started_at + MIN_CLAIM_DELAY_SECONDS,
            )
            yield Deadline(due_at, DeadlineAction.MARK_OVERDUE, seat_index)


def get_forced_move(state: TableState, seat_index: int) -> ForcedMove | None:
    """Return the move that will be played automatically for `seat_index`, if any."""
    table = state.table
    if (
        not table.settings.turn_settings.forced_moves
        or table.is_paused
        or not table.seats[seat_index].timing.turn
    ):
        return None
    forced = state.definition.turn_rules.get_forced_move(state.get_view(seat_index))
    # The delay hides from other people that the move was forced. Computers never see timing.
    return forced and replace(forced, needs_delay=forced.needs_delay and len(table.people) > 1)


def _compute_delay(
    table: Table, seat_index: int, timestamp: float, bounds: tuple[float, float]
) -> float:
    """Return a pseudorandom delay within `bounds` that is the same for the same arguments."""
    fraction = crc32(f"{table.id}:{seat_index}:{timestamp}".encode()) / 2**32
    return bounds[0] + fraction * (bounds[1] - bounds[0])


def apply_deadline(state: TableState, now: float, deadline: Deadline) -> TableState:
    """Apply the action of `deadline`, which must not be `COMPUTER_MOVE` or `DELETE`."""
    if deadline.move:
        return play.apply_move(state, now, deadline.seat_index, deadline.move, MoveOrigin.FORCED)
    if deadline.action in IN_MEMORY_ACTIONS:
        return _set_timing_flags(state, deadline.seat_index, deadline.action)
    if deadline.action is DeadlineAction.TIME_OUT:
        return play.apply_timeout(state, now, deadline.seat_index)
    if deadline.action is DeadlineAction.RESUME:
        return play.end_pause(state, now)
    return closing.expire_table(state, now)


def _set_timing_flags(state: TableState, seat_index: int, action: DeadlineAction) -> TableState:
    seat = state.table.seats[seat_index]
    turn, exposure = seat.timing.turn, seat.timing.exposure
    if action is DeadlineAction.ALLOW_CATCH:
        exposure = exposure and replace(exposure, is_announced=True)
    elif turn:
        is_overdue, is_warned = action is DeadlineAction.MARK_OVERDUE, action is DeadlineAction.WARN
        turn = replace(turn, is_reminded=True, is_overdue=is_overdue, is_warned=is_warned)
    timing = replace(seat.timing, turn=turn, exposure=exposure)
    return state.with_seat(seat_index, replace(seat, timing=timing))


def reset_reminders(state: TableState) -> TableState:
    """Clear the reminder flags of timed turns before shutdown, since those turns will restart."""
    for seat_index, seat in enumerate(state.table.seats):
        if (turn := seat.timing.turn) and state.table.settings.turn_settings.turn_seconds:
            timing = replace(seat.timing, turn=replace(turn, is_reminded=False))
            state = state.with_seat(seat_index, replace(seat, timing=timing))
    return state


def restart_clocks(
    state: TableState, now: float, outage_seconds: float | None = None
) -> TableState:
    """Give every player a full turn after downtime, starting when their hand is delivered.

    Expiry is postponed by `outage_seconds`. If that is None, the table is renewed only when it is
    close to expiry. Otherwise frequent short outages would keep an abandoned table open
    indefinitely.
    """
    if state.table.close_reason or state.table.stage is Stage.OVER:
        return state
    table = _clamp_timestamps(state.table, now)
    timestamps = table.timestamps
    is_paused = timestamps.paused_at is not None and now < timestamps.paused_at + MAX_PAUSE_SECONDS
    seats = []
    for seat in table.seats:
        turn, exposure = seat.timing.turn, seat.timing.exposure
        if turn and not is_paused:
            turn = replace(turn, clock_started_at=None, is_overdue=False, is_warned=False)
        if exposure:
            exposure = Exposure(exposure.step, now, now + UNDELIVERED_GRACE_SECONDS)
        seats.append(replace(seat, timing=replace(seat.timing, turn=turn, exposure=exposure)))
    moved_at = now if table.stage is Stage.PLAYING else timestamps.moved_at
    if outage_seconds is not None:
        active_at = min(now, timestamps.active_at + outage_seconds)
    else:
        is_near_expiry = (
            table.expires_at
            < now + RENEWAL_THRESHOLD_SECONDS + 2 * table.settings.turn_settings.turn_seconds
        )
        active_at = now if is_near_expiry else timestamps.active_at
    return state.with_seats(seats).with_timestamps(
        replace(timestamps, active_at=active_at, moved_at=moved_at)
    )


def skip_clock_jump(state: TableState, now: float, seconds: float) -> TableState:
    """Count none of a jump of `seconds` as waiting time, and restart the turn clocks.

    A backward jump only clamps times to `now`: they may predate the error that it corrects.
    """
    if state.table.close_reason:
        return state
    shift, timestamps = max(0.0, seconds), state.table.timestamps
    seats = []
    for seat in state.table.seats:
        turn = seat.timing.turn and replace(
            seat.timing.turn, started_at=seat.timing.turn.started_at + shift
        )
        seats.append(replace(seat, timing=replace(seat.timing, turn=turn)))
    # `turn_started_at` is not shifted, so that a move typed during a stall is still accepted.
    timestamps = replace(
        timestamps,
        active_at=timestamps.active_at + shift,
        moved_at=min(now, timestamps.moved_at + shift),
        paused_at=timestamps.paused_at and timestamps.paused_at + shift,
    )
    return restart_clocks(state.with_seats(seats).with_timestamps(timestamps), now)


def _clamp_timestamps(table: Table, now: float) -> Table:
    """Clamp the timestamps of `table` to `now`, in case the system clock was set back."""
    timestamps, seats = table.timestamps, []
    # Dropouts are ranked by time, so all shift equally. They may be a few milliseconds after `now`.
    latest_dropout = max((seat.status.dropped_out_at for seat in table.seats), default=0.0)
    dropout_shift = latest_dropout - now + 1 if latest_dropout > now + 1 else 0.0
    for seat in table.seats:
        turn, timing = seat.timing.turn, seat.timing
        turn = turn and replace(turn, started_at=min(turn.started_at, now))
        race_pressed_at, computer_declined_at = (
            min(timing.race_pressed_at, now),
            min(timing.computer_declined_at, now),
        )
        timing = replace(
            timing,
            turn=turn,
            race_pressed_at=race_pressed_at,
            computer_declined_at=computer_declined_at,
        )
        dropped_out_at = seat.status.dropped_out_at and seat.status.dropped_out_at - dropout_shift
        status = replace(seat.status, dropped_out_at=dropped_out_at)
        seats.append(replace(seat, timing=timing, status=status))
    paused_at = timestamps.paused_at and min(timestamps.paused_at, now)
    active_at, turn_started_at = (
        min(timestamps.active_at, now),
        min(timestamps.turn_started_at, now),
    )
    timestamps = replace(
        timestamps, active_at=active_at, turn_started_at=turn_started_at, paused_at=paused_at
    )
    return replace(table, seats=tuple(seats), timestamps=timestamps)
