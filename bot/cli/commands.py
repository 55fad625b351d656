"""The CLI commands and their options. Their code is imported lazily, for fast startup."""

import os
import sys
from pathlib import Path
from typing import Annotated
lazy import threading
lazy import webbrowser

import typer

from bot.cli.arena import arena
from bot.cli.play import play
from bot.cli.replay import replay
from bot.cli.review import review
lazy from bot.cli import database
lazy from bot.cli.doctor import run_doctor
lazy from bot.cli.setup import run_setup
lazy from bot.config import load
lazy from bot.config.editing import enable_web
lazy from bot.server.errors import require_token
lazy from bot.server.installation import get_program_path, get_version
lazy from bot.server.lifecycle import run_server

_DISPLAY_VARIABLES = {"DISPLAY", "WAYLAND_DISPLAY"}

ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings to use in place of ./config.toml."),
]


def build_cli() -> typer.Typer:
    cli = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,  # They can print locals, including tokens.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    cli.callback(invoke_without_command=True)(start)
    for command in (play, replay, review, arena):
        cli.command(rich_help_panel="Play")(command)
    for host_command in (run, web, setup, doctor, backup, restore, copy_database, rebuild_ratings):
        cli.command(rich_help_panel="Host")(host_command)
    return cli


def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Durak and DOS on Telegram, on Discord and in the terminal.

    With no command: `run` if there is a token, and otherwise `play`.
    """
    if version:
        print("durakdos", get_version())
        raise typer.Exit
    if context.invoked_subcommand:
        return
    if (settings := load()).platforms or settings.web.port:
        run()
    else:
        program = get_program_path()
        print(f"No bot token yet, so this table is local. To connect a bot: {program} setup")
        print(f"To play in a browser: {program} web\n")
        play()


def run(config: ConfigFile = None) -> None:
    """Host games on each platform that has a token."""
    settings = load(config)
    require_token(settings)
    raise typer.Exit(run_server(settings))


def web(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="The port; 8080 unless set.")
    ] = None,
    host: Annotated[str | None, typer.Option(metavar="H", help="The address to listen on.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    config: ConfigFile = None,
) -> None:
    """As `run`, with the live table on. It needs no token."""
    settings = enable_web(load(config), port, host)
    raise typer.Exit(run_server(settings, lambda url: _announce_url(url, browser)))


def _announce_url(url: str, open_browser: bool) -> None:
    print(f"The table is at {url}  (Ctrl-C stops it)", flush=True)
    # Without a display, `webbrowser` would start a text browser in this terminal.
    has_display = sys.platform in ("win32", "darwin") or _DISPLAY_VARIABLES & {*os.environ}
    if open_browser and (has_display or os.environ.get("BROWSER")):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def setup(config: ConfigFile = None) -> None:
    """Get a token, check it and save it."""
    raise typer.Exit(run_setup(config))


def doctor(config: ConfigFile = None) -> None:
    """Check the config, database, tokens and proxies, and show the invite links."""
    raise typer.Exit(run_doctor(config))


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The SQLite file to write.")],
    config: ConfigFile = None,
) -> None:
    """Save a copy of the database, even while games run."""
    database.create_backup(load(config), file)


def restore(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A backup; the newest unless named.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Replace the database with a backup, and keep the replaced one. Stop the bot first."""
    database.restore_backup(load(config), file)


def copy_database(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A SQLite file or a URL.")],
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A new or empty database.")],
) -> None:
    """Copy one database into another, as from SQLite to PostgreSQL."""
    database.copy_to_target(source, target)


def rebuild_ratings(config: ConfigFile = None) -> None:
    """Work out every rating again from the stored results."""
    database.rebuild_ratings(load(config))
