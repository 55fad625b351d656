"""Operations during a game: validating moves and applying their effects to the table."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core import User
from bot.core.errors import CommandError
from bot.core.models import Route
from bot.features.tables.limits import (
    CALL_GRACE_SECONDS,
    CATCH_COOLDOWN_SECONDS,
    MAX_MISSED_TURNS,
    UNDELIVERED_GRACE_SECONDS,
)
from bot.features.tables.models import (
    MAX_PAUSES_PER_PLAYER,
    Exposure,
    MoveOrigin,
    RecordedMove,
    Seat,
    Stage,
    Turn,
)
from bot.features.tables.operations.closing import get_dropout_time
from bot.features.tables.operations.results import finish_game
from bot.features.tables.private import AutoMove, PrivateSeat
from bot.features.tables.state import TableState, reassign_host
from bot.games.definition import IllegalMoveError
from engine import Game, IllegalMove, Move

_MAX_REQUEST_HASHES = 8
_SENT_AT_TOLERANCE_SECONDS = 2.0  # message timestamps have one-second resolution


# Moves chosen by a person


def play_button_moves(
    state: TableState,
    now: float,
    user: User,
    moves: Sequence[Move],
    turn_and_move_count: tuple[int, int],
) -> TableState:
    """Play a button's `moves` at most once, and only in the bout or turn it was rendered for.

    The button also carries the seat's move count. If the seat has played this move since then, by
    an earlier press or as a forced move, `state` is returned unchanged.
    """
    turn, move_count = turn_and_move_count
    seat_index, is_recent = (
        state.table.find_seat_index(user),
        state.game and state.game.turn <= turn + 1,
    )
    if (
        seat_index is not None
        and is_recent
        and moves[0] in _list_moves_since(state, seat_index, move_count)
    ):
        return state
    state.require_stage(Stage.PLAYING)
    seat_index = state.require_seat_index(user)
    if (
        state.get_view(None).turn != turn
        or move_count > state.table.seats[seat_index].activity.move_count
    ):
        raise CommandError("stale")
    return _apply_person_moves(state, now, seat_index, moves)


def _list_moves_since(state: TableState, seat_index: int, move_count: int) -> list[Move]:
    new_move_count = state.table.seats[seat_index].activity.move_count - move_count
    if new_move_count <= 0 or not state.game:
        return []
    verbs = {verb.name for verb in state.definition.move_commands if not verb.is_call_or_catch}
    return [e.move for e in state.game.log if e.seat == seat_index and e.move.verb in verbs][
        -new_move_count:
    ]


def play_typed_moves(
    state: TableState,
    now: float,
    user: User,
    moves: Sequence[Move],
    request_hash: str,
    sent_at: float,
) -> TableState:
    """Play typed `moves`, unless `sent_at` precedes the current bout or turn."""
    state.require_stage(Stage.PLAYING)
    table = state.table
    if sent_at + _SENT_AT_TOLERANCE_SECONDS < table.timestamps.turn_started_at:
        raise CommandError("too_late")
    if request_hash:
        request_hashes = (*table.request_hashes, request_hash)[-_MAX_REQUEST_HASHES:]
        state = state.with_table(replace(table, request_hashes=request_hashes))
    return _apply_person_moves(state, now, state.require_seat_index(user), moves)


def press_race_button(state: TableState, now: float, user: User) -> TableState:
    """Play the race move for `user`: a call if they are exposed, otherwise a catch."""
    state.require_stage(Stage.PLAYING)
    seat_index = state.require_seat_index(user)
    move = state.definition.turn_rules.get_call_or_catch(state.get_view(seat_index))
    if not move:
        raise CommandError("nobody_exposed")
    return record_race_press(_apply_person_moves(state, now, seat_index, [move]), now, user)


def record_race_press(state: TableState, now: float, user: User) -> TableState:
    if (seat_index := state.table.find_seat_index(user)) is None:
        return state
    seat = state.table.seats[seat_index]
    return state.with_seat(
        seat_index, replace(seat, timing=replace(seat.timing, race_pressed_at=now))
    )


def set_hand_submenu(state: TableState, now: float, user: User, submenu: str) -> TableState:
    state.require_stage(Stage.PLAYING)
    seat_index = state.require_seat_index(user)
    return state.with_private_seat(
        seat_index, PrivateSeat(submenu, state.get_auto_move(seat_index))
    )


def set_hint(state: TableState, now: float, hint: str, expected_game: Game | None) -> TableState:
    return replace(state, hint=hint) if state.game is expected_game else state


def _apply_person_moves(
    state: TableState, now: float, seat_index: int, moves: Sequence[Move]
) -> TableState:
    """Apply a person's `moves` atomically."""
    state = _clear_away_status(end_pause(state, now).with_activity(now), now, seat_index)
    seat = state.table.seats[seat_index]
    status = replace(seat.status, has_moved=True, missed_turn_count=0, has_cancel_vote=False)
    activity = replace(seat.activity, last_moved_at=now)
    state = state.with_seat(seat_index, replace(seat, status=status, activity=activity))
    turn = state.game and state.game.turn
    for move in moves:
        if state.game and state.game.turn != turn:
            raise CommandError("turn_ended")
        if move.seat is not None:
            _check_grace_period(state.table.seats, now, seat_index, move.seat)
        state = apply_move(state, now, seat_index, move, MoveOrigin.PERSON)
    return state


