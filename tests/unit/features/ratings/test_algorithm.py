import random

import pytest

from bot.features.ratings.algorithm import INITIAL_MEAN, PROVISIONAL_GAME_COUNT, Score, rate_game
from bot.features.ratings.models import PlayerResult


def play_rated_game(scores, finish_positions, sides=None):
    """Return `scores` after one game, using each seat index as the person id."""
    sides = sides or range(len(finish_positions))
    finishes = [
        PlayerResult(seat, seat, sides[seat], position, position == 1, False, True)
        for seat, position in enumerate(finish_positions)
    ]
    return rate_game(scores, finishes)


def compute_rating_changes(scores, finish_positions, sides=None):
    new_scores = play_rated_game(scores, finish_positions, sides)
    return [
        new_scores[seat].mean - scores.get(seat, Score()).mean
        for seat in range(len(finish_positions))
    ]


def build_experienced_score(mean=INITIAL_MEAN):
    scores = {}
    for game_index in range(300):
        scores = play_rated_game(scores, (1, 2) if game_index % 2 else (2, 1))
    return Score(mean, scores[0].doubt, games=300)


def test_better_finish_position_gains_more_rating():
    deltas = compute_rating_changes({}, (3, 1, 6, 2, 5, 4))
    assert sorted(range(6), key=deltas.__getitem__, reverse=True) == [1, 3, 0, 5, 4, 2]
    assert 30 < max(deltas) < 80


def test_tied_players_with_equal_ratings_change_equally():
    assert compute_rating_changes({}, (1, 1)) == [0, 0]
    first, *rest = compute_rating_changes({}, (1, 2, 2, 2))
    assert first > 0 > rest[0]
    assert rest == pytest.approx([rest[0]] * 3)


def test_tie_raises_lower_rated_player():
    weak_delta, strong_delta = compute_rating_changes({0: Score(1300), 1: Score(1700)}, (1, 1))
    assert weak_delta > 0 > strong_delta


def test_an_upset_earns_more_than_an_expected_win():
    scores = {0: Score(1300), 1: Score(1700)}
    assert compute_rating_changes(scores, (1, 2))[0] > compute_rating_changes(scores, (2, 1))[1] > 0


def test_partners_get_equal_rating_changes():
    a, b, c, d = compute_rating_changes({0: Score(1700)}, (1, 2, 1, 2), sides=(0, 1, 0, 1))
    assert a == pytest.approx(c) and b == pytest.approx(d)
    assert a > 0 > b


@pytest.mark.parametrize("team_size", [2, 3])
def test_team_size_does_not_bias_rating_changes(team_size):
    sides = (0, *[1] * team_size)
    assert compute_rating_changes({}, (1, *[1] * team_size), sides) == [0] * (team_size + 1)
    solo_win_deltas = compute_rating_changes({}, (1, *[2] * team_size), sides)
    solo_loss_deltas = compute_rating_changes({}, (2, *[1] * team_size), sides)
    assert solo_win_deltas == pytest.approx([-change for change in solo_loss_deltas])
    assert solo_win_deltas[0] == pytest.approx(compute_rating_changes({}, (1, 2))[0])


def test_a_leaver_does_not_share_their_partners_win():
    partner_delta, _, leaver_delta, _ = compute_rating_changes({}, (1, 2, 4, 2), sides=(0, 1, 0, 1))
    assert partner_delta > 0 > leaver_delta


@pytest.mark.parametrize("streak_length", [1, 2, 10])
@pytest.mark.parametrize("first_winner", [0, 1])
@pytest.mark.parametrize("established_rating", [None, 1200, 1500, 1800])
def test_alternating_wins_never_raise_both_ratings(established_rating, first_winner, streak_length):
    scores = initial_scores = {
        0: build_experienced_score(established_rating) if established_rating else Score(),
        1: Score(),
    }
    for game_index in range(100):
        scores = play_rated_game(
            scores, (1, 2) if (game_index // streak_length + first_winner) % 2 else (2, 1)
        )
        assert min(scores[seat].points - initial_scores[seat].points for seat in (0, 1)) <= 0


def test_rating_changes_sum_to_zero():
    rng = random.Random(1)
    for _ in range(300):
        seats = range(rng.randint(2, 6))
        scores = {seat: Score(rng.uniform(900, 2100), rng.uniform(40, 120)) for seat in seats}
        sides = rng.choice([None, [seat % 2 for seat in seats]])
        finish_positions = [rng.randint(1, 3) for _ in seats]
        assert sum(compute_rating_changes(scores, finish_positions, sides)) == pytest.approx(
            0, abs=1e-9
        )


def test_experienced_rating_changes_less_but_keeps_changing():
    assert (
        8
        < compute_rating_changes(
            {0: build_experienced_score(), 1: build_experienced_score()}, (1, 2)
        )[0]
        < compute_rating_changes({}, (1, 2))[0] / 2
    )


def test_win_rate_of_75_percent_converges_to_200_point_gap():
    scores = {}
    for game_index in range(402):
        scores = play_rated_game(scores, (2, 1) if game_index % 4 == 3 else (1, 2))
    assert 170 < scores[0].points - scores[1].points < 230


def test_rating_is_provisional_until_minimum_game_count():
    scores = {}
    for game_count in range(1, PROVISIONAL_GAME_COUNT + 1):
        scores = play_rated_game(scores, (1, 2))
        assert scores[0].is_provisional == (game_count < PROVISIONAL_GAME_COUNT)
