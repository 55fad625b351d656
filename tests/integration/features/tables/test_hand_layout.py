"""Test that a hand message keeps its height and button positions within a bout or turn."""

from collections import Counter

import pytest

from bot.features.tables import search_pool
from tests.support.app_harness import build_deck, get_plain_text, list_buttons, list_labels
from tests.support.leak_checks import find_cards

TABLE_CONFIGS = {
    "durak for two": ("durak", 2, ()),
    "perevodnoy for four": ("durak", 4, ("preset=2",)),
    "dos for two": ("dos", 2, ("rule=target:2",)),
    "dos for three": ("dos", 3, ("rule=target:1",)),
}


def get_dimensions(hand):
    return len(hand.caption), len(hand.lines), tuple(map(len, hand.rows))


def get_card_button_indexes(hand):
    """Map each card that has its own button in `hand` to that button's index."""
    labelled_buttons = zip(list_buttons(hand), list_labels(hand), strict=True)
    return {
        min(cards): index
        for index, (_, label) in enumerate(labelled_buttons)
        if is_card_button(cards := find_cards(label), label)
    }


def is_card_button(cards, label):
    return len(cards) == 1 and "→" not in label


@pytest.mark.parametrize(
    ("name", "language"), [*zip(TABLE_CONFIGS, ("en", "fa", "ru", "en"), strict=True)]
)
async def test_under_five_percent_of_redraws_change_layout(harness, name, language):
    game, seat_count, settings = TABLE_CONFIGS[name]
    players = [
        harness.add_player(f"Player {index}", locale=language) for index in range(seat_count)
    ]
    await harness.start_game(*players, game=game, settings=settings)
    previous_hands, counts = {}, Counter()

    def count_layout_changes(state):
        for player in players:
            turn, before = previous_hands.get(player, (None, None))
            hand = player.hand
            previous_hands[player] = state.game.turn, hand
            assert len(hand.caption) == 4
            if turn == state.game.turn and hand != before:
                old_indexes, new_indexes = (
                    get_card_button_indexes(before),
                    get_card_button_indexes(hand),
                )
                counts["redraws"] += 1
                counts["grown"] += get_dimensions(hand) != get_dimensions(before)
                counts["moved"] += any(
                    old_indexes[card] != new_indexes[card]
                    for card in old_indexes.keys() & new_indexes.keys()
                )
                counts["cards"] += len(new_indexes)

    await harness.play_until(count_layout_changes)
    assert counts["redraws"] > 20 and counts["cards"] > counts["redraws"]
    assert 20 * counts["grown"] < counts["redraws"] and 20 * counts["moved"] < counts["redraws"]


async def test_hint_appears_in_hand_without_changing_layout(harness, ann, monkeypatch):
    monkeypatch.setattr(search_pool, "SEARCH_TIMEOUT_SECONDS", None)
    await harness.start_game(ann, computers=1)
    await harness.play_until(lambda state: harness.get_current_player())
    before, message_count = ann.hand, len(harness.sender.messages)
    assert not (await ann.click_button("Hint", before)).screen
    assert ann.state.hint and ann.state.hint in ann.hand.caption
    assert (ann.hand.rows, get_dimensions(ann.hand)) == (before.rows, get_dimensions(before))
    assert len(harness.sender.messages) == message_count


async def test_history_toggles_and_shows_deal_fingerprint(harness, ann, bob):
    await harness.start_game(ann, bob)
    await harness.play_until(lambda state: state.game.step == 6)
    before = ann.hand
    assert harness.table.deal.fingerprint not in before.text
    await ann.click_button("📜", before)
    assert harness.table.deal.fingerprint in ann.hand.text and len(ann.hand.caption) > 6
    await ann.click_button("📜", ann.hand)
    assert ann.hand == before


async def test_finished_bout_moves_are_not_repeated_below_summary(harness, ann, bob, stack_deck):
    stack_deck(build_deck("6H 7C 8C 9C 10C JC", "7S 8S 9S 10S JS QS", then="AH"))
    await harness.start_game(ann, bob)
    await ann.play_move("attack 7C")
    await bob.play_move("take")
    await ann.play_move("pass")
    assert ann.view.turn == 2 and get_plain_text(harness.board).count("7♣") == 1
    await ann.play_move("attack 8C")
    assert (
        get_plain_text(harness.board).count("7♣") == 1 and get_plain_text(ann.hand).count("7♣") == 1
    )
