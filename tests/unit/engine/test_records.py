"""Validation and normalization of records."""

import pytest

import engine
from engine.record import MAX_MOVES, MAX_SEED_LENGTH
from tests.support.engine.games import make_record

BOUT = make_record(deck=["QC", "7C"], moves=["0 attack 7C", "1 defend QC on 7C"])


def get_replay_error(invalid):
    with pytest.raises(engine.BadRecord) as raised:
        engine.replay(invalid)
    return str(raised.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format: 2 is newer than"),
        ({"format": 0}, "format: 0 is not"),
        ({"format": "1"}, "format: must be a whole number, not '1'"),
        ({"format": True}, "format: must be a whole number, not true"),
        ({"format": 10**5000}, "format: a huge number"),
        ({"game": "chess"}, "game: 'chess' is not one of durak, dos"),
        ({"game": ["durak"]}, "game: must be text, not a list"),
        ({"players": 7}, "players: durak seats 2 to 6"),
        ({"players": 2.5}, "players: must be a whole number, not 2.5"),
        ({"game": "dos", "players": 5}, "players: dos seats 2 to 4"),
        ({"dealer": 2}, "dealer: must be a seat from 0 to 1"),
        ({"dealer": -1}, "dealer: must be a seat from 0 to 1"),
        ({"seed": 5}, "seed: must be text"),
        ({"seed": "\ud800"}, "seed: is not valid Unicode"),
        ({"seed": "x" * (MAX_SEED_LENGTH + 1)}, "seed: must be at most"),
        ({"rules": []}, "rules: must be an object"),
        ({"rules": {"jokers": True}}, "rules: 'jokers' is unknown; durak has deck"),
        ({"rules": {"target": 1}}, "rules: 'target' is unknown"),
        ({"rules": {"transfer": 1}}, "rules: transfer: must be true or false"),
        ({"rules": {"deck": 32}}, "rules: deck: 32 is not one of 36, 24, 52"),
        ({"rules": {"deck": 24}, "players": 5}, "24 cards seat at most 4"),
        ({"rules": {"teams": True}, "players": 3}, "teams need four or six"),
        ({"game": "dos", "rules": {"target": 0}}, "target must be 1 or more"),
        ({"deck": "7C"}, "deck: must be a list"),
        ({"deck": [7]}, "deck: 7 is not a card"),
        ({"deck": ["1X"]}, "deck: '1X' is not a card"),
        ({"deck": ["2C"]}, "deck: 2C is not a card of this game"),
        ({"deck": ["7C", "7c"]}, "deck: 7C is listed 2 times, but the game has 1"),
        ({"game": "dos", "deck": ["R5"] * 4}, "deck: R5 is listed 4 times, but the game has 3"),
        ({"moves": "1 pass"}, "moves: must be a list"),
        ({"moves": [["1", "pass"]]}, "move 1: a list is not a seat and a move"),
        ({"moves": ["pass"]}, "move 1: 'pass' is not a seat and a move"),
        ({"moves": ["9 pass"]}, "(no_such_seat)"),
        ({"moves": ["1 dance"]}, "(malformed)"),
        ({"moves": ["1 pass"] * (MAX_MOVES + 1)}, "moves: a record holds at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_invalid_field(change, cause):
    assert cause in get_replay_error(make_record() | change)


@pytest.mark.parametrize("key", ["format", "game", "players", "seed"])
def test_error_names_missing_field(key):
    assert (
        get_replay_error({k: v for k, v in make_record().items() if k != key})
        == f"{key}: is missing"
    )


@pytest.mark.parametrize("invalid", [None, [], "durak", 1])
def test_a_record_is_an_object(invalid):
    assert "a record must be an object" in get_replay_error(invalid)


def test_an_illegal_move_is_reported_with_its_number_and_reason():
    assert get_replay_error(BOUT | {"moves": ["0 attack 7C", "1 defend 6C on 7C"]}) == (
        "move 2, '1 defend 6C on 7C': the card is too low (too_low)"
    )


def test_an_error_stays_one_short_line_whatever_the_record_holds():
    text = get_replay_error(make_record(game="line\n" * 10_000))
    assert "\n" not in text and len(text) < 200


@pytest.mark.parametrize(
    "change",
    [
        {"game": " DURAK "},
        {"deck": ["qc", " 7c "]},
        {"moves": ["0 ATTACK 7c", " 1\tDefend  qc ON 7C\r\n"]},
        {"moves": ["۰ attack ۷C", "۱ defend QC on ۷C"]},
        {"rules": {"attackers": "AUTO", "transfer": False}},
        {"rules": None, "dealer": None},
        {"names": ["Ana", "Bo"], "played": 2026},
    ],
    ids=str,
)
def test_record_is_normalized(change):
    assert engine.replay(BOUT | change).position() == engine.replay(BOUT).position()
