import asyncio
import signal

from tests.support.postgres import PASSWORD
from tests.support.process_harness import fetch_http, find_free_port, posix_only
from tests.support.scripted_game import ScriptedGame, load_game_record


@posix_only
async def test_game_copied_to_postgresql_survives_leader_kill_and_database_restart(
    process_harness, postgres
):
    telegram, driver, url = (
        process_harness.telegram,
        ScriptedGame(process_harness.telegram),
        postgres.create_database(),
    )
    sqlite_bot = await process_harness.start_polling_bot()
    await driver.start_game()
    await driver.play_moves(2)
    await sqlite_bot.kill()
    copy_process = await process_harness.run_command("copy-database", "durakdos.db", url)
    assert copy_process.exit_code == 0, copy_process.stderr

    first_bot = await process_harness.start_polling_bot(database=url)
    second_bot = await process_harness.start_bot(
        database=url, metrics__port=(port := find_free_port())
    )
    await second_bot.wait_for_output("event=standby")
    assert await fetch_http(port, "/health") == (200, "standby\n")
    await driver.play_moves(3)
    assert "connected" not in second_bot.stdout

    turn, previous_record = await driver.wait_for_turn(), await load_game_record(url)
    await first_bot.kill()
    answer = driver.enqueue_click(*turn)
    await telegram.wait_until(lambda: answer.is_answered, 60)
    assert await fetch_http(port, "/health") == (200, "hosting\n")
    moves = (await load_game_record(url))["moves"]
    assert len(moves) > len(previous_record["moves"])
    assert moves[: len(previous_record["moves"])] == previous_record["moves"]

    third_bot, extra_standby = [await process_harness.start_bot(database=url) for _ in range(2)]
    await third_bot.wait_for_output("event=standby")
    await extra_standby.wait_for_output("event=standby")
    extra_standby.send_signal(signal.SIGTERM)
    assert await extra_standby.wait_for_exit() == 0

    await driver.wait_for_turn()
    await asyncio.to_thread(postgres.stop)
    try:
        assert await second_bot.wait_for_exit() == 1
        assert "Lost the lock" in second_bot.get_error_line()
        assert third_bot.exit_code is None
    finally:
        await asyncio.to_thread(postgres.start)
    await third_bot.wait_for_output("event=taking_over")
    await driver.play_moves()
    assert driver.is_over
    assert not any(
        PASSWORD in process.stdout + process.stderr for process in process_harness.processes
    )
