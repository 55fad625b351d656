"""Joining, leaving and kicking, as pure operations."""

import pytest

from bot.features.tables.limits import MAX_WAITLIST_LENGTH
from bot.features.tables.models import CloseReason, ExitReason, Stage
from bot.features.tables.operations import play, seating
from tests.support.table_states import (
    NOW,
    PEOPLE,
    USERS,
    build_game,
    build_lobby,
    join_people,
    list_users,
    play_move,
    raises_command_error,
)


def test_joining_twice_takes_one_seat():
    assert list_users(join_people(build_lobby(), 1).table.seats) == USERS[:2]


def test_vacated_lobby_seat_goes_to_front_of_waitlist():
    state = build_lobby(6, "dos")
    assert list_users(state.table.enrollment.waitlist) == USERS[4:6]
    table = seating.leave_table(state, NOW, USERS[1]).table
    assert list_users(table.seats) == (USERS[0], *USERS[2:5])
    assert list_users(table.enrollment.waitlist) == (USERS[5],)


def test_join_is_rejected_once_waitlist_is_full():
    state = join_people(build_game(), *range(2, 2 + MAX_WAITLIST_LENGTH))
    assert len(state.table.enrollment.waitlist) == MAX_WAITLIST_LENGTH
    with raises_command_error("line_full"):
        join_people(state, 2 + MAX_WAITLIST_LENGTH)


def test_computer_cannot_be_added_to_full_lobby():
    with raises_command_error("full"):
        seating.add_computer(build_lobby(4, "dos"), NOW, USERS[0], "easy")


def test_host_is_reassigned_and_empty_lobby_closes():
    state = seating.leave_table(build_lobby(), NOW, USERS[0])
    assert (state.table.host_id, state.table.close_reason) == (PEOPLE[1].id, None)
    assert seating.leave_table(state, NOW, USERS[1]).table.close_reason is CloseReason.DESERTED


def test_leaving_during_game_forfeits_seat_to_computer():
    table = seating.leave_table(play_move(build_game(3)), NOW, USERS[1]).table
    assert (table.stage, table.forfeited_indexes) == (Stage.PLAYING, [1])
    assert [seat.is_computer_controlled for seat in table.seats] == [False, True, False]


@pytest.mark.parametrize(("remover_index", "keeps_seat"), [(0, True), (1, False), (5, False)])
def test_player_removed_from_group_keeps_seat_only_if_by_opponent(remover_index, keeps_seat):
    table = seating.leave_chat(build_game(), NOW, USERS[1], USERS[remover_index]).table
    assert (table.find_seat_index(USERS[1]) == 1) is keeps_seat


def test_stale_kick_does_not_remove_new_seat_occupant():
    state = seating.leave_table(build_lobby(3), NOW, USERS[1])
    with raises_command_error("stale"):
        seating.kick_player(state, NOW, 1, PEOPLE[1].id)


def test_player_can_be_kicked_from_game_only_after_missed_turn():
    state = build_game()
    seat_index = state.game.waiting_on[0]
    with raises_command_error("not_idle"):
        seating.kick_player(state, NOW, seat_index, PEOPLE[seat_index].id)
    state = play.apply_timeout(state, NOW, seat_index)
    state = seating.kick_player(state, NOW, seat_index, PEOPLE[seat_index].id)
    assert state.table.seats[seat_index].status.exit_reason is ExitReason.KICKED


def test_erasure_keeps_only_person_id():
    seat = seating.erase_user(build_game(3), NOW, USERS[1]).table.seats[1]
    assert (seat.person.id, seat.name, seat.belongs_to(USERS[1])) == (PEOPLE[1].id, "", False)
