"""Test the Dos button: calling, catching, and the grace period for slow connections."""

import asyncio

import pytest

from bot.core import ButtonStyle
from bot.delivery.sender import SendError
from tests.support.app_harness import build_deck, get_plain_text, list_buttons, list_labels

# Bob starts. Two double colour matches and a bonus card leave him two cards.
DEAL = build_deck("G1 G1 G3 G3 G4 G4 G5", "R1 R4 B3 B6 Y10 Y9 Y8", then="R5 B9")


async def play_to_three_cards(harness, *players, stack_deck, **options):
    stack_deck(DEAL)
    await harness.start_game(*players, game="dos", **options)
    for move in ("match R1+R4 on R5", "match B3+B6 on B9"):
        assert not (await players[1].play_move(move)).screen


@pytest.fixture
async def three_card_hand(harness, ann, bob, stack_deck):
    await play_to_three_cards(harness, ann, bob, stack_deck=stack_deck)
    await bob.play_move("pass")


def has_catch_event(harness):
    return any(event.move.verb == "catch" for event in harness.state.game.log)


async def test_catch_is_allowed_four_seconds_after_hand_delivery(
    harness, ann, bob, three_card_hand
):
    await bob.play_move("lay Y10")
    await harness.advance_time(1.9)
    assert (await ann.click_button("Dos")).error_code == "too_early"
    await harness.advance_time(2.2)
    assert not (await ann.click_button("Dos")).screen and has_catch_event(harness)


async def test_catch_is_allowed_after_eight_seconds_if_delivery_fails(
    harness, ann, bob, three_card_hand
):
    harness.sender.get_injected_error = lambda operation, recipient: (
        SendError("502") if recipient == bob.user else None
    )
    await bob.play_move("lay Y10")
    await harness.advance_time(5.9)
    assert (await ann.send_command("/dos")).error_code == "too_early"
    await harness.advance_time(2.2)
    await ann.send_command("/dos")
    assert has_catch_event(harness)


async def test_repeated_dos_taps_do_not_catch(harness, ann, bob, three_card_hand):
    await ann.click_button("Dos")
    await bob.play_move("lay Y10")
    for _ in range(20):
        await harness.advance_time(0.5)
        assert (await ann.click_button("Dos")).is_notice
    assert not (await bob.click_button("Dos", bob.hand)).screen
    assert not has_catch_event(harness) and harness.state.game.log[-1].move.verb == "dos"


async def test_button_rendered_before_dos_call_stays_valid(harness, bob, three_card_hand):
    await bob.play_move("lay Y10")
    hand = bob.hand
    assert not (await bob.click_button("Dos", hand)).screen
    assert not (await bob.click_button("🟡9", hand)).screen
    assert bob.view.hand == ("Y8",)


async def test_double_tap_on_go_to_bonus_keeps_bonus(harness, ann, bob, stack_deck):
    await play_to_three_cards(harness, ann, bob, stack_deck=stack_deck)
    hand = bob.hand
    await asyncio.gather(
        bob.click_button("Go to bonus", hand), bob.click_button("Go to bonus", hand)
    )
    assert bob.view.bonuses == 2 and harness.get_current_player() is bob


async def test_automatic_dos_calls_prevent_catch(harness, ann, bob, stack_deck):
    await play_to_three_cards(harness, ann, bob, stack_deck=stack_deck, settings=["calls=1"])
    await bob.play_move("pass")
    await bob.play_move("lay Y10")
    await harness.advance_time(10)
    assert (await ann.click_button("Dos")).error_code == "nobody_exposed"


async def test_computer_catch_delay_is_two_seconds_longer(harness, ann, bob, three_card_hand):
    await ann.send_command("/leave")
    await bob.play_move("lay Y10")
    await harness.advance_time(5.9)
    assert not has_catch_event(harness)
    await harness.advance_time(0.2)
    assert has_catch_event(harness)


async def test_round_score_stays_visible_and_does_not_block_play(harness, ann, bob):
    await harness.start_game(ann, bob, game="dos")
    await harness.play_until(lambda state: state.game.round == 2)
    await harness.get_current_player().play_move()
    for screen in (harness.board, ann.hand, bob.hand):
        assert "goes out" in get_plain_text(screen) and "Scored from" in get_plain_text(screen)
        assert any("Dos" in label for label in list_labels(screen))


async def test_catch_prompt_is_hidden_during_grace_period(harness, ann, bob, three_card_hand):
    def get_catch_prompts():
        red_buttons = [
            b
            for s in (ann.hand, harness.board)
            for b in list_buttons(s)
            if b.style is ButtonStyle.RED
        ]
        return len(red_buttons), "catch" in ann.hand.text

    await bob.play_move("lay Y10")
    await harness.advance_time(3.9)
    assert get_catch_prompts() == (0, False)
    await harness.advance_time(0.2)
    assert get_catch_prompts() == (2, True)
    assert not (await ann.click_button("Dos", ann.hand)).screen and has_catch_event(harness)
