"""Test that moves are idempotent, errors are private, and hands never leak to the group."""

import asyncio
import sqlite3

import pytest

from bot.commands.callback_data import CallbackData
from bot.core import Channel, PrivateScreen
from bot.features.tables.limits import Delays
from tests.support.app_harness import (
    AppHarness,
    build_deck,
    get_plain_text,
    get_reply_text,
    is_error_reply,
    list_buttons,
    list_labels,
)
from tests.support.leak_checks import find_cards

# Diamonds are trumps, and Ann leads.
DEAL = build_deck("7C 7H 6D QS AH JD", "JC 6C 9H 7D KS 8S", then="AD")


@pytest.fixture
async def dealt_game(harness, ann, bob, stack_deck):
    stack_deck(DEAL)
    await harness.start_game(ann, bob)


async def test_a_tap_plays_and_every_screen_is_edited_in_place(harness, ann, bob, dealt_game):
    harness.sender.calls.clear()
    await ann.click_button("7♣", ann.hand)
    assert "Ann attacks with 7♣" in get_plain_text(harness.board) and "beat 7♣" in get_plain_text(
        bob.hand
    )
    assert [call.method for call in harness.sender.calls] == ["edit"] * 3


async def test_double_tap_applies_one_move(harness, ann, dealt_game):
    hand = ann.hand
    replies = await asyncio.gather(ann.click_button("7♣", hand), ann.click_button("7♣", hand))
    assert harness.state.game.step == 1
    assert not any(reply.screen for reply in replies)


async def test_stale_or_spectator_tap_has_no_effect(harness, ann, cat, dealt_game):
    stale_hand = ann.hand
    await ann.click_button("7♣", stale_hand)
    await harness.play_until(lambda state: state.game.turn > 2)
    before, messages_before = harness.state.game, dict(harness.sender.messages)
    for player in [ann] * 20 + [cat]:
        reply = await player.send_callback(list_buttons(stale_hand)[0].data)
        assert reply.is_notice and reply.screen.address == player.user
    assert harness.state.game is before and harness.sender.messages == messages_before


@pytest.mark.parametrize("data", ["", "x", "h|move|nope|1;0;pass", "|||", "h|nope||", "é" * 99])
async def test_invalid_callback_data_returns_notice(ann, dealt_game, data):
    assert (await ann.send_callback(data)).is_notice


async def test_illegal_move_error_is_private(harness, ann, bob, dealt_game):
    error_replies = [await ann.send_command("/attack 8c"), await ann.send_command("/attack 11c")]
    await ann.send_command("/attack 7c")
    error_replies += [
        await bob.send_command("/defend 6c"),
        await bob.send_command("/defend ks"),
        await ann.send_command("/take"),
    ]
    assert all(isinstance(reply.screen, PrivateScreen) for reply in error_replies)
    assert len({get_reply_text(reply) for reply in error_replies}) == 5
    assert [reply.error_code for reply in error_replies[:3]] == [
        "not_in_hand",
        "not_a_card",
        "too_low",
    ]
    assert len({reply.fallback for reply in error_replies}) == 1
    assert harness.state.game.step == 1


async def test_private_replies_leak_no_cards_to_group(harness, ann, dealt_game):
    for line in ("/hand", "/hint", "/replay", "/attack 7", "/attack"):
        reply = await ann.send_command(line)
        assert not isinstance(reply.screen, type(harness.board))
        assert not reply.fallback or not find_cards(reply.fallback.text)
    assert find_cards(harness.board.text) == {"AD"} and harness.state.game.step == 0


async def test_ambiguous_move_offers_candidates_as_buttons(harness, ann, dealt_game):
    question = (await ann.send_command("/attack 7")).screen
    assert find_cards(" ".join(list_labels(question))) == {"7C", "7H"}
    await ann.click_button("7♥", question)
    assert harness.state.game.unbeaten == ("7H",)


