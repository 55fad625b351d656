"""The `durakdos setup` command: prompts for tokens, validates them and saves the config."""

import asyncio
import getpass
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from bot.config import DEFAULT_FILE, Config, load
from bot.config.editing import DEFAULT_WEB_PORT, override_section, save_section
from bot.config.loader import format_env_name
from bot.config.schema import describe_validation_error
from bot.core.errors import OperatorError
from bot.server.errors import EXIT_FAILURE, redact_secrets
from bot.server.installation import get_program_path
from bot.server.probes import fetch_bot_identity, silence_library_logs

TOKEN_INSTRUCTIONS = {
    "telegram": """\
  1. Open https://t.me/BotFather and send /newbot.
  2. Choose a name, then a username that ends in "bot".
  3. Copy the token from the answer. Privacy mode can stay on.""",
    "discord": """\
  1. Open https://discord.com/developers/applications and press New Application.
  2. On its Bot page, press Reset Token.
  3. Copy the token. No privileged intent is needed.""",
}
WEB_INTRO = """\
  Players can also open their table as a page, where cards move at once. It is optional, and
  needs a public HTTPS address: docs/operating.md shows how to get one."""
BACKUP_INTRO = """\
  With backups on, the bot copies its database every {hours:g} hours and keeps the last {keep}.
  They show the cards of games in play, so keep them from the players."""


def run_setup(path: Path | None) -> int:
    silence_library_logs()
    file = (path or DEFAULT_FILE).expanduser()
    config = load(file if file.exists() else os.devnull)
    if not os.access(file.resolve().parent, os.W_OK):
        raise OperatorError(f"Cannot save {file}: its folder is missing or not yours to write in.")
    print(f"This connects a bot on Telegram, Discord or both, and saves its token in {file}.")
    bot_names = {
        platform: _configure_platform(platform, config, file) for platform in TOKEN_INSTRUCTIONS
    }
    if not any(bot_names.values()) and not config.platforms:
        print("\nNo token was saved. Run this again when you have one.")
        return EXIT_FAILURE
    _configure_web(config, file)
    _configure_backups(config, file)
    print(_format_next_steps(path, _list_first_commands(config, bot_names)))
    return 0


def _configure_platform(platform: str, config: Config, file: Path) -> str:
    """Prompt until a token is valid or the operator skips. Return the bot's name, or ""."""
    name = platform.title()
    print(f"\n{name}\n{TOKEN_INSTRUCTIONS[platform]}")
    print(f"  If {name} is blocked here, first give a proxy, like socks5://127.0.0.1:1080.")
    default_action = "keep the one you have" if platform in config.platforms else "skip"
    values: dict[str, str] = {}
    while answer := _read_answer(f"{name} token (Enter to {default_action}): "):
        key = "proxy" if "://" in answer else "token"
        try:
            candidate = override_section(config, platform, values | {key: answer})
        except ValidationError as validation_error:
            print(f"  That {describe_validation_error(validation_error)}.")
            continue
        section = getattr(candidate, platform)
        values[key] = section.proxy if key == "proxy" else section.token.get_secret_value()
        if platform not in candidate.platforms:
            print("  Now the token.")
            continue
        try:
            identity = asyncio.run(fetch_bot_identity(platform, candidate))
        except OperatorError as error:
            print(f"  {redact_secrets(str(error), candidate.get_secrets())}")
            print("  Give another token, or a proxy.")
            continue
        save_section(file, platform, values)
        print(f"  Saved. Invite {identity.name} with this link:\n  {identity.invite_url}")
        for variable_name in (format_env_name((platform, saved_key)) for saved_key in values):
            if os.environ.get(variable_name):
                print(f"  {variable_name} is set and wins over the file: unset it.")
        return identity.name
    return ""


def _configure_web(config: Config, file: Path) -> None:
    print(f"\nThe live table\n{WEB_INTRO}")
    while answer := _read_answer(
        "Its https:// address (Enter to leave it as it is): ", is_secret=False
    ):
        try:
            web = override_section(config, "web", {"url": answer}).web
        except ValidationError as error:
            print(f"  That {describe_validation_error(error)}.")
            continue
        port = web.port or DEFAULT_WEB_PORT
        save_section(file, "web", {"port": port, "url": web.url})
        print(f"  Saved. Have your proxy or tunnel pass {web.url} to port {port}.")
        return


def _configure_backups(config: Config, file: Path) -> None:
    backup = config.backup
    print(f"\nBackups\n{BACKUP_INTRO.format(hours=backup.hours, keep=backup.keep)}")
    if backup.folder:
        prompt = f'Another folder, or "off" (Enter to keep them in {backup.folder}): '
    else:
        prompt = 'They are off. A folder, or "yes" for "backups" (Enter to leave them off): '
    while answer := _read_answer(prompt, is_secret=False):
        if backup.folder and answer.lower() in ("y", "yes"):
            return
        try:
            directory = {"y": "backups", "yes": "backups", "n": ""}.get(answer.lower(), answer)
            directory = override_section(config, "backup", {"folder": directory}).backup.folder
        except ValidationError as error:
            print(f"  That {describe_validation_error(error)}.")
            continue
        if redact_secrets(directory) != directory:
            print("  That looks like a token, not a folder.")
            continue
        save_section(file, "backup", {"folder": directory})
        print(f"  Saved. Backups go to {directory}." if directory else "  Saved. Backups are off.")
        return


def _list_first_commands(config: Config, bot_names: Mapping[str, str]) -> list[str]:
    """Return the instruction for opening a first table on each configured platform.

    In a Telegram group, only a command with the bot's username is guaranteed to reach it.
    """
    commands = []
    if bot_names["telegram"] or "telegram" in config.platforms:
        try:
            name = bot_names["telegram"] or asyncio.run(fetch_bot_identity("telegram", config)).name
        except OperatorError:
            name = "@YourBot, with your bot's username"
        commands.append(f"In a Telegram group, send /play{name}")
    if bot_names["discord"] or "discord" in config.platforms:
        commands.append("In a Discord channel, send /play")
    return commands


def _read_answer(prompt: str, is_secret: bool = True) -> str:
    try:
        if is_secret and sys.stdin.isatty():
            return getpass.getpass(prompt.replace("(", "(not shown as you paste; ")).strip()
        print(prompt)
        return input().strip()
    except EOFError:
        return ""


def _format_next_steps(path: Path | None, first_commands: list[str]) -> str:
    argv = [get_program_path(), "run", *(["--config", str(path)] if path else [])]
    play_instructions = "\n  ".join(first_commands)
    if os.environ.get("container") == "oci":  # noqa: SIM112 (the Dockerfile sets it)
        return (
            f"\nStart a container with this same volume. Then open a table:\n  {play_instructions}"
        )
    if sys.platform == "win32":
        command = " ".join(f'"{arg}"' if " " in arg else arg for arg in argv)
        background_advice = (
            "add that command to Task Scheduler, to run whether you are logged on or not."
        )
    else:
        command = shlex.join(argv)
        background_advice = f"nohup {command} >> durakdos.log 2>&1 &"
    return f"""
Start the bot:
  {command}
Then open a table:
  {play_instructions}
To keep it running after you log out:
  {background_advice}
To start it at boot, or keep strangers off it with allowed_chats, see docs/operating.md."""
