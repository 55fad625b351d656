"""After each Telegram error, the bot either recovers or closes the table cleanly."""

import asyncio

import pytest

from bot.adapters.telegram import polling, transport
from bot.features.tables.models import CloseReason, Stage
from bot.features.tables.views import screens
from tests.support.error_messages import find_error_code
from tests.support.polling import wait_until
from tests.support.telegram.server import SEND_METHODS, InjectedFault, build_rate_limit_fault


@pytest.fixture
async def table(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    yield table
    table.assert_no_leaks()


def is_board_current(table):
    return table.board.text == screens.render_board(table.state.table, table.game.view(None)).text


async def wait_for_outage_count(telegram_harness, expected_count):
    await wait_until(lambda: telegram_harness.app.get_metrics()["platforms_down"] == expected_count)


async def test_forty_moves_per_minute_are_coalesced_within_rate_limits(telegram_harness):
    await telegram_harness.restart(rate_limited=True)
    group, *players = telegram_harness.create_group(4)
    table = await telegram_harness.start_game(group, *players)
    update_count = len(group.history)
    for _ in range(40):
        await table.play_move()
        await telegram_harness.advance_time(1.5)
    await telegram_harness.advance_time(4)
    assert 14 <= len(group.history) - update_count <= 16
    assert telegram_harness.telegram.throttled_count == 0
    assert is_board_current(table)
    table.assert_no_leaks()


async def test_429_delays_only_affected_chat(telegram_harness):
    await telegram_harness.restart(rate_limited=True)
    table, other_table = [
        await telegram_harness.start_game(*telegram_harness.create_group(2)) for _ in range(2)
    ]
    telegram_harness.telegram.inject_fault(
        SEND_METHODS, build_rate_limit_fault(30), chat=table.group
    )
    update_count = len(table.group.history)
    for _ in range(7):
        await table.play_move()
        await other_table.play_move()
        await telegram_harness.advance_time(4)
        assert is_board_current(other_table)
    assert len(table.group.history) == update_count
    await telegram_harness.advance_time(2)
    assert len(table.group.history) == update_count + 1
    assert is_board_current(table)


@pytest.mark.parametrize(
    "error",
    [
        InjectedFault(),
        InjectedFault(500, "Internal Server Error"),
        InjectedFault(takes_effect=True),
        InjectedFault(hangs=True),
    ],
    ids=["502", "500", "response lost", "timeout"],
)
async def test_board_is_updated_after_failed_sends(telegram_harness, table, monkeypatch, error):
    telegram_harness.telegram.inject_fault(
        SEND_METHODS, error, chat=table.group, times=1 if error.hangs else 3
    )
    do_request = transport.AiohttpRequest.do_request

    async def time_out_group_request(self, url, method, request_data=None, **timeouts):
        """Shorten only the hanging request's timeout, so that no other request can exceed it."""
        if request_data and str(request_data.parameters.get("chat_id")) == str(table.group.id):
            timeouts["read_timeout"] = 0.3
        return await do_request(self, url, method, request_data, **timeouts)

    with monkeypatch.context() as patch:
        if error.hangs:
            patch.setattr(transport.AiohttpRequest, "do_request", time_out_group_request)
        await table.play_move(input_method="private")
    assert error.takes_effect or not is_board_current(table)
    await telegram_harness.advance_time(5)
    assert is_board_current(table)
    assert table.group.post_count == 1


async def test_hanging_requests_do_not_block_other_chats(telegram_harness, table):
    telegram, other_table = (
        telegram_harness.telegram,
        await telegram_harness.start_game(*telegram_harness.create_group(2)),
    )
    telegram.inject_fault(SEND_METHODS, InjectedFault(hangs=True), chat=table.group)
    telegram.wait_for_bot = None
    await table.play_move()
    await other_table.play_move()
    await telegram.wait_until(lambda: is_board_current(other_table))
    assert not is_board_current(table)
    await telegram.stop_listening()
    await telegram.start_listening()
    await telegram_harness.advance_time(5)
    assert is_board_current(table)


async def test_current_players_hand_is_rendered_before_queued_pictures(telegram_harness, table):
    telegram, render_gate = telegram_harness.telegram, asyncio.Event()

    async def render_png(screen, urgent=True):
        if not urgent:
            await render_gate.wait()

    telegram_harness.app.delivery.render_pool.render_png, telegram.wait_for_bot = render_png, None
    for _ in range(2):
        await table.play_move()
        await telegram.wait_until(lambda: table.is_hand_current(table.current_player))
    assert not is_board_current(table)
    render_gate.set()
    await telegram_harness.wait_until_idle()
    assert is_board_current(table)


async def test_duplicate_board_is_deleted_on_callback(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    telegram_harness.telegram.inject_fault(
        "sendMessage", InjectedFault(takes_effect=True), chat=group
    )
    table = await telegram_harness.create_lobby(group, ann)
    await telegram_harness.advance_time(1)
    duplicate_board, board = group.messages
    await bob.click_button(duplicate_board, "Join")
    assert [message.id for message in group.messages] == [board.id]
    assert "Bob" in table.board.text


async def test_a_deleted_board_and_hand_are_posted_again(table):
    waiting_player = table.get_person(1 - table.get_seat_index(table.current_player))
    table.board.delete()
    table.get_hand(waiting_player).delete()
    await table.play_move()
    assert is_board_current(table)
    await table.play_move()


async def test_a_group_that_forbids_photos_gets_text(telegram_harness):
    await telegram_harness.restart(render_pictures=True)
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    assert table.board.photo
    group.photos_allowed = False
    await table.play_move()
    assert [message.photo for message in group.messages] == [None]
    assert is_board_current(table)
    assert table.get_hand(ann).photo


async def test_choosing_text_only_replaces_the_photo_hand(telegram_harness):
    await telegram_harness.restart(render_pictures=True)
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    await ann.send_command("/settings")
    await ann.click_button(ann.last_message, "Pictures")
    assert [message.photo for message in ann.messages] == [None, None]
    assert "Your cards" in table.get_hand(ann).text


@pytest.mark.parametrize("is_notified", [True, False], ids=["notified", "detected on send"])
async def test_removing_the_bot_closes_the_table_and_frees_its_players(table, is_notified):
    ann = table.get_person(0)
    if is_notified:
        await table.group.remove_bot(ann)
    else:
        table.group.has_bot = False
        await table.play_move()
    assert table.state.table.close_reason is CloseReason.REMOVED
    assert "no longer post" in table.get_hand(ann).text
    await ann.send_command("/hand")
    assert find_error_code(ann.last_message.text) == "no_tables"


async def test_updates_redelivered_after_restart_apply_once(telegram_harness, table):
    telegram, updates = telegram_harness.telegram, []
    push = telegram.push_update
    telegram.push_update = lambda **content: updates.append(push(**content))
    await table.play_to_end("private", "tap")
    position = table.game.position()
    await telegram_harness.restart()
    for update in updates[-6:]:
        telegram.deliver_update(update)
    await telegram.wait_until_idle()
    await table.get_person(0).send_command("/leaderboard", table.group)
    assert table.game.position() == position
    assert table.group.last_message.text.count("1 game") == 2


async def test_move_command_redelivered_after_restart_is_not_replayed(telegram_harness, table):
    await table.play_move()
    taker = table.current_player
    update = await taker.send_command("/take")
    await table.play_move()
    step = table.game.step
    await telegram_harness.restart()
    telegram_harness.telegram.deliver_update(update)
    await telegram_harness.telegram.wait_until_idle()
    assert table.game.step == step


async def test_outage_suspends_turn_timers_until_recovery(telegram_harness, table):
    await telegram_harness.telegram.stop_listening()
    await wait_for_outage_count(telegram_harness, 1)
    await telegram_harness.advance_time(3600)
    await telegram_harness.telegram.start_listening()
    await wait_for_outage_count(telegram_harness, 0)
    await telegram_harness.advance_time(59)
    assert table.game.step == 0
    await telegram_harness.advance_time(2)
    assert table.game.step > 0
    assert is_board_current(table)


async def test_rate_limited_polling_counts_as_outage_and_suspends_timers(
    telegram_harness, table, monkeypatch, get_log_entries
):
    telegram, mover, step = telegram_harness.telegram, table.current_player, table.game.step
    monkeypatch.setattr(polling, "get_retry_seconds", lambda error: 0.01)
    await telegram_harness.advance_time(50)
    clear_error = telegram.inject_fault("getUpdates", build_rate_limit_fault(40), times=10**6)
    telegram.create_user("Dina").enqueue_command("hello")  # Completes the pending long poll.
    await wait_for_outage_count(telegram_harness, 1)
    answer = mover.enqueue_click(
        table.get_hand(mover), await table.find_move_button(mover, table.suggest_move(mover))
    )
    await telegram_harness.advance_time(40)
    assert table.game.step == step
    clear_error()
    await telegram_harness.wait_for_answers([answer])
    seat = table.state.table.seats[table.get_seat_index(mover)]
    assert not answer.text and seat.status.has_moved and not seat.status.missed_turn_count
    assert (
        len(get_log_entries("outage")) == 1
        and get_log_entries("rate_limited")[0]["seconds"] == "40"
    )


async def test_callback_with_stalled_commit_is_unconfirmed_and_applied_after_restart(
    telegram_harness, table, monkeypatch
):
    telegram, mover, step = telegram_harness.telegram, table.current_player, table.game.step
    monkeypatch.setattr(polling, "HANDLER_WAIT_SECONDS", 0.01)
    monkeypatch.setattr("bot.adapters.telegram.runner.SHUTDOWN_GRACE_SECONDS", 0)
    monkeypatch.setattr(
        telegram_harness.app.repositories.tables,
        "commit_changes",
        lambda *_: asyncio.Event().wait(),
    )
    mover.enqueue_click(
        table.get_hand(mover), await table.find_move_button(mover, table.suggest_move(mover))
    )
    poll_count = telegram.call_counts["getUpdates"] + 5
    await telegram.wait_until(lambda: telegram.call_counts["getUpdates"] > poll_count)
    await telegram_harness.stop()
    assert len(telegram.updates) == 1
    await telegram_harness.start()
    assert table.game.step > step


async def test_a_topic_that_is_closed_and_reopened_keeps_its_game(telegram_harness):
    forum, ann, bob = telegram_harness.create_group(2, chat_type="forum")
    table = await telegram_harness.start_game(
        forum, ann, bob, topic=(topic := forum.create_topic())
    )
    forum.closed_topics.add(topic)
    for _ in range(3):
        await table.play_move()
    assert not is_board_current(table)
    forum.closed_topics.clear()
    await telegram_harness.advance_time(1)
    assert is_board_current(table)


async def test_removing_bot_forfeits_and_banning_opponent_keeps_their_seat(telegram_harness, table):
    for _ in range(4):
        await table.play_move()
    ann, bob = table.get_person(0), table.get_person(1)
    await bob.leave_group(table.group, actor=ann)
    assert table.get_seat_index(bob) == 1
    await table.group.remove_bot(ann)
    seats = table.state.table.seats
    assert table.state.table.stage is Stage.OVER
    assert [(seat.score.finish_position, bool(seat.score.rating)) for seat in seats] == [
        (2, True),
        (1, True),
    ]


async def test_player_cannot_void_game_as_anonymous_admin(table):
    for _ in range(4):
        await table.play_move()
    group, bob = table.group, table.get_person(1)
    group.admins.append(bob)
    await bob.send_command("/stop", group, as_chat="group")
    assert table.state.table.stage is Stage.PLAYING and not table.state.table.close_reason
    await bob.click_button(group.last_message, "Stop")
    assert [seat.score.finish_position for seat in table.state.table.seats] == [1, 2]
