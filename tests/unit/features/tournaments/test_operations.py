"""A tournament's lifecycle, as pure operations."""

import pytest

from bot.core import TurnSettings
from bot.features.tables.models import Stage, TableSettings
from bot.features.tournaments import operations
from bot.features.tournaments.models import MAX_ENTRANTS, MIN_ENTRANTS, Entrant
from bot.games import GAME_DEFINITIONS
from tests.support.table_states import LOCATION, NOW, PEOPLE, USERS, raises_command_error

DEADLINE = NOW + 600


def build_sign_up(entrant_count=MIN_ENTRANTS, turn_seconds=60):
    settings = TableSettings("en", turn_settings=TurnSettings(turn_seconds))
    tournament = operations.create_tournament(
        NOW, GAME_DEFINITIONS["durak"], LOCATION, settings, Entrant(PEOPLE[0]), 10
    )
    for person in PEOPLE[1:entrant_count]:
        tournament = operations.add_entrant(tournament, NOW, Entrant(person))
    return tournament


def build_started(entrant_count=MIN_ENTRANTS):
    return operations.start_tournament(build_sign_up(entrant_count), NOW, USERS[1], is_admin=False)


def score_pairing(tournament, pairing, now=NOW, forfeits=()):
    positions = range(1, len(pairing.person_ids) + 1)
    return operations.score_table(tournament, now, pairing.table_id, positions, forfeits)


@pytest.mark.parametrize(("chat_seconds", "expected_seconds"), [(0, 60), (30, 30), (300, 60)])
def test_turn_limit_is_capped(chat_seconds, expected_seconds):
    assert (
        build_sign_up(turn_seconds=chat_seconds).settings.turn_settings.turn_seconds
        == expected_seconds
    )


def test_entrant_count_is_bounded():
    with raises_command_error("too_few_entrants"):
        build_started(MIN_ENTRANTS - 1)
    tournament = build_sign_up(MAX_ENTRANTS)
    with raises_command_error("tournament_full"):
        operations.add_entrant(tournament, NOW, Entrant(PEOPLE[MAX_ENTRANTS]))


def test_non_entrant_can_start_only_as_admin():
    with raises_command_error("not_entered"):
        operations.start_tournament(build_sign_up(), NOW, USERS[9], is_admin=False)
    assert (
        operations.start_tournament(build_sign_up(), NOW, USERS[9], is_admin=True).deadline
        == DEADLINE
    )


def test_start_pairs_each_entrant_once():
    person_ids = [person_id for p in build_started(9).pairings for person_id in p.person_ids]
    assert sorted(person_ids) == [person.id for person in PEOPLE[:9]]


def test_sign_up_expires_at_its_timeout():
    tournament, expires_at = build_sign_up(), NOW + operations.SIGN_UP_TIMEOUT_SECONDS
    assert operations.advance_tournament(tournament, expires_at - 1) is tournament
    assert operations.advance_tournament(tournament, expires_at).stage is Stage.OVER


def test_withdrawing_opener_is_replaced():
    tournament = operations.withdraw_entrant(build_sign_up(), NOW, USERS[0])
    assert (tournament.opener_id, tournament.find_entrant(USERS[0])) == (PEOPLE[1].id, None)


def test_forfeit_sits_entrant_out_and_scoring_is_idempotent():
    tournament = build_started()
    pairing = tournament.pairings[0]
    tournament = score_pairing(tournament, pairing, forfeits=[1])
    assert [e.person.id for e in tournament.entrants if e.is_sitting_out] == [pairing.person_ids[1]]
    assert score_pairing(tournament, pairing, NOW + 5) is tournament


def test_tournament_ends_with_last_game_after_deadline():
    tournament = operations.advance_tournament(build_started(9), DEADLINE)
    with raises_command_error("last_games"):
        operations.add_entrant(tournament, DEADLINE, Entrant(PEOPLE[9]))
    for pairing in tournament.pairings:
        assert tournament.stage is Stage.PLAYING
        tournament = score_pairing(tournament, pairing, DEADLINE + 5)
    assert (tournament.stage, tournament.ended_at) == (Stage.OVER, DEADLINE + 5)
