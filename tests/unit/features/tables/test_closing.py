"""Ending a table early, as pure operations."""

import pytest

from bot.features.tables.models import (
    CloseReason,
    ExitReason,
    Stage,
)
from bot.features.tables.operations import closing, results
from tests.support.table_states import NOW, USERS, build_game, build_lobby, play_move, play_to_end


def list_positions(state):
    return [seat.score.finish_position for seat in state.table.seats]


def test_closing_lobby_revokes_invite_code():
    state = build_lobby()
    assert state.table.enrollment.invite_code
    table = closing.close_table(state, NOW, CloseReason.STOPPED).table
    assert (table.close_reason, table.enrollment.invite_code) == (CloseReason.STOPPED, "")


def test_finished_game_always_closes_as_done():
    state = closing.close_table(play_to_end(build_game()), NOW, CloseReason.EXPIRED)
    assert state.table.close_reason is CloseReason.DONE


def test_stopping_before_first_move_has_no_result():
    table = closing.stop_as_player(build_game(), NOW, 0, CloseReason.STOPPED).table
    assert (table.stage, table.close_reason) == (Stage.PLAYING, CloseReason.STOPPED)


def test_stopping_after_first_move_is_loss():
    state = closing.stop_as_player(play_move(build_game()), NOW, 0, CloseReason.STOPPED)
    assert (state.table.stage, list_positions(state)) == (Stage.OVER, [2, 1])


def test_earlier_resignation_ranks_lower_at_same_timestamp():
    state = closing.resign_seat(play_move(build_game(3)), NOW, 1, ExitReason.LEFT)
    assert list_positions(closing.stop_as_player(state, NOW, 2, CloseReason.STOPPED)) == [1, 3, 2]


def test_expiry_is_loss_for_seat_whose_turn_it_is():
    state = play_move(build_game())
    (seat_index,) = state.game.waiting_on
    state = closing.expire_table(state, NOW)
    assert (state.table.forfeited_indexes, list_positions(state)[seat_index]) == ([seat_index], 2)


def test_simultaneous_forfeit_of_everyone_has_no_result():
    table = closing.forfeit_stalled_seats(play_move(build_game()), NOW, [0, 1]).table
    assert (table.stage, table.close_reason) == (Stage.PLAYING, CloseReason.EXPIRED)


@pytest.mark.parametrize(
    ("remover_index", "expected_positions", "expected_reason"),
    [(1, [1, 2], CloseReason.DONE), (5, [0, 0], CloseReason.REMOVED)],
    ids=["player", "non-player"],
)
def test_removing_bot_is_loss_only_for_player(remover_index, expected_positions, expected_reason):
    state = closing.close_for_lost_chat(play_move(build_game()), NOW, USERS[remover_index])
    assert (list_positions(state), state.table.close_reason) == (
        expected_positions,
        expected_reason,
    )


def test_draw_has_no_winner():
    finishes = results.build_finishes(results.finish_game(build_game(), NOW))
    assert [(finish.place, finish.won) for finish in finishes] == [(1, False), (1, False)]
