"""Test the review message."""

# ruff: noqa: F811
from dataclasses import replace

import pytest

from bot.core.text import get_utf16_length
from bot.features.ratings.past_games import PastGame
from bot.features.review.views import build_review_message, is_losing_move
from bot.i18n import LANGUAGES, Translator
from engine.analysis import Review, review_game
from tests.support.engine.games import make_record
from tests.support.engine.mistakes import BLUNDER_RECORD, play_with_mistakes
from tests.support.reviews import (
    find_last_mistake,
    greedy_advice,  # noqa: F401
)


def build_past_game(record, seat_index, is_durak=False):
    return PastGame(
        1, seat_index, is_durak, 0, ("W" * 99, *[None] * (record["players"] - 1)), record
    )


def test_move_is_losing_only_without_later_mistake_timeout_or_forfeit():
    annotation, moves = find_last_mistake(0), BLUNDER_RECORD["moves"]
    last_own_index, last_opponent_index = (
        max(n for n, line in enumerate(moves) if line[0] == seat_index) for seat_index in "01"
    )

    def check_blame(timeout=None, is_durak=True, later=(), **overrides):
        origins = ["timeout" if n == timeout else "person" for n in range(len(moves))]
        game = build_past_game(BLUNDER_RECORD | {"origins": origins} | overrides, 0, is_durak)
        return is_losing_move(game, Review((annotation, *later)), annotation)

    assert (
        check_blame()
        and check_blame(timeout=last_opponent_index)
        and check_blame(timeout=0)
        and check_blame(origins=None)
    )
    assert not (
        check_blame(timeout=last_own_index)
        or check_blame(is_durak=False)
        or check_blame(forfeits=[0])
    )
    assert not check_blame(later=[replace(annotation)])


def test_review_without_origins_warns_that_move_may_be_automatic():
    game_review, origins = (
        Review((find_last_mistake(0),)),
        ["person"] * len(BLUNDER_RECORD["moves"]),
    )
    old_lines, new_lines = (
        build_review_message(build_past_game(record, 0), game_review, 0, Translator(), True).lines
        for record in (BLUNDER_RECORD, BLUNDER_RECORD | {"origins": origins})
    )
    assert old_lines[:-1] == new_lines and "made for you" in old_lines[-1]


@pytest.mark.parametrize(
    "initial_record",
    [make_record(seed="1"), make_record("dos", seed="0", rules={"target": 1})],
    ids=["durak", "dos"],
)
def test_every_annotation_fits_caption_in_every_language(initial_record, greedy_advice):
    record = play_with_mistakes(initial_record, mistake_probability=0.4)
    annotations = review_game(record, [0]).annotations
    assert annotations
    for annotation in annotations:
        for language in LANGUAGES:
            message = build_review_message(
                build_past_game(record, 0),
                Review((annotation,), (1,)),
                0,
                Translator(language),
                False,
            )
            assert (
                message.picture
                and get_utf16_length("\n".join([message.title, *message.lines])) < 900
            )
