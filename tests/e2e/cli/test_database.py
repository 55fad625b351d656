import asyncio

import pytest

from tests.integration.server.test_restore import add_person, read_names
from tests.support.scripted_game import ScriptedGame, load_game_record


async def test_backup_taken_during_game_is_restored_and_game_finishes(process_harness):
    driver, database_path = (
        ScriptedGame(process_harness.telegram),
        process_harness.directory / "durakdos.db",
    )
    bot = await process_harness.start_polling_bot()
    await driver.start_game()
    await driver.play_moves(2)
    backup = await process_harness.start_command("backup", "copy.db")
    for _ in range(12):
        await driver.play_moves(1)
        await asyncio.sleep(0.1)
    assert await backup.wait_for_exit() == 0
    premature_copy = await process_harness.run_command("copy-database", "durakdos.db", "early.db")
    assert premature_copy.exit_code == 1 and "still hosting durakdos.db" in premature_copy.stderr
    assert not (process_harness.directory / "early.db").exists()
    assert (
        "while a bot is hosting"
        in (await process_harness.run_command("restore", "copy.db")).get_error_line()
    )
    await bot.kill()

    restore = await process_harness.run_command("restore", "copy.db")
    assert (restore.exit_code, restore.stderr) == (0, "")
    assert "durakdos.db.replaced-1" in restore.stdout
    restored_record, replaced_record = (
        await load_game_record(database_path),
        await load_game_record(process_harness.directory / "durakdos.db.replaced-1"),
    )
    assert len(restored_record["moves"]) >= 2
    assert restored_record == replaced_record | {
        key: replaced_record[key][: len(restored_record[key])] for key in ("moves", "origins")
    }

    driver.clear_hands()
    await process_harness.start_polling_bot()
    await driver.play_moves()
    assert driver.is_over
    assert "Rebuilt" in (await process_harness.run_command("rebuild-ratings")).stdout


async def test_deleted_database_stops_the_bot_until_restore_is_run(process_harness):
    database_path = process_harness.directory / "durakdos.db"
    await add_person(str(database_path), "Ann")
    bot = await process_harness.start_polling_bot()
    await bot.wait_for_output("event=backed_up")
    await bot.kill()
    database_path.unlink()

    failed_bot = await process_harness.start_bot()
    assert await failed_bot.wait_for_exit() == 2
    assert "durakdos restore" in failed_bot.get_error_line()
    assert (await process_harness.run_command("restore")).exit_code == 0  # No bot token is set.
    assert await read_names(str(database_path)) == {"Ann"}


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("backup copy.db", "no durakdos database at durakdos.db"),
        ("restore", "no backup of durakdos.db"),
        ("rebuild-ratings", "no database at durakdos.db"),
        ("copy-database a.db mysql://me:secret@127.0.0.1/x", "TARGET must be a file's path"),
    ],
)
async def test_command_on_missing_database_fails_and_creates_no_files(
    process_harness, command, expected_message
):
    process = await process_harness.run_command(*command.split())
    assert expected_message in process.get_error_line()
    assert "secret" not in process.stderr
    assert not list(process_harness.directory.iterdir())
