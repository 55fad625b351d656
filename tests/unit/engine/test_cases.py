"""The engine agrees with the worked positions, and with whole games from another implementation."""

import json

import pytest

import engine
from tests.support.paths import CASE_DIRECTORY

CASES = CASE_DIRECTORY


def load_cases(name):
    return [json.loads(line) for line in (CASES / name).read_text("utf-8").splitlines()]


def assert_position_matches(game, expected):
    position = game.position()
    assert {key: position[key] for key in expected} == expected


@pytest.mark.parametrize(
    "case",
    load_cases("positions.jsonl") + load_cases("show_trump.jsonl"),
    ids=lambda case: case["about"],
)
def test_rule_case(case):
    game = engine.replay(case["record"])
    assert_position_matches(game, case["expect"])
    for entry in case["refused"]:
        seat, move = entry.split(maxsplit=1)
        with pytest.raises(engine.IllegalMove):
            game.play(int(seat), move)


@pytest.mark.parametrize("case", load_cases("games.jsonl"), ids=lambda case: case["record"]["game"])
def test_full_game_case(case):
    assert_position_matches(engine.replay(case["record"]), case["expect"])