def _check_grace_period(
    seats: Sequence[Seat], now: float, seat_index: int, target_index: int
) -> None:
    exposure = seats[target_index].timing.exposure if target_index < len(seats) else None
    if exposure and (
        now < exposure.catchable_at
        or now < seats[seat_index].timing.race_pressed_at + CATCH_COOLDOWN_SECONDS
    ):
        raise CommandError("too_early")


# Automatic moves


def apply_timeout(state: TableState, now: float, seat_index: int) -> TableState:
    """Play safe moves until the missed turn ends.

    After `MAX_MISSED_TURNS` consecutive misses, a computer takes over the seat.
    """
    seat = state.table.seats[seat_index]
    missed_turn_count = seat.status.missed_turn_count + 1
    status = replace(
        seat.status,
        missed_turn_count=missed_turn_count,
        is_away=missed_turn_count >= MAX_MISSED_TURNS,
    )
    if missed_turn_count == 1:
        # Players who time out with no person's move in between get the same dropout time.
        last_moved_at = max(other_seat.activity.last_moved_at for other_seat in state.table.seats)
        status = replace(status, dropped_out_at=get_dropout_time(state.table, last_moved_at))
    # An ephemeral hand may have disappeared undetected, so fall back to the DM.
    is_in_group = seat.routing.route is Route.GROUP and not seat.routing.is_dm_closed
    routing = replace(seat.routing, route=Route.DM) if is_in_group else seat.routing
    state = reassign_host(
        state.with_seat(seat_index, replace(seat, status=status, routing=routing))
    )
    view = state.get_view(seat_index)
    turn = view.turn
    while seat_index in view.waiting_on and view.turn == turn:
        state = apply_move(
            state,
            now,
            seat_index,
            state.definition.turn_rules.get_timeout_move(view),
            MoveOrigin.TIMEOUT,
        )
        view = state.get_view(seat_index)
    return state


def apply_computer_move(
    state: TableState,
    now: float,
    seat_index: int,
    move: Move | None,
    expected_game: Game | None,
    requested_at: float,
) -> TableState:
    """Apply a computer's `move`, unless the game is no longer `expected_game` or is paused."""
    seat = state.table.seats[seat_index]
    if state.game is not expected_game or not seat.is_computer_controlled or state.table.is_paused:
        return state
    if move:
        return apply_move(state, now, seat_index, move, MoveOrigin.COMPUTER)
    return state.with_seat(
        seat_index, replace(seat, timing=replace(seat.timing, computer_declined_at=requested_at))
    )


# Away status and pauses


def reclaim_seat(state: TableState, now: float, user: User) -> TableState:
    return _clear_away_status(state, now, state.require_seat_index(user))


def _clear_away_status(state: TableState, now: float, seat_index: int) -> TableState:
    seat = state.table.seats[seat_index]
    if not seat.status.is_away:
        return state
    status = replace(seat.status, is_away=False, missed_turn_count=0)
    if state.table.stage is Stage.OVER:  # the player forfeits but keeps the seat for the rematch
        seat = replace(seat, status=replace(status, has_resigned=True))
        return reassign_host(state.with_seat(seat_index, seat))
    turn = seat.timing.turn and Turn(seat.timing.turn.step, now)
    timing, activity = replace(seat.timing, turn=turn), replace(seat.activity, last_moved_at=now)
    seat = replace(seat, status=status, timing=timing, activity=activity)
    return reassign_host(state.with_seat(seat_index, seat).with_activity(now))


def pause_game(state: TableState, now: float, user: User) -> TableState:
    state.require_stage(Stage.PLAYING)
    seat_index = state.require_seat_index(user)
    if state.table.is_paused:
        return state
    seat = state.table.seats[seat_index]
    if sum(other_seat.person is not None for other_seat in state.table.seats) > 1:
        if seat.status.pause_count >= MAX_PAUSES_PER_PLAYER:
            raise CommandError("no_pauses_left", n=MAX_PAUSES_PER_PLAYER)
        status = replace(seat.status, pause_count=seat.status.pause_count + 1)
        state = state.with_seat(seat_index, replace(seat, status=status))
    return state.with_timestamps(replace(state.table.timestamps, paused_at=now, active_at=now))


