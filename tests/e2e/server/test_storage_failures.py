"""A real `durakdos run` process whose disk fills up or whose database vanishes during a game."""

import signal
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.corruption import zero_root_page
from tests.support.process_harness import TIMEOUT_SECONDS, fetch_http, find_free_port, posix_only
from tests.support.scripted_game import ScriptedGame, load_game_record
from tests.support.store_factory import execute_sql

pytestmark = posix_only


async def start_game(process_harness, **settings):
    """Start a game, play two moves and return the process, its metrics port and the driver."""
    port, driver = find_free_port(), ScriptedGame(process_harness.telegram)
    bot = await process_harness.start_polling_bot(metrics__port=port, **settings)
    await driver.start_game()
    await driver.play_moves(2)
    assert await fetch_http(port, "/health") == (200, "hosting\n")
    return bot, port, driver


async def attempt_move(driver):
    """Press the next move's button, which stays available, and wait for the bot's answer."""
    person, hand, button = await driver.wait_for_turn()
    answer = person.enqueue_click(hand, button)
    await driver.telegram.wait_until(lambda: answer.is_answered, TIMEOUT_SECONDS)


async def fetch_metric(port, name):
    families = text_string_to_metric_families((await fetch_http(port, "/metrics"))[1])
    return next(s.value for family in families for s in family.samples if s.name == name)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
async def test_full_disk_rejects_moves_until_space_is_freed(process_harness):
    import resource

    bot, port, driver = await start_game(process_harness)
    database_path = process_harness.directory / "durakdos.db"
    move_count = await fetch_metric(port, "durakdos_moves_total")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # The log is smaller than this limit, and the end of the WAL is beyond it.
    resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, (2**14, limits[1]))

    await attempt_move(driver)
    status, body = await fetch_http(port, "/health")
    assert (status, "space" in body) == (503, True)
    assert await fetch_metric(port, "durakdos_save_failures_total") >= 1
    assert await fetch_metric(port, "durakdos_moves_total") == move_count
    await bot.wait_for_output("event=database_unhealthy")

    resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, limits)
    assert await fetch_http(port, "/health") == (200, "hosting\n")
    await bot.wait_for_output("event=database_recovered")
    await driver.play_moves(2)
    stored_moves = (await load_game_record(database_path))["moves"]
    assert len(stored_moves) == await fetch_metric(port, "durakdos_moves_total") > move_count


async def test_deleted_database_is_recovered_and_game_continues(process_harness):
    bot, port, driver = await start_game(process_harness)
    database_path = process_harness.directory / "durakdos.db"
    expected_record = await load_game_record(database_path)
    database_path.unlink()

    await bot.wait_for_output("event=database_rescued")
    await attempt_move(driver)
    status, body = await fetch_http(port, "/health")
    assert (status, "durakdos restore" in body) == (503, True)
    assert await fetch_metric(port, "durakdos_moves_total") == len(expected_record["moves"])
    bot.send_signal(signal.SIGTERM)
    assert await bot.wait_for_exit() == 0
    assert not bot.stderr

    restore = await process_harness.run_command(
        "restore", telegram__token=process_harness.telegram.token
    )
    assert restore.exit_code == 0, restore.stderr
    assert await load_game_record(database_path) == expected_record
    await process_harness.start_polling_bot()
    await driver.play_moves(2)
    assert len((await load_game_record(database_path))["moves"]) > len(expected_record["moves"])


async def test_a_zeroed_page_fails_the_health_check_and_doctor(process_harness):
    bot, port, _ = await start_game(process_harness)
    zero_root_page(process_harness.directory / "durakdos.db", "rulings")
    await bot.wait_for_output("event=database_unhealthy")
    status, body = await fetch_http(port, "/health")
    assert (status, "durakdos restore" in body) == (503, True)
    doctor = await process_harness.run_command(
        "doctor", telegram__token=process_harness.telegram.token
    )
    assert (doctor.exit_code, "damaged" in doctor.stdout) == (1, True)


async def test_a_dropped_postgresql_database_stops_the_bot(process_harness, postgres):
    url = postgres.create_database()
    bot = await process_harness.start_polling_bot(database=url)
    await execute_sql(
        postgres.create_database(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)"
    )
    assert await bot.wait_for_exit() == 1
    assert "Lost the lock" in bot.get_error_line()
