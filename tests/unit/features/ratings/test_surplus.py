"""The deduction of the rating surplus that an erasure leaves."""

import pytest

from bot.features.ratings.algorithm import Score, deduct_surplus


@pytest.mark.parametrize(
    ("surplus", "expected_means"),
    [(0, [1530, 1510, 1460]), (8, [1524, 1508, 1460]), (100, [1500, 1500, 1460])],
)
def test_deduction_is_at_most_the_surplus_and_the_newcomer_loss(surplus, expected_means):
    after = {1: Score(1530), 2: Score(1510), 3: Score(1460)}
    scores = deduct_surplus({1: Score(1500), 2: Score(1500)}, after, {3}, surplus)
    assert [score.mean for score in scores.values()] == pytest.approx(expected_means)
