"""A table's next deadline, computed from its state and the time."""

from dataclasses import replace

from bot.features.tables.limits import CLOSED_RETENTION_SECONDS, Delays
from bot.features.tables.models import (
    MAX_PAUSE_SECONDS,
)
from bot.features.tables.operations import deadlines
from bot.features.tables.operations.deadlines import DeadlineAction
from tests.support.table_states import (
    NOW,
    build_game,
    build_lobby,
)


def get_deadline(state, now=NOW, offline_platforms=frozenset()):
    return deadlines.get_next_deadline(state, now, Delays(), offline_platforms)


def start_turn_clock(state):
    """Return `state` as if the hand of the player to move had been delivered at `NOW`."""
    seat_index = state.game.waiting_on[0]
    seat = state.table.seats[seat_index]
    timing = replace(seat.timing, turn=replace(seat.timing.turn, clock_started_at=NOW))
    return state.with_seat(seat_index, replace(seat, timing=timing))


def test_turn_has_reminder_then_warning_then_timeout():
    state, applied = start_turn_clock(build_game()), []
    seat_index = state.game.waiting_on[0]
    for _ in range(3):
        deadline = get_deadline(state)
        applied.append((deadline.action, deadline.due_at - NOW))
        state = deadlines.apply_deadline(state, deadline.due_at, deadline)
    assert applied == [
        (DeadlineAction.REMIND, 20),
        (DeadlineAction.WARN, 50),
        (DeadlineAction.TIME_OUT, 60),
    ]
    assert state.table.seats[seat_index].status.missed_turn_count == 1


def test_turn_cannot_time_out_before_hand_is_delivered():
    assert get_deadline(build_game()).action is DeadlineAction.EXPIRE


def test_offline_platform_has_no_deadline():
    assert get_deadline(start_turn_clock(build_game()), offline_platforms={"chat"}) is None


def test_paused_game_only_resumes():
    state = start_turn_clock(build_game())
    state = state.with_timestamps(replace(state.table.timestamps, paused_at=NOW))
    deadline = get_deadline(state)
    assert (deadline.action, deadline.due_at) == (DeadlineAction.RESUME, NOW + MAX_PAUSE_SECONDS)
    assert not deadlines.apply_deadline(state, deadline.due_at, deadline).table.is_paused


def test_idle_lobby_expires_and_is_then_deleted():
    state = build_lobby()
    expiry = get_deadline(state)
    assert (expiry.action, expiry.due_at) == (DeadlineAction.EXPIRE, NOW + 1800)
    deletion = get_deadline(deadlines.apply_deadline(state, expiry.due_at, expiry))
    assert deletion.action is DeadlineAction.DELETE
    assert deletion.due_at == expiry.due_at + CLOSED_RETENTION_SECONDS


def test_outage_resets_turn_clock_and_postpones_expiry():
    state = start_turn_clock(build_game())
    deadline = get_deadline(
        deadlines.restart_clocks(state, NOW + 500, outage_seconds=300), NOW + 500
    )
    assert (deadline.action, deadline.due_at) == (
        DeadlineAction.EXPIRE,
        state.table.expires_at + 300,
    )
