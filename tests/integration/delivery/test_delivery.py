"""Test that messages converge on the table state within rate limits, despite send errors."""

import asyncio

import pytest

from bot.core import Channel, PublicScreen
from bot.delivery.sender import (
    AttachmentRejectedError,
    ChatMigratedError,
    RateLimit,
    RateLimitError,
    RateLimits,
    SendError,
)
from bot.features.tables.views import screens
from tests.support.app_harness import AppHarness, get_plain_text, get_reply_text

STRICT_RATE_LIMITS = RateLimits(
    (RateLimit(30, 1),),
    (RateLimit(20, 60), RateLimit(1, 1)),
    (RateLimit(1, 1),),
    board_edit_seconds=4,
)


def is_board_current(harness, channel=None):
    state = harness.app.tables.find_latest_in_channel(channel or harness.group)
    return harness.sender.get_latest_message(state.table.location.channel)[
        1
    ] == screens.render_board(state.table, state.get_view(None))


def fail_once(error, target):
    errors = [error]
    return lambda operation, recipient: errors.pop() if recipient == target and errors else None


def count_max_in_window(times, seconds):
    return max(sum(start <= time < start + seconds - 1e-6 for time in times) for start in times)


@pytest.fixture
async def rate_limited_harness(no_logged_errors):
    async with AppHarness(rate_limits=STRICT_RATE_LIMITS) as harness:
        yield harness


async def test_rapid_moves_are_coalesced_into_throttled_board_edits(rate_limited_harness):
    await rate_limited_harness.start_game(
        rate_limited_harness.add_player("Ann"), rate_limited_harness.add_player("Bob"), game="dos"
    )
    for _ in range(80):
        await rate_limited_harness.get_current_player().play_move()
        await rate_limited_harness.advance_time(1.5)
    await rate_limited_harness.advance_time(4)
    times = [
        call.time
        for call in rate_limited_harness.sender.calls
        if call.recipient == rate_limited_harness.group
    ]
    assert count_max_in_window(times, 60) <= 16 and count_max_in_window(times[2:], 4) == 1
    assert is_board_current(rate_limited_harness)


async def test_retry_after_is_respected_and_blocks_no_other_chat(harness, ann, bob):
    other_channel = Channel("chat", "-2")
    await harness.start_game(ann, bob)
    await harness.start_game(ann, bob, channel=other_channel)
    harness.sender.get_injected_error = fail_once(RateLimitError(30), harness.group)
    mover = harness.get_current_player()
    await mover.send_command(f"/attack {harness.state.get_view(mover.seat_index).hand[0]}")
    await harness.get_current_player(
        harness.app.tables.find_latest_in_channel(other_channel)
    ).play_move()
    await harness.advance_time(29)
    assert is_board_current(harness, other_channel) and not is_board_current(harness)
    await harness.advance_time(1)
    assert is_board_current(harness)


@pytest.mark.parametrize("error", [SendError("502"), TimeoutError()])
async def test_failed_board_send_is_retried(harness, ann, bob, error):
    await harness.start_game(ann, bob)
    harness.sender.get_injected_error = fail_once(error, harness.group)
    await harness.get_current_player().play_move()
    assert not is_board_current(harness)
    await harness.advance_time(1)
    assert is_board_current(harness)


async def test_undelivered_state_is_sent_after_restart(harness, ann, bob):
    await harness.start_game(ann, bob)
    harness.app.delivery.detach_sender("chat")
    await harness.finish_game()
    await harness.restart()
    assert (
        "Rematch" in str(harness.board.rows)
        and len(harness.sender.list_messages(harness.group)) == 1
    )


async def test_a_deleted_board_is_posted_again(harness, ann, bob):
    await harness.start_game(ann, bob)
    del harness.sender.messages[harness.sender.get_latest_message(harness.group)[0]]
    await harness.get_current_player().play_move()
    assert is_board_current(harness)


async def test_table_command_reposts_board_and_deletes_old_one(harness, ann, bob):
    await harness.start_game(ann, bob)
    old_ref, _ = harness.sender.get_latest_message(harness.group)
    await ann.send_command("/table")
    assert [ref != old_ref for ref, _ in harness.sender.list_messages(harness.group)] == [True]


async def test_tap_on_duplicate_message_applies_and_deletes_it(harness, ann, bob):
    await ann.send_command("/play")
    harness.sender.messages["copy"] = harness.board
    await bob.send_callback(harness.board.rows[0][0].data, harness.group, "copy")
    assert "copy" not in harness.sender.messages and "Bob" in get_plain_text(harness.board)


async def test_chat_migration_keeps_game_settings_and_scores(harness, ann, bob):
    await harness.start_game(ann, bob, settings=["turn=120"])
    await harness.finish_game()
    await ann.click_button("Rematch")
    old_channel, harness.group = harness.group, Channel("chat", "-100")
    harness.sender.get_injected_error = lambda operation, recipient: (
        ChatMigratedError("-100") if recipient == old_channel else None
    )
    await harness.get_current_player(ann.state).play_move()
    await harness.app.dispatcher.handle_chat_migrated("chat", "-1", "-100")
    await harness.finish_game()
    assert len(harness.sender.list_messages(harness.group)) == 1
    assert get_reply_text(await ann.send_command("/leaderboard")).count("2 games") == 2
    await ann.send_command("/play")
    assert "2 min a turn" in get_plain_text(harness.board)


