"""Transient send errors do not end a game, and significant errors are logged."""

import pytest

from bot.features.tables.models import CloseReason, Stage


async def test_hands_update_without_send_permission_and_board_recovers(
    driver_context, get_log_entries
):
    async with driver_context as driver:
        players = await driver.start_game("Ann", "Bob")
        board, restore_send_permission = driver.public_texts[0], driver.mute_bot()
        for _ in range(3):
            await driver.play_move(driver.get_current_player(*players))
            await driver.advance_time(1)
        assert driver.public_texts == [board]
        restore_send_permission()
        await driver.advance_time(5)
        assert driver.public_texts != [board] and driver.is_board_current()
        assert [record["action"] for record in get_log_entries("send_refused")] == ["retry"]
        assert not get_log_entries("table_closed")


async def test_permanent_permission_error_backs_off_until_table_closes(
    driver_context, get_log_entries
):
    async with driver_context as driver:
        players = await driver.start_game("Ann", "Bob", settings=["turn=0"])
        driver.mute_bot()
        await driver.play_move(driver.get_current_player(*players))
        queue, attempt_counts = driver.app.delivery.queues[driver.channel.platform], []
        for _ in range(3):
            previous_count = queue.error_count
            await driver.advance_time(600)
            attempt_counts.append(queue.error_count - previous_count)
        assert 5 < attempt_counts[0] < 15 and attempt_counts[1:] == [2, 2]

        await driver.finish_game()
        assert driver.state.table.stage is Stage.OVER
        await driver.advance_time(4 * 3600)
        previous_count = queue.send_count
        await driver.advance_time(3600)
        assert queue.send_count == previous_count and not driver.app.tables.by_id
        assert get_log_entries("send_refused")[-1]["action"] == "give_up"


async def test_deleted_chat_closes_table_and_logs_cause(driver_context, get_log_entries):
    async with driver_context as driver:
        players = await driver.start_game("Ann", "Bob")
        cause = driver.make_chat_unreachable()
        await driver.play_move(driver.get_current_player(*players))
        assert not driver.state
        assert [record["cause"] for record in get_log_entries("table_closed")] == [
            CloseReason.REMOVED
        ]
        assert cause in get_log_entries("send_refused")[0]["error"]


async def test_replay_is_sent_privately_if_attachments_are_forbidden(driver_context):
    async with driver_context as driver:
        ann, _ = await driver.start_game("Ann", "Bob")
        await driver.finish_game()
        driver.forbid_files()
        assert "cannot send files here" in await driver.send_command(ann, "/replay")
        assert not driver.list_files() and len(driver.list_files(ann)) == 1


@pytest.mark.parametrize("close_reason", ["expired", "deserted", "stopped"])
async def test_a_table_that_closes_without_a_result_logs_one_line(
    driver_context, get_log_entries, close_reason
):
    async with driver_context as driver:
        (ann,) = await driver.create_lobby("Ann")
        table_id = driver.state.table.id
        if close_reason != "expired":
            await driver.send_command(ann, "/leave" if close_reason == "deserted" else "/stop")
        await driver.advance_time(3600)
        assert get_log_entries("table_closed") == [
            {"table": table_id, "stage": "lobby", "cause": close_reason}
        ]
