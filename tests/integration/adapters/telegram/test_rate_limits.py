"""The bot respects Telegram's rate limits, and adopts a lower limit after a 429."""

import pytest

from tests.support.telegram.server import build_rate_limit_fault


@pytest.fixture(autouse=True)
async def enable_rate_limits(telegram_harness):
    await telegram_harness.restart(rate_limited=True)


async def test_after_a_busy_lobby_the_first_board_comes_within_six_seconds(telegram_harness):
    group, ann, bob, cyrus = telegram_harness.create_group(3)
    table = await telegram_harness.create_lobby(group, ann, bob)
    await table.click_button(ann, "Rules")
    await telegram_harness.advance_time(2)
    update_count = len(group.history)
    for turn in range(20):
        if turn % 3 == 2:
            await table.click_button(ann, "Podkidnoy" if turn % 2 else "Standard")
        else:
            await cyrus.send_command("/leave" if table.get_seat_index(cyrus) else "/join", group)
        await telegram_harness.advance_time(1)
    assert len(group.history) - update_count < 15
    await ann.send_command("/deal", group)
    await telegram_harness.advance_time(6)
    assert table.board.find_button("My hand")
    assert telegram_harness.telegram.throttled_count == 0


async def test_private_chat_adapts_to_lower_rate_limit_and_prioritizes_turns(
    telegram_harness, get_log_entries
):
    telegram, (group, *players) = telegram_harness.telegram, telegram_harness.create_group(4)
    telegram.chat_rate_limit, delays, throttled_counts = (20, 60), [], []
    table = await telegram_harness.start_game(
        group, *players, game="dos", setup_labels=["Rules", "Dos"]
    )
    for _ in range(4):
        deadline, previous_count = telegram_harness.clock.now() + 60, telegram.throttled_count
        while telegram_harness.clock.now() < deadline:
            await table.play_move(input_method="private")
            delays.append(0)
            while not table.is_hand_current(table.current_player):
                await telegram_harness.advance_time(0.5)
                delays[-1] += 0.5
            await telegram_harness.advance_time(1.5)
        throttled_counts.append(telegram.throttled_count - previous_count)
    assert 0 < sum(throttled_counts) <= len(players) and not any(throttled_counts[2:])
    assert max(delays[-30:]) <= 4
    assert len(get_log_entries("rate_limited")) == telegram.throttled_count
    assert telegram_harness.app.get_metrics()["rate_limits_total"] == telegram.throttled_count


async def test_429_on_any_method_is_logged(telegram_harness, get_log_entries):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.create_lobby(group, ann)
    telegram_harness.telegram.inject_fault(
        ("getChatMember", "answerCallbackQuery"), build_rate_limit_fault(1), times=2
    )
    await bob.send_command("/stop", group)
    bob.enqueue_click(table.board, "Join")
    await telegram_harness.telegram.wait_until(
        lambda: telegram_harness.telegram.call_counts["answerCallbackQuery"]
    )
    await bob.send_command("/table", group)
    assert [record["call"] for record in get_log_entries("rate_limited")] == [
        "getChatMember",
        "answerCallbackQuery",
    ]
