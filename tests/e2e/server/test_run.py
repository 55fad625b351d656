import asyncio
import re
import shlex
import shutil
import signal
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.commands.callback_data import CallbackData
from bot.server.installation import get_version
from bot.storage.migrator import get_latest_version
from tests.support.discord.loopback import open_discord
from tests.support.leak_checks import find_cards
from tests.support.paths import FIXTURE_DIRECTORY, ROOT
from tests.support.process_harness import fetch_http, find_free_port, posix_only, wait_until
from tests.support.scripted_game import ScriptedGame, load_game_record
from tests.support.store_factory import execute_sql

MONITORING_DOC_PATH = ROOT / "docs" / "monitoring.md"


@pytest.mark.parametrize(
    ("config", "expected_message"),
    [
        ("", "There is no bot token"),
        ('[telegram]\ntokn = "1:secret"', "Did you mean token in [telegram]?"),
        ('[telegram]\ntoken = "1:secret"', "Telegram refused the token"),
    ],
)
async def test_startup_failure_prints_one_line_error(process_harness, config, expected_message):
    (process_harness.directory / "config.toml").write_text(config)
    bot = await process_harness.run_command("run")
    assert bot.exit_code == 2
    assert all("event=started" in line or "backed_up" in line for line in bot.stdout.splitlines())
    assert expected_message in bot.get_error_line()
    assert "secret" not in bot.stderr


async def test_upgrade_logs_started_event_first_and_creates_backup(process_harness):
    database_path = shutil.copy(
        FIXTURE_DIRECTORY / "format1" / "database.sqlite", process_harness.directory / "old.db"
    )
    [(table_count,)] = await execute_sql(str(database_path), "SELECT count(*) FROM tables")
    port = find_free_port()
    bot = await process_harness.start_polling_bot(
        database="old.db", backup__folder="copies", metrics__port=port
    )
    await bot.wait_for_output("event=backed_up file=")
    first_line, second_line = (
        shlex.split(line, posix=False)[2:] for line in bot.stdout.splitlines()[:2]
    )
    log_fields = {
        key: value.strip('"') for key, value in (pair.split("=") for pair in first_line[:2])
    }
    assert log_fields == {"event": "started", "version": get_version()}
    assert "old.db" in first_line[2] and first_line[3:] == [
        f"schema={get_latest_version()}",
        f"tables={table_count}",
    ]
    assert second_line[0] == "event=backed_up_before_migration"
    (backup_path,) = (process_harness.directory / "copies").iterdir()
    assert await execute_sql(str(backup_path), "SELECT * FROM schema_version") == [
        (str(get_latest_version()),)
    ]
    assert "durakdos_backup_timestamp_seconds 0.0" not in (await fetch_http(port, "/metrics"))[1]


async def test_one_rejected_token_stops_two_platform_bot(process_harness):
    async with open_discord() as discord:
        bot = await process_harness.start_bot(discord=discord, discord__token="a.secret.token")
        assert await bot.wait_for_exit() == 2
    assert "Discord refused the token" in bot.get_error_line()
    assert "secret" not in bot.stdout + bot.stderr


async def test_metrics_port_in_use_is_reported(process_harness):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        bot = await process_harness.run_command(
            "run", telegram__token=process_harness.telegram.token, metrics__port=port
        )
    assert f"Cannot serve metrics on 127.0.0.1 port {port}: another program" in bot.get_error_line()


@posix_only
async def test_game_continues_after_sigterm_and_restart(process_harness, monkeypatch):
    telegram, driver = process_harness.telegram, ScriptedGame(process_harness.telegram)
    bot = await process_harness.start_polling_bot()
    await driver.start_game()
    await driver.play_moves(3)
    previous_record = await load_game_record(process_harness.directory / "durakdos.db")

    pending_edits, released, original_call = [], asyncio.Event(), telegram._call_method

    async def call_with_blocked_edits(method, fields):
        if not method.startswith("edit"):
            return await original_call(method, fields)
        pending_edits.append(fields)
        await released.wait()
        pending_edits.remove(fields)
        return await original_call(method, fields)

    turn = await driver.wait_for_turn()
    monkeypatch.setattr(telegram, "_call_method", call_with_blocked_edits)
    answer = driver.enqueue_click(*turn)
    await wait_until(lambda: answer.is_answered and pending_edits)
    bot.send_signal(signal.SIGTERM)
    await bot.wait_for_output("event=stopping")
    bot.send_signal(signal.SIGTERM)
    await asyncio.sleep(0.5)
    released.set()
    assert await bot.wait_for_exit() == 0
    assert not pending_edits
    assert not telegram.updates
    assert len((await load_game_record(process_harness.directory / "durakdos.db"))["moves"]) > len(
        previous_record["moves"]
    )
    assert "level=warning" not in bot.stdout
    assert not bot.stderr

    await process_harness.start_polling_bot()
    await driver.play_moves()
    assert driver.is_over


