"""Who is seated in a rematch, and what carries over to it."""

import pytest

from bot.features.tables.models import (
    CloseReason,
    Stage,
)
from bot.features.tables.operations import closing, lobby, seating
from bot.features.tables.operations.rematch import create_rematch
from tests.support.table_states import (
    NOW,
    PEOPLE,
    USERS,
    build_game,
    build_lobby,
    join_people,
    list_users,
    play_move,
    play_to_end,
    raises_command_error,
)


def stop_game(state, loser_index):
    return closing.stop_as_player(play_move(state), NOW, loser_index, CloseReason.STOPPED)


def test_rematch_is_dealt_and_keeps_series_score():
    old_state = stop_game(build_game(), 1)
    table = create_rematch(old_state, NOW, USERS[0]).table
    assert (table.stage, table.deal.game_number, table.deal.dealer_index) == (Stage.PLAYING, 2, 1)
    assert table.id != table.series_id == old_state.table.id
    assert [seat.score.win_count for seat in table.seats] == [1, 0]
    assert [seat.score.finish_position for seat in table.seats] == [0, 0]
    assert not table.forfeited_indexes


def test_outsider_cannot_request_rematch():
    with raises_command_error("not_seated"):
        create_rematch(stop_game(build_game(), 1), NOW, USERS[5])


def test_rematch_without_busy_opponent_is_lobby():
    table = create_rematch(stop_game(build_game(), 1), NOW, USERS[0], set(USERS[:2])).table
    assert (table.stage, list_users(table.seats)) == (Stage.LOBBY, USERS[:1])


@pytest.mark.parametrize(
    ("loser_sits_out", "expected_seated", "expected_waitlist"),
    [(False, USERS[:3], ()), (True, (USERS[2], USERS[1]), USERS[:1])],
    ids=["added seat", "replaces loser"],
)
def test_rematch_seats_waitlist(loser_sits_out, expected_seated, expected_waitlist):
    state = stop_game(join_people(build_game(loser_sits_out=loser_sits_out), 2), 0)
    table = create_rematch(state, NOW, USERS[1]).table
    assert list_users(table.seats) == expected_seated
    assert list_users(table.enrollment.waitlist) == expected_waitlist


def test_kicked_player_cannot_join_later_rematches():
    state = seating.kick_player(build_lobby(3), NOW, 2, PEOPLE[2].id)
    state = create_rematch(play_to_end(lobby.start_game(state, NOW)), NOW, USERS[0])
    with raises_command_error("kicked"):
        join_people(state, 2)
