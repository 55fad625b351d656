"""Inference of the cards that an opponent does not hold."""

from engine.ai.durak.inference import infer_missing_cards
from engine.ai.durak.masks import to_mask
from tests.support.positions import build_position, parse_cards

HANDS = ("7C 9H 6D QS AH JD", "JC 6C 8H 7D KS 8S")  # diamonds are trumps, and seat 0 leads


def infer_after_moves(opponent, *moves):
    return infer_missing_cards(
        build_position("durak", HANDS, "AD", moves).view(1 - opponent), opponent
    )


def test_a_defender_who_takes_lacks_the_higher_cards_of_the_suit():
    assert infer_after_moves(1, "0 attack QS", "1 take") == (to_mask(parse_cards("KS AS")), 0)


def test_defender_lacks_cheaper_beaters():
    assert infer_after_moves(1, "0 attack 7C", "1 defend JC on 7C") == (
        to_mask(parse_cards("8C 9C 10C JC")),
        0,
    )


def test_an_attacker_who_passes_lacks_the_plain_cards_of_the_tables_ranks_until_they_draw():
    missing_now, missing_earlier = infer_after_moves(
        0, "0 attack 7C", "1 defend JC on 7C", "0 pass"
    )
    assert (missing_now, missing_earlier) == (0, to_mask(parse_cards("7C 7H 7S JC JH JS")))
