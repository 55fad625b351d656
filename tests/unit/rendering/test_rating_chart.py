from dataclasses import replace

import pytest

from bot.rendering.rating_chart import HistoryPicture, RatingCurve, compute_grid_levels
from tests.support.pixels import (
    build_difference_mask,
    count_different_pixels,
    render_image,
    to_small_greyscale,
)


def build_chart(*ratings, curve_count=1, rtl=False):
    levels = tuple((level, str(level)) for level in compute_grid_levels(ratings))
    curve = RatingCurve("Durak", "1500", ratings, levels, ("2 days ago", "9 games", "just now"))
    return HistoryPicture("Ann", (curve,) * curve_count, rtl)


@pytest.mark.parametrize(
    "ratings", [(1500, 1500), (1500, 1501), (1500, 1531, 1469), (1500, 2870), (1500, 1099, 1901)]
)
def test_axis_levels_enclose_all_ratings(ratings):
    levels = compute_grid_levels(ratings)
    assert 2 <= len(levels) <= 5 and levels[0] <= min(ratings) and max(ratings) <= levels[-1]


@pytest.mark.parametrize("curve_count", [1, 2])
@pytest.mark.parametrize("game_count", [1, 5000])
def test_chart_is_within_aspect_ratio_and_size_limits(curve_count, game_count):
    chart = build_chart(
        *(1500 + n * 37 % 90 for n in range(game_count + 1)), curve_count=curve_count
    )
    width, height = render_image(chart).size
    assert 0.3 < height / width < 1.1 and len(chart.render_png()) < 40 * 1024


@pytest.mark.parametrize("rtl", [False, True])
def test_latest_game_is_on_right_and_visible_in_small_greyscale(rtl):
    win_chart = build_chart(1500, 1540, 1500, 1520, 1540, rtl=rtl)
    loss_chart = replace(
        win_chart, curves=(replace(win_chart.curves[0], ratings=(1500, 1540, 1500, 1520, 1510)),)
    )
    assert (
        build_difference_mask(render_image(win_chart), render_image(loss_chart)).getbbox()[0] > 360
    )
    assert (
        count_different_pixels(
            *(to_small_greyscale(render_image(chart)) for chart in (win_chart, loss_chart))
        )
        > 20
    )
