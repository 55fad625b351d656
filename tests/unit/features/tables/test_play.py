"""Moves, timeouts and computer moves, as pure operations."""

from bot.features.tables.operations import play
from tests.support.table_states import NOW, USERS, build_game, play_move, play_until


def miss_turn(state, seat_index):
    state = play_until(state, lambda state: seat_index in state.game.waiting_on)
    return play.apply_timeout(state, NOW, seat_index)


def test_computer_move_is_discarded_after_player_returns():
    state = build_game()
    seat_index = state.game.waiting_on[0]
    move = state.get_view(seat_index).legal[0]
    assert play.apply_computer_move(state, NOW, seat_index, move, state.game, NOW) is state


def test_only_consecutive_missed_turns_mark_player_away():
    state = miss_turn(build_game(), 0)
    assert miss_turn(state, 0).table.seats[0].status.is_away
    state = play_until(state, lambda state: state.table.seats[0].status.has_moved)
    assert not miss_turn(state, 0).table.seats[0].status.is_away


def test_move_resets_hand_submenu():
    state = build_game()
    seat_index = state.game.waiting_on[0]
    state = play.set_hand_submenu(state, NOW, USERS[seat_index], "2")
    assert state.get_hand_context(seat_index).submenu == "2"
    assert play_move(state).get_hand_context(seat_index).submenu == ""
