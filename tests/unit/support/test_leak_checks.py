import pytest

from bot.games.card_text import format_card, format_cards
from engine import replay
from tests.support.leak_checks import SentMessage, assert_no_leaks, find_cards, get_visible_cards


def play_positions(game_type, move_count):
    """Return the positions of a game in which each player makes their first legal move."""
    positions = [replay({"format": 1, "game": game_type, "players": 2, "seed": "leaks"})]
    for _ in range(move_count):
        game = positions[-1]
        seat = game.waiting_on[0]
        positions.append(game.play(seat, game.legal_moves(seat)[0]))
    return positions


def test_cards_are_detected_in_every_notation():
    text = "\u2068۱۰♥\ufe0f\u2069 🔴\\# 🌈2 m:7C:x match B3+G4 on Y7, but not AB7CDE or 7 cards"
    assert find_cards(text) == {"10H", "R#", "W2", "7C", "B3", "G4", "Y7"}


@pytest.mark.parametrize("game_type", ["durak", "dos"])
def test_hand_sent_to_anyone_but_its_holder_is_leak(game_type):
    positions = play_positions(game_type, 0)
    hand = format_cards(positions[0].hands[0])
    assert (
        assert_no_leaks(positions, [SentMessage(0, 0, hand), SentMessage(None, 0, "Ann to move")])
        == 1
    )
    for recipient_seat in (1, None):
        with pytest.raises(AssertionError, match="was sent the hidden cards"):
            assert_no_leaks(positions, [SentMessage(recipient_seat, 0, hand)])


def test_a_card_in_button_data_is_a_leak():
    positions = play_positions("durak", 0)
    with pytest.raises(AssertionError, match=positions[0].stock[0]):
        assert_no_leaks(
            positions, [SentMessage(0, 0, f"Attack\nm:1:attack {positions[0].stock[0]}")]
        )


def test_card_is_leak_until_it_is_played():
    positions = play_positions("durak", 1)
    lead_card = format_card(positions[1].table[0][0])
    assert assert_no_leaks(positions, [SentMessage(None, 1, lead_card)]) == 1
    with pytest.raises(AssertionError):
        assert_no_leaks(positions, [SentMessage(None, 0, lead_card)])


def test_hand_is_leak_even_if_duplicates_were_visible_earlier():
    positions = play_positions("dos", 300)
    ever_visible = set().union(*(get_visible_cards(game, 1) for game in positions))
    hand = positions[-1].hands[0]
    assert set(hand) <= ever_visible
    with pytest.raises(AssertionError):
        assert_no_leaks(positions, [SentMessage(1, 300, format_cards(hand))])


def test_static_text_exempts_only_its_own_lines():
    positions = play_positions("durak", 0)
    card = format_card(positions[0].stock[0])
    rules = f"How to play\nFor example, lead {card}."
    assert assert_no_leaks(positions, [SentMessage(None, 0, rules)], example_texts=[rules]) == 0
    with pytest.raises(AssertionError):
        assert_no_leaks(positions, [SentMessage(None, 0, f"Next: {card}")], example_texts=[rules])


def test_the_seed_is_a_leak_while_the_game_runs():
    with pytest.raises(AssertionError, match="seed"):
        assert_no_leaks(play_positions("dos", 0), [SentMessage(0, 0, "seed leaks")], seed="leaks")