async def test_multi_card_move_is_atomic(harness, ann, bob, dealt_game):
    assert (await ann.send_command("/attack 7c 7h")).error_code == "one_attack"
    assert harness.state.game.step == 0
    await ann.send_command("/attack 7c")
    await bob.send_command("/take")
    await ann.send_command("/attack 7h")
    assert len(harness.state.game.table) == 2


async def test_typed_move_is_deduplicated_across_restart(harness, ann, bob, dealt_game):
    await ann.send_command("/attack 7c")
    await bob.send_command("/take", id="twice")
    await ann.send_command("/pass")
    await ann.send_command("/attack 7h")
    await harness.restart()
    assert not (await bob.send_command("/take", id="twice")).screen
    assert harness.state.game.unbeaten == ("7H",)


async def test_move_typed_before_current_bout_is_rejected(harness, ann, bob, dealt_game):
    await harness.advance_time(10)
    for player, line in ((ann, "/attack 7c"), (bob, "/take"), (ann, "/pass"), (ann, "/attack 7h")):
        await player.send_command(line)
    assert (await bob.send_command("/take", age_seconds=10)).error_code == "too_late"


async def test_tap_concurrent_with_opponent_move_is_applied(harness, ann, bob, stack_deck):
    stack_deck(DEAL)
    await harness.start_game(ann, bob, settings=["preset=1"])
    await ann.send_command("/attack 7c")
    stale_hand = bob.hand
    await ann.send_command("/attack 7h")
    assert not (await bob.click_button("J♣", stale_hand)).screen
    assert harness.state.game.table == (("7C", "JC"), ("7H", None))


async def test_a_trump_that_could_beat_or_transfer_is_offered_both_ways(
    harness, ann, bob, stack_deck
):
    stack_deck(DEAL)
    await harness.start_game(ann, bob, settings=["preset=2"])
    await ann.send_command("/attack 7c")
    await bob.click_button("7♦…", bob.hand)
    labels_by_move = {button.data.split(";")[-1]: button.label for button in list_buttons(bob.hand)}
    assert (labels_by_move["defend 7D on 7C"], labels_by_move["transfer 7D"]) == (
        "7♦ on 7♣",
        "Transfer 7♦",
    )


async def test_typed_move_matching_two_tables_prompts_for_table(harness, ann, bob, dealt_game):
    other_channel = Channel("chat", "-2")
    await harness.start_game(ann, bob, channel=other_channel)
    question = (await ann.send_private_command("/attack 7c")).screen
    assert "At which table?" in get_plain_text(question)
    await ann.click_button("2.", question)
    assert (
        harness.state.game.step,
        harness.app.tables.find_latest_in_channel(other_channel).game.step,
    ) == (0, 1)
    assert not (await bob.send_private_command("/defend jc")).screen


async def test_autocomplete_offers_the_legal_moves(ann, bob, cat, harness, dealt_game):
    await ann.send_command("/attack 7c")

    async def list_completions(player, text):
        completions = await harness.app.dispatcher.list_completions(
            player.build_request(harness.group), "defend", text
        )
        return [value for _, value in completions]

    assert len(await list_completions(bob, "")) == len(await list_completions(bob, "zzz")) == 2
    assert await list_completions(ann, "") == await list_completions(cat, "") == []
    (jack,) = await list_completions(bob, "j")
    assert not (await bob.send_command(f"/defend {jack}")).screen


async def test_oversized_command_is_rejected(ann, dealt_game):
    assert is_error_reply(await ann.send_command("/attack " + "7c " * 1400), "too_long", "200")


async def test_error_for_other_game_command_names_the_command(ann, dealt_game):
    assert is_error_reply(await ann.send_command("/draw"), "other_game", "/draw")


async def test_locked_database_rejects_move_and_leaves_table_unchanged(harness, ann, dealt_game):
    connection = sqlite3.connect(harness.config.database)
    connection.execute("BEGIN IMMEDIATE")
    assert (await ann.click_button("7♣", ann.hand)).error_code == "store"
    assert harness.state.game.step == 0 and "7♣" not in get_plain_text(harness.board)
    connection.close()
    assert not (await ann.click_button("7♣", ann.hand)).screen


