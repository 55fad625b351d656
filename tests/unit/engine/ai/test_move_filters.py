"""The hard player avoids wasteful Durak moves, even if its network values them highest."""

from dataclasses import replace

import pytest

import engine
from engine.ai.durak import hard
from engine.cards import DURAK_CARDS
from engine.moves import Move
from tests.support.engine.games import generate_positions, make_record

CARD = {str(card): card for card in DURAK_CARDS}


def make_view(first, second, moves=(), **rules):
    """Hearts are trumps. Seat 1 holds `first` and leads, and seat 0 holds `second`."""
    deck = [card for pair in zip(first.split(), second.split(), strict=True) for card in pair]
    game = engine.replay(make_record(deck=[*deck, "QH"], moves=list(moves), rules=rules))
    return game.view(game.waiting_on[0])


@pytest.fixture
def is_move_allowed(monkeypatch):
    """Return a check of whether hard plays a move that its network values highest."""

    def check_move(view, text):
        (move,) = [move for move in view.legal if str(move) == text]
        monkeypatch.setattr(
            hard, "evaluate_moves", lambda view: dict.fromkeys((move, *view.legal), 0)
        )
        return engine.suggest(view, "hard") == move

    return check_move


def test_defence_is_filtered_when_take_is_forced(is_move_allowed):
    hands, moves = ("6H 9C 9D 9S KS AS", "AH 7C 7D 10S 6S 8C"), ["1 attack 9C", "1 attack 9S"]
    assert is_move_allowed(make_view(*hands, moves, throw_in="free"), "defend AH on 9C")
    unbeatable = make_view(*hands, [*moves, "1 attack 9D"], throw_in="free")
    assert not is_move_allowed(unbeatable, "defend AH on 9C")
    assert engine.suggest(unbeatable, "hard") == Move("take")


def test_defence_is_filtered_when_known_throw_in_is_unbeatable(is_move_allowed):
    view = make_view("6H 9C 9D 9S KS AS", "AH 7C 7D 10S 6S 8C", ["1 attack 9C"])
    assert is_move_allowed(view, "defend AH on 9C")
    assert not is_move_allowed(replace(view, known=((), (CARD["9D"],))), "defend AH on 9C")
    assert is_move_allowed(replace(view, known=((), (CARD["9S"],))), "defend AH on 9C")


def test_filters_distinguish_low_ranks_of_52_card_deck(is_move_allowed):
    hands = "2H 2C 3D 6D KS AS", "3C 5C 9D 10S JS AH"
    assert not is_move_allowed(make_view(*hands, deck=52), "attack 6D")
    assert is_move_allowed(make_view(*hands, deck=52), "attack 3D")
    assert not is_move_allowed(make_view(*hands, ["1 attack 2C"], deck=52), "defend 5C on 2C")
    assert is_move_allowed(make_view(*hands, ["1 attack 2C"], deck=52), "defend 3C on 2C")


def test_high_trump_is_filtered_when_low_trump_suffices(is_move_allowed):
    view = make_view("6H 9C 9D 9S KS AS", "7H KH 6C 8D 10S JS", ["1 attack 9C"])
    assert not is_move_allowed(view, "defend KH on 9C")


def test_higher_card_is_allowed_to_keep_pair_or_reuse_table_rank(is_move_allowed):
    first = "6H 7C 7D 9S KS AS"
    assert is_move_allowed(
        make_view(first, "8C 8S JC AH 6D 10S", ["1 attack 7C"]), "defend JC on 7C"
    )
    moves = ["1 attack 7D", "0 defend JD on 7D", "1 attack 7C"]
    assert is_move_allowed(make_view(first, "8C JD JC AH 6D 10S", moves), "defend JC on 7C")


def test_early_trump_lead_and_throw_in_after_take_are_filtered(is_move_allowed):
    hands = "6H 6C 8D 9S KS AS", "7H 7C 7D 10S JS QS"
    assert not is_move_allowed(make_view(*hands), "attack 6H")
    assert is_move_allowed(replace(make_view(*hands), stock=2), "attack 6H")
    assert not is_move_allowed(make_view(*hands, ["1 attack 6C", "0 take"]), "attack 6H")


def test_early_transfer_with_showable_trump_is_filtered(is_move_allowed):
    deal = "6H 7C 8D KS AS AC", "7H 8S 9S JS QS 6D", ["1 attack 7C"]
    assert is_move_allowed(make_view(*deal, transfer=True), "transfer 7H")
    assert not is_move_allowed(make_view(*deal, transfer=True, show_trump=True), "transfer 7H")


def test_take_into_large_hand_is_filtered_when_plain_card_beats(is_move_allowed):
    hands = "6H 6C 8D 9S KS AS", "7H 7C 7D 10S JS QS"
    take_moves = ["1 attack 6C", "0 take", "1 pass"]
    assert not is_move_allowed(make_view(*hands, [*take_moves, "1 attack 9S"]), "take")
    assert is_move_allowed(
        make_view(*hands, [*take_moves, "1 attack 8D"]), "take"
    )  # it would cost a trump


def test_hands_stay_small_in_self_play(monkeypatch):
    monkeypatch.setattr(hard, "ENDGAME_NODE_LIMIT", 100)
    hand_sizes = [
        max(map(len, game.hands))
        for deal in range(6)
        for game in generate_positions(["hard"] * 2, engine.replay(make_record(seed=str(deal))))
        if game.stock and not game.table
    ]
    assert sum(hand_sizes) / len(hand_sizes) < 9
