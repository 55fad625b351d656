import time
from types import SimpleNamespace

from discord.http import Route

from bot.app import open_app
from bot.config import Config
from bot.repositories import open_repositories
from bot.server import doctor, probes
from bot.storage.backups import BackupDirectory
from tests.integration.server.test_restore import add_person, play_and_back_up
from tests.support.discord.loopback import build_json_response, open_discord
from tests.support.process_harness import find_free_port, posix_only
from tests.support.store_factory import execute_sql

CREATE_THREADS, ATTACH_FILES, ADMINISTRATOR = 1 << 35, 1 << 15, 1 << 3
INVITE_PERMISSIONS = 309237697536


def parse_check_results(process):
    assert not process.stderr
    lines = [line.split(maxsplit=2) for line in process.stdout.splitlines()]
    return {subject: f"{status} {message}" for status, subject, message in lines}


def build_guild(guild_id, name, permissions):
    return {"id": str(guild_id), "name": name, "permissions": str(permissions)}


def stub_guild_pages(discord, *pages):
    async def get_next_page():
        return build_json_response(remaining_pages.pop(0))

    remaining_pages = list(pages)
    discord.queued_handlers["GET /users/@me/guilds"] = [get_next_page] * len(pages)


async def run_check(subject, directory, **settings):
    config = Config(**{"database": ":memory:"} | settings)
    results = [result async for result in doctor.run_checks(config, directory)]
    return next(((status, message) for status, name, message in results if name == subject), None)


async def test_doctor_passes_valid_config_prints_invite_links_and_creates_no_files(process_harness):
    async with open_discord() as discord:
        stub_guild_pages(discord, [build_guild(1, "Friends", INVITE_PERMISSIONS)])
        tokens = {
            "telegram__token": process_harness.telegram.token,
            "discord__token": discord.token,
        }
        process = await process_harness.run_command("doctor", discord=discord, **tokens)
    results = parse_check_results(process)
    assert process.exit_code == 0
    assert list(results) == [
        "config",
        "database",
        "backups",
        "telegram",
        "discord",
        "servers",
        "clock",
    ]
    assert all(status.startswith("ok ") for status in results.values())
    assert "https://t.me/DurakDosBot?startgroup" in results["telegram"]
    assert (
        "client_id=42" in results["discord"]
        and f"permissions={INVITE_PERMISSIONS}" in results["discord"]
    )
    assert not list(process_harness.directory.iterdir())


@posix_only
async def test_doctor_reports_every_error_with_its_fix(process_harness):
    path = process_harness.directory / "config.toml"
    path.write_text('[telegram]\ntoken = "1:secret"\n[discord]\ntoken = "a.secret.too"')
    path.chmod(0o644)
    (process_harness.directory / "durakdos.db").write_text("a shopping list " * 100)
    process = await process_harness.run_command("doctor")
    results = parse_check_results(process)
    assert process.exit_code == 1
    assert results["config"].endswith("chmod 600 config.toml")
    assert all(
        results[subject].startswith("FAULT") for subject in ("database", "telegram", "discord")
    )
    assert "restore a backup" in results["database"]
    assert "BotFather" in results["telegram"]
    assert "correct proxy in [discord]" in results["discord"]
    assert "1:secret" not in process.stdout


async def test_doctor_lists_discord_servers_with_missing_permissions(tmp_path, monkeypatch):
    full_page = [build_guild(guild_id, "Fine", INVITE_PERMISSIONS) for guild_id in range(198)]
    full_page += [
        build_guild(198, "Trusting", ADMINISTRATOR),
        build_guild(199, "Strict", INVITE_PERMISSIONS - ATTACH_FILES),
    ]
    outdated_guilds = [
        build_guild(200 + n, f"Old\x1b{n}", INVITE_PERMISSIONS - CREATE_THREADS) for n in range(5)
    ]
    async with open_discord() as discord:
        monkeypatch.setattr(Route, "BASE", f"http://127.0.0.1:{discord.port}/api/v10")
        stub_guild_pages(discord, full_page, outdated_guilds)
        status, message = await run_check("servers", tmp_path, discord={"token": discord.token})
    assert status == "warning"
    assert "Attach Files in 'Strict'; Create Public Threads in 'Old" in message
    assert "and 2 more" in message
    assert not any(text in message for text in ("Fine", "Trusting", "\x1b"))


async def test_doctor_reports_backup_directory_status_and_backup_age(tmp_path):
    database, backup_directory = str(tmp_path / "bot.db"), tmp_path / "copies"

    async def check_backups(directory=backup_directory):
        return await run_check(
            "backups", tmp_path, database=database, backup={"folder": str(directory)}
        )

    async with open_repositories(database):
        assert (await check_backups())[0] == "ok" and not backup_directory.exists()
        assert (await check_backups(f"{database}/copies"))[0] == "FAULT"
        for hours_ago, status in ((30, "warning"), (2, "ok")):
            await BackupDirectory(backup_directory, database).create_backup(
                time.time() - hours_ago * 3600, keep_count=7
            )
            actual_status, message = await check_backups()
            assert actual_status == status and f"{hours_ago}.0 hours old" in message


async def test_doctor_warns_if_the_config_turns_backups_off(tmp_path):
    settings = {"database": str(tmp_path / "bot.db"), "backup": {"folder": ""}}
    status, message = await run_check("backups", tmp_path, **settings)
    assert status == "warning" and 'folder = ""' in message


async def test_doctor_reports_missing_database_then_orphaned_backups(tmp_path):
    path = tmp_path / "bot.db"
    settings = {"database": str(path), "backup": {"folder": str(tmp_path)}}
    backup_file = await play_and_back_up(str(path), tmp_path)
    assert not await run_check("copies", tmp_path, **settings)
    path.unlink()
    status, message = await run_check("database", tmp_path, **settings)
    assert status == "FAULT" and "durakdos restore" in message
    await add_person(str(path), "Eve")
    assert str(backup_file) in (await run_check("copies", tmp_path, **settings))[1]


async def test_doctor_fails_if_a_table_is_missing(tmp_path):
    database = str(tmp_path / "bot.db")
    await add_person(database, "Eve")
    await execute_sql(database, "DROP TABLE titles")
    assert (await run_check("database", tmp_path, database=database))[0] == "FAULT"


async def test_doctor_warns_of_clock_skew(process_harness, monkeypatch):
    monkeypatch.setattr(probes, "time", SimpleNamespace(time=lambda: time.time() - 3600))
    telegram = {"token": process_harness.telegram.token, "api_url": process_harness.telegram.url}
    config = Config(database=":memory:", telegram=telegram)
    *_, (status, subject, message) = [
        result async for result in doctor.run_checks(config, process_harness.directory)
    ]
    assert (status, subject) == ("warning", "clock")
    assert "s slow" in message


async def test_doctor_checks_web_port_and_public_url(process_harness):
    async def check_web(**web):
        return await run_check("page", process_harness.directory, web=web)

    port, public_url = find_free_port(), f"https://{process_harness.closed_address}"
    assert "Set port" in (await check_web(url=public_url))[1]
    assert "Start the bot" in (await check_web(port=port))[1]
    assert "something else" in (await check_web(port=process_harness.telegram.port))[1]
    async with open_app(Config(database=":memory:", web={"port": port})) as app, app.serve_web():
        assert (await check_web(port=port))[0] == "ok"
        status, message = await check_web(port=port, url=public_url)
    assert status == "FAULT" and "nothing answers" in message