async def test_corrupt_record_does_not_affect_other_tables(tmp_path):
    async with AppHarness(tmp_path / "x.db") as harness:
        ann, bob, other_channel = (
            harness.add_player("Ann"),
            harness.add_player("Bob"),
            Channel("chat", "-2"),
        )
        await harness.start_game(ann, bob)
        await harness.get_current_player().play_move()
        await harness.start_game(ann, bob, channel=other_channel)
        with sqlite3.connect(harness.config.database) as database:
            assert database.execute("UPDATE moves SET move = '0 take'").rowcount == 1
        database.close()
        await harness.restart()
        assert not harness.state and harness.app.tables.find_latest_in_channel(other_channel)
        assert not (await ann.send_command("/play")).screen


async def test_hints_are_private_playable_and_disabled_between_humans(
    harness, ann, bob, stack_deck
):
    stack_deck(DEAL)
    await harness.start_game(ann, computers=1)
    before, message_count = ann.hand, len(harness.sender.messages)
    assert (
        not (await ann.click_button("Hint", before)).screen
        and len(harness.sender.messages) == message_count
    )
    assert "I would play" in get_plain_text(ann.hand) and len(ann.hand.lines) == len(before.lines)
    hint = (await ann.send_command("/hint", supports_ephemeral=True)).screen
    assert isinstance(hint, PrivateScreen) and len(hint.lines) == 2
    await ann.click_button("", hint)
    assert harness.state.game.step == 1 and "I would play" not in get_plain_text(ann.hand)
    await ann.send_command("/stop")
    await harness.start_game(ann, bob)
    assert (await ann.send_command("/hint")).error_code == "no_hints"


async def test_requests_over_rate_limit_are_rejected_until_it_recovers(no_logged_errors):
    async with AppHarness(delays=Delays()) as harness:
        ann, bob = harness.add_player("Ann"), harness.add_player("Bob")
        replies = [await ann.send_command("/help") for _ in range(102)]
        assert [bool(reply.screen) for reply in replies] == [True] * 100 + [False] * 2
        assert (await ann.send_callback("|help||")).error_code == "too_fast"
        assert (await bob.send_command("/help")).screen
        await harness.advance_time(1)
        assert (await ann.send_command("/help")).screen


async def test_choice_too_long_for_button_is_rejected_not_truncated(harness, ann, bob, stack_deck):
    stack_deck(build_deck("7C 7H 7S 6D AH JD", "JC JH JS QS KS 8S", then="AD"))
    await harness.start_game(ann, bob, settings=["preset=1"])
    await ann.send_command("/attack 7c 7h 7s")
    assert (await bob.send_command("/defend jc, jh, spades")).error_code == "several_readings"
    assert not (await bob.send_command("/defend jc, jh, js")).screen
    assert not harness.state.game.unbeaten


async def test_button_from_earlier_bout_is_stale_even_if_seat_has_not_moved(harness, ann, bob, cat):
    await harness.start_game(ann, bob, cat, computers=3)
    await harness.play_until(lambda state: state.game.turn > 1 and harness.get_current_player())
    player, step = harness.get_current_player(), harness.state.game.step
    move_count, move = player.seat.activity.move_count, player.view.legal[0]
    stale_callback = CallbackData.from_moves(
        harness.table.id, harness.state.game.turn - 1, move_count, [move]
    )
    assert (await player.send_callback(str(stale_callback))).error_code == "stale"
    assert harness.state.game.step == step


async def test_duplicate_callback_is_handled_once(harness, ann, dealt_game):
    hand = ann.hand
    replies = [await ann.click_button("7♣", hand, id="twice") for _ in range(2)]
    assert harness.state.game.step == 1 and not any(reply.screen for reply in replies)