async def test_a_whole_game_is_played_on_discord(process_harness):
    clicked_ids = set()

    def list_buttons():
        return [
            (message, button)
            for message in discord.messages.values()
            for row in message["components"]
            for button in row["components"]
            if "custom_id" in button and not button["disabled"]
        ]

    def is_game_over():
        return any("Rematch" in button["label"] for _, button in list_buttons())

    def find_button(action):
        for message, button in list_buttons():
            is_match = CallbackData.parse(button["custom_id"]).action == action
            if is_match and button["custom_id"] not in clicked_ids:
                return message, button["custom_id"]
        return None

    async with open_discord() as discord:
        bot = await process_harness.start_command(
            "run", discord=discord, discord__token=discord.token
        )
        await wait_until(
            lambda: discord.sockets and discord.list_request_bodies("PUT", "/commands")
        )
        await discord.send_slash_command("play")
        lobby, add_computer_id = await wait_until(lambda: find_button("addbot"))
        await discord.click_button(lobby, add_computer_id)
        await wait_until(lambda: "🤖" in discord.messages[lobby["id"]]["content"])
        await discord.click_button(*find_button("deal"))
        while await wait_until(lambda: is_game_over() or find_button("move")) is not True:
            message, custom_id = find_button("move")
            clicked_ids.add(custom_id)
            await discord.click_button(message, custom_id)
        # Assert before the server closes, which the bot logs as an error.
        assert await execute_sql(
            str(process_harness.directory / "durakdos.db"), "SELECT count(*) FROM games"
        ) == [(1,)]
        assert "level=error" not in bot.stdout
        assert not bot.stderr


@posix_only
async def test_ctrl_c_stops_a_bot_that_has_no_network(process_harness):
    await process_harness.telegram.stop_listening()
    bot = await process_harness.start_command(telegram__token=process_harness.telegram.token)
    await bot.wait_for_output("event=outage")
    bot.send_signal(signal.SIGINT)
    assert await bot.wait_for_exit() == 0
    assert not bot.stderr


async def test_second_bot_on_same_database_fails_and_first_keeps_running(process_harness):
    settings = {
        "metrics__port": find_free_port(),
        "telegram__token": process_harness.telegram.token,
    }
    await process_harness.start_polling_bot(**settings)
    second_bot = await process_harness.run_command("run", **settings)
    assert "already running" in second_bot.get_error_line()
    await ScriptedGame(process_harness.telegram).start_game()


@posix_only
async def test_game_with_failing_discord_and_backups_updates_metrics_and_logs_no_secret(
    process_harness,
):
    port, driver = find_free_port(), ScriptedGame(process_harness.telegram)
    (process_harness.directory / "taken").write_text("a file at the backup directory's path")
    settings = {"metrics__port": port, "backup__folder": "taken"}
    bot = await process_harness.start_polling_bot(
        log_level="debug", discord__token="a.secret.token", **settings
    )
    process_harness.telegram.inject_fault("editMessageText")
    await driver.start_game()
    seed = (await load_game_record(process_harness.directory / "durakdos.db"))["seed"]
    await driver.play_moves()

    assert await fetch_http(port, "/health") == (200, "hosting\n")
    families = text_string_to_metric_families((await fetch_http(port, "/metrics"))[1])
    metrics = {s.name: (family.type, s.value) for family in families for s in family.samples}
    move_count = len((await load_game_record(process_harness.directory / "durakdos.db"))["moves"])
    assert metrics["durakdos_moves_total"] == ("counter", move_count)
    assert metrics["durakdos_send_faults_total"] == ("counter", 1)
    assert metrics["durakdos_backup_failures_total"] == ("counter", 1)
    assert metrics["durakdos_tables"] == metrics["durakdos_hosting"] == ("gauge", 1)
    documented_names = re.findall(
        r"\| `(durakdos_\w+)`", MONITORING_DOC_PATH.read_text(encoding="utf-8")
    )
    assert sorted(documented_names) == sorted(
        name for name in metrics if name.startswith("durakdos")
    )

    await wait_until(lambda: "discord" in bot.stdout)
    bot.send_signal(signal.SIGTERM)
    assert await bot.wait_for_exit() == 0
    assert not bot.stderr
    assert "event=send_failed" in bot.stdout
    assert all(re.match(r"time=\S+ level=\w+ event=\w+", line) for line in bot.stdout.splitlines())
    assert not find_cards(bot.stdout)
    for secret in (seed, process_harness.telegram.token.partition(":")[2], "a.secret.token"):
        assert secret not in bot.stdout


@posix_only
async def test_web_command_runs_without_token_reports_port_in_use_and_exits_cleanly(
    process_harness,
):
    failed_process = await process_harness.run_command(
        "web", "--no-browser", "--port", str(process_harness.telegram.port)
    )
    assert "--port" in failed_process.get_error_line()
    bot = await process_harness.start_command(
        "web", "--no-browser", "--port", str(port := find_free_port())
    )
    await bot.wait_for_output(f"http://127.0.0.1:{port}")
    assert (
        "card-AS" in (await fetch_http(port, "/"))[1]
        and (await fetch_http(port, "/main.js"))[0] == 200
    )
    bot.send_signal(signal.SIGTERM)
    assert await bot.wait_for_exit() == 0 and not bot.stderr
