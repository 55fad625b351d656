import stat

from bot.config import load
from tests.support.discord.loopback import open_discord
from tests.support.process_harness import posix_only
from tests.support.proxy import open_proxy

INVALID_TOKEN = "123456789:a-wrong-token"


@posix_only
async def test_setup_saves_only_valid_tokens_with_mode_600(process_harness):
    token = process_harness.telegram.token
    async with open_discord() as discord:
        stdin_text = f"what?\n{INVALID_TOKEN}\n  '{token}' \r\n{discord.token}\n"
        process = await process_harness.run_command("setup", typed=stdin_text, discord=discord)
    assert (process.exit_code, process.stderr) == (0, "")
    for expected_text in (
        "BotFather",
        "is not a token",
        "refused",
        "?startgroup",
        "client_id=42",
        "nohup",
    ):
        assert expected_text in process.stdout
    assert "send /play@DurakDosBot\n" in process.stdout
    assert not any(secret in process.stdout for secret in (token, INVALID_TOKEN, discord.token))
    (config_path,) = process_harness.directory.iterdir()
    assert stat.S_IMODE(config_path.stat().st_mode) == 0o600
    assert load(config_path).get_secrets() == {token, discord.token}
    assert load(config_path).backup_directory == str(process_harness.directory / "backups")


async def test_setup_saves_proxy_and_preserves_existing_config(process_harness):
    config_path = process_harness.directory / "mine.toml"
    config_path.write_text(
        '# наш бот\nlanguage = "ru"\n[Telegram]\nToken = "" # mine\n', "utf-8-sig"
    )
    async with open_proxy(("me", "p@ssword")) as proxy:
        stdin_text = f"{proxy.get_url('socks5')}\n{process_harness.telegram.token}\n"
        process = await process_harness.run_command(
            "setup", "--config", config_path, typed=stdin_text
        )
    assert process.exit_code == 0
    assert proxy.has_relayed("getMe")
    assert "ssword" not in process.stdout
    config = load(config_path)
    assert (config.language, config.platforms) == ("ru", ("telegram",))
    assert config.telegram.proxy == proxy.get_url("socks5")
    assert "# наш бот" in config_path.read_text("utf-8")
    assert "# mine" in config_path.read_text("utf-8")


async def test_setup_without_a_token_writes_nothing(process_harness):
    process = await process_harness.run_command("setup")
    assert process.exit_code == 1
    assert "No token was saved" in process.stdout
    assert not list(process_harness.directory.iterdir())


async def test_second_setup_prompts_for_https_url_and_backups(process_harness):
    token = process_harness.telegram.token
    stdin_text = f"\n\nhttp://cards.invalid\n HTTPS://Cards.Invalid/ \n{token}\nYes\n"
    (process_harness.directory / "config.toml").write_text('[backup]\nfolder = ""\n')
    process = await process_harness.run_command(
        "setup", typed=stdin_text, telegram__token=token, env={"container": "oci"}
    )
    assert "Start a container" in process.stdout and "nohup" not in process.stdout
    assert "send /play@DurakDosBot\n" in process.stdout
    assert load(process_harness.directory / "config.toml").backup.folder == str(
        process_harness.directory / "backups"
    )
    assert "must be a URL like https" in process.stdout
    assert load(process_harness.directory / "config.toml").web.public_url == "https://cards.invalid"


async def test_setup_turns_backups_off_on_request(process_harness):
    await process_harness.run_command("setup", typed=f"{process_harness.telegram.token}\n\n\nno\n")
    config = load(process_harness.directory / "config.toml")
    assert config.platforms and not config.backup_directory
