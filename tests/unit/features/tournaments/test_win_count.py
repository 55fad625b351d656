"""Which finish positions count as a win in the standings."""

import pytest

from bot.features.tournaments.models import Pairing
from bot.features.tournaments.scoring import rank_players


@pytest.mark.parametrize(
    ("finish_positions", "expected_win_counts"),
    [((1, 2, 3), [1, 0, 0]), ((1, 1, 3), [1, 1, 0]), ((1, 1, 1), [0, 0, 0])],
)
def test_first_position_is_a_win_unless_all_players_draw(finish_positions, expected_win_counts):
    person_ids = (1, 2, 3)
    standings = rank_players(person_ids, [Pairing("table", 1, person_ids, finish_positions)])
    assert [row.win_count for row in standings] == expected_win_counts