def resume_game(state: TableState, now: float, user: User) -> TableState:
    state.require_seat_index(user)
    return end_pause(state, now).with_activity(now) if state.table.is_paused else state


def end_pause(state: TableState, now: float) -> TableState:
    """Resume each turn clock with its remaining time, and restart pending call grace periods."""
    paused_at = state.table.timestamps.paused_at
    if paused_at is None:
        return state
    seats = []
    for seat in state.table.seats:
        turn, exposure = seat.timing.turn, seat.timing.exposure
        if turn and turn.clock_started_at is not None:
            turn = replace(turn, clock_started_at=now - max(0.0, paused_at - turn.clock_started_at))
        if exposure and exposure.catchable_at > paused_at:  # a paused hand has no race button
            exposure = _create_exposure(seat, exposure.step, now)
        seats.append(replace(seat, timing=replace(seat.timing, turn=turn, exposure=exposure)))
    return state.with_seats(seats).with_timestamps(replace(state.table.timestamps, paused_at=None))


def _create_exposure(seat: Seat, step: int, now: float) -> Exposure:
    grace_seconds = CALL_GRACE_SECONDS if seat.is_computer_controlled else UNDELIVERED_GRACE_SECONDS
    return Exposure(step, now, now + grace_seconds, is_delivered=seat.is_computer_controlled)


# Shared by all moves


def apply_move(
    state: TableState, now: float, seat_index: int, move: Move, origin: MoveOrigin
) -> TableState:
    """Play `move` in the engine and update the table, for any `origin`."""
    before = state.game
    assert before
    try:
        game = before.play(seat_index, move)
    except IllegalMove as error:
        raise IllegalMoveError(
            error.code, state.definition, before.view(seat_index), move
        ) from None
    unsaved_moves = (*state.unsaved_moves, RecordedMove(f"{seat_index} {move}", origin))
    game_at_turn_start = state.game_at_turn_start if game.turn == before.turn else game
    state = TableState(
        state.table, game, state.deal, unsaved_moves, game_at_turn_start, state.private
    )
    if move.verb in state.definition.call_or_catch_verbs:
        return sync_with_game(state, now, None, is_new_turn=False)
    seat, is_chosen = (
        state.table.seats[seat_index],
        origin in (MoveOrigin.PERSON, MoveOrigin.COMPUTER),
    )
    activity = replace(
        seat.activity,
        move_count=seat.activity.move_count + 1,
        last_move_step=game.step if is_chosen else seat.activity.last_move_step,
    )
    state = state.with_seat(seat_index, replace(seat, activity=activity))
    private_seat = PrivateSeat(auto_move=None if is_chosen else AutoMove(origin, str(move)))
    if private_seat != state.private.get_seat(seat_index):
        state = state.with_private_seat(seat_index, private_seat)
    return sync_with_game(state, now, seat_index, is_new_turn=game.turn != before.turn)


def sync_with_game(
    state: TableState, now: float, mover_index: int | None, is_new_turn: bool
) -> TableState:
    """Update each seat's turn and exposure to match the game."""
    table, view = state.table, state.get_view(None)
    exposure_steps = state.definition.turn_rules.get_exposure_steps(view)
    seats = []
    for seat_index, seat in enumerate(table.seats):
        turn, exposure = seat.timing.turn, seat.timing.exposure
        if seat_index not in view.waiting_on:
            turn = None
        elif not turn or is_new_turn or seat_index == mover_index:
            turn = Turn(view.step, now)
        if seat_index not in exposure_steps:
            exposure = None
        elif not exposure or exposure.step != exposure_steps[seat_index]:
            exposure = _create_exposure(seat, exposure_steps[seat_index], now)
        # Clear the forced move's explanation, which would be misleading in a later bout.
        if (
            is_new_turn
            and seat_index != mover_index
            and (auto_move := state.get_auto_move(seat_index))
            and auto_move.origin is MoveOrigin.FORCED
        ):
            submenu = state.private.get_seat(seat_index).submenu
            state = state.with_private_seat(seat_index, PrivateSeat(submenu))
        if turn is not seat.timing.turn or exposure is not seat.timing.exposure:
            seat = replace(seat, timing=replace(seat.timing, turn=turn, exposure=exposure))
        seats.append(seat)
    timestamps = replace(
        table.timestamps,
        moved_at=now,
        turn_started_at=now if is_new_turn else table.timestamps.turn_started_at,
    )
    state = state.with_table(replace(table, seats=tuple(seats), timestamps=timestamps))
    if view.result:
        return finish_game(state, now)
    if exposure_steps and table.settings.turn_settings.auto_calls and state.definition.call_move:
        return apply_move(
            state, now, min(exposure_steps), state.definition.call_move, MoveOrigin.FORCED
        )
    return state
