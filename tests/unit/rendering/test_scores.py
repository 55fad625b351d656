from dataclasses import replace

import pytest

from bot.features.ratings.models import Leaderboard, Standing
from bot.features.ratings.views import Period, build_leaderboard_message
from bot.games import GAME_DEFINITIONS
from bot.i18n import LANGUAGES, Translator
from bot.rendering import LeaderboardPicture, LeaderboardRow, ResultPicture, ResultRow
from tests.support.pixels import (
    build_difference_mask,
    count_different_pixels,
    render_image,
    to_small_greyscale,
)

RESULT_PICTURE = ResultPicture(
    "Game over",
    tuple(ResultRow(n, str(n), f"Player {n}", "3 cards", "+12", False) for n in range(1, 7)),
    rtl=False,
)
LEADERBOARD_PICTURE = LeaderboardPicture(
    "Leaderboard",
    ("Rating", "Games", "Won", "Durak"),
    tuple(
        LeaderboardRow(n, str(n), f"Player {n}", ("1200", "9", "4", "2"), False)
        for n in range(1, 12)
    ),
    rtl=False,
)
parametrize_pictures = pytest.mark.parametrize(
    "picture", [RESULT_PICTURE, LEADERBOARD_PICTURE], ids=["result", "leaderboard"]
)


def replace_last_row(picture, **fields):
    return replace(picture, rows=(*picture.rows[:-1], replace(picture.rows[-1], **fields)))


@parametrize_pictures
@pytest.mark.parametrize("row_count", [0, 1, 11])
def test_picture_is_within_aspect_ratio_and_size_limits(picture, row_count):
    picture = replace(picture, rows=picture.rows[:row_count])
    width, height = render_image(picture).size
    assert 0.3 < height / width < 1.1
    assert len(picture.render_png()) < 40 * 1024


@pytest.mark.parametrize(
    ("picture", "fields"),
    [
        (RESULT_PICTURE, {"is_durak": True}),
        (RESULT_PICTURE, {"rating_change": "−7"}),
        (RESULT_PICTURE, {"detail": "200 points"}),
        (RESULT_PICTURE, {"label": "۴"}),
        (LEADERBOARD_PICTURE, {"is_highlighted": True}),
        (LEADERBOARD_PICTURE, {"label": "124"}),
        (LEADERBOARD_PICTURE, {"cells": ("1200", "9", "4", "77")}),
    ],
)
def test_each_row_field_is_visible_in_small_greyscale(picture, fields):
    before, after = (
        to_small_greyscale(render_image(p)) for p in (picture, replace_last_row(picture, **fields))
    )
    assert count_different_pixels(before, after) > 20


@parametrize_pictures
@pytest.mark.parametrize("rtl", [False, True])
def test_name_alignment_follows_text_direction(picture, rtl):
    picture = replace(picture, rtl=rtl)
    left, _, right, _ = build_difference_mask(
        render_image(picture), render_image(replace_last_row(picture, name="علی"))
    ).getbbox()
    assert left > 360 if rtl else right < 360


@parametrize_pictures
@pytest.mark.parametrize("name", ["😀" * 64, "W" * 4000, "\u202e" + "عبدالله " * 20])
def test_long_name_does_not_overlap_number_columns(picture, name):
    _, top, right, bottom = build_difference_mask(
        render_image(picture), render_image(replace_last_row(picture, name=name))
    ).getbbox()
    assert right < (588 if picture is RESULT_PICTURE else 400) and bottom - top < 56


def test_drawn_game_highlights_no_winner():
    tied_rows = tuple(replace(row, finish_position=1, label="1") for row in RESULT_PICTURE.rows[:2])
    draw_image, win_image = (
        render_image(replace(RESULT_PICTURE, rows=rows))
        for rows in (tied_rows, RESULT_PICTURE.rows[:2])
    )
    assert (
        count_different_pixels(draw_image, win_image) > 30_000
    )  # The area of the winner's highlighted row.


@pytest.mark.parametrize("language", LANGUAGES)
def test_provisional_rating_is_not_truncated(language):
    translate = Translator(language)

    def render_leaderboard(points):
        rows = (
            Standing(1, 1, "Ann", points, True, 4, 4, 0),
            Standing(2, 2, "Bo", 1400, False, 9999, 999, 999),
        )
        message = build_leaderboard_message(
            Leaderboard(rows, None, 1, 1), GAME_DEFINITIONS["durak"], Period(), translate, False
        )
        return render_image(message.picture)

    assert count_different_pixels(render_leaderboard(1588), render_leaderboard(1589)) > 20