async def test_rejected_attachment_falls_back_to_text(no_logged_errors):
    async with AppHarness(render_pictures=True) as harness:
        calls = harness.sender.calls
        harness.sender.get_injected_error = lambda operation, recipient: (
            AttachmentRejectedError() if calls[-1].png else None
        )
        await harness.start_game(harness.add_player("Ann"), harness.add_player("Bob"))
        assert any(call.png for call in calls) and is_board_current(harness)


async def test_closed_dms_are_remembered_and_never_fall_back_to_the_group(harness, ann, bob):
    await harness.start_game(ann, bob)
    harness.sender.unreachable.add(bob.user)
    harness.sender.calls.clear()
    for _ in range(4):
        await (ann.play_move() if harness.get_current_player() is ann else harness.advance_time(60))
    assert harness.state.game.step >= 4
    assert [call.recipient for call in harness.sender.calls].count(bob.user) == 1
    public_screens = [
        call.screen for call in harness.sender.calls if call.recipient == harness.group
    ]
    assert public_screens and not any(
        "Your cards" in screen.text for screen in public_screens if screen
    )


async def test_active_player_hand_has_priority_within_rate_limit(no_logged_errors):
    async with AppHarness(rate_limits=RateLimits(overall=(RateLimit(4, 1),))) as harness:
        players = []
        for index in range(5):
            players.append(
                [harness.add_player(f"P{index}-{seat_index}") for seat_index in range(4)]
            )
            await harness.start_game(*players[-1], channel=Channel("chat", str(index)), game="dos")
            await harness.advance_time(10)
        for table_players in players * 4:
            await harness.get_current_player(table_players[0].state).play_move()
            await harness.advance_time(0.51)
            mover = harness.get_current_player(table_players[0].state)
            assert mover.hand == mover.expected_hand
        assert count_max_in_window([call.time for call in harness.sender.calls], 1) == 4


async def test_play_is_rejected_while_delivery_lags(no_logged_errors):
    async with AppHarness(rate_limits=RateLimits(overall=(RateLimit(1, 1),))) as harness:
        for index in range(10):
            await harness.add_player("Ann").send_command("/play", Channel("chat", str(index)))
        await harness.advance_time(12)
        bob = harness.add_player("Bob")
        assert (await bob.send_command("/play")).error_code == "bot_full"
        await harness.advance_time(30)
        assert not (await bob.send_command("/play")).screen


async def test_boards_have_priority_over_waiting_players_hands(no_logged_errors):
    async with AppHarness(rate_limits=RateLimits(overall=(RateLimit(1, 1),))) as harness:
        ann, bob, cat, dan = map(harness.add_player, ("Ann", "Bob", "Cat", "Dan"))
        other_channel = Channel("chat", "-2")
        await harness.start_game(ann, bob)
        await harness.advance_time(15)
        await harness.start_game(cat, dan, channel=other_channel)
        await harness.advance_time(15)
        harness.sender.calls.clear()
        movers = [harness.get_current_player(ann.state), harness.get_current_player(cat.state)]
        for mover in movers:
            await mover.play_move()
            await harness.advance_time(0.1)
        await harness.advance_time(10)
        recipients = [call.recipient for call in harness.sender.calls if call.method == "edit"]
        assert set(recipients[:4]) > {harness.group, other_channel}
        assert recipients[4:] == [mover.user for mover in movers]


async def test_a_screen_that_has_not_changed_is_not_sent_again(harness, ann, bob):
    await harness.start_game(ann, bob)
    harness.sender.calls.clear()
    await harness.advance_time(25)
    assert [call.method for call in harness.sender.calls] == ["post"]  # The turn reminder.


async def test_excess_replies_in_one_chat_are_dropped(rate_limited_harness):
    screen = PublicScreen(address=rate_limited_harness.group, title="Help")
    send_results = asyncio.gather(
        *(rate_limited_harness.app.delivery.send_reply(screen) for _ in range(30))
    )
    await asyncio.sleep(0)
    await rate_limited_harness.advance_time(120)
    assert sum(await send_results) == 6


async def test_discard_does_not_delete_current_message(rate_limited_harness):
    ann = rate_limited_harness.add_player("Ann")
    await ann.send_command("/play")
    await rate_limited_harness.advance_time(5)
    board = rate_limited_harness.app.delivery.reconciler.find_message(
        rate_limited_harness.table.id, rate_limited_harness.group
    )
    board.delete_copy(board.ref)
    await rate_limited_harness.advance_time(20)
    assert board.ref in rate_limited_harness.sender.messages


async def test_pause_deletes_reminder(harness, ann, bob):
    await harness.start_game(ann, bob)
    await harness.advance_time(25)
    mover = harness.get_current_player()
    assert len(harness.sender.list_messages(mover.user)) == 2
    await ann.send_command("/pause")
    assert len(harness.sender.list_messages(mover.user)) == 1


async def test_closed_table_stays_cached_until_final_delivery(harness, ann, bob):
    await harness.create_lobby(ann, bob)
    harness.sender.get_injected_error = fail_once(RateLimitError(30), harness.group)
    await ann.send_command("/stop")
    assert harness.app.tables.by_id and harness.board.rows
    await harness.advance_time(30)
    assert not harness.app.tables.by_id and not harness.board.rows
