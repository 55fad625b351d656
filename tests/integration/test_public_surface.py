"""Tests for the stable public API and commands.

Names may be added to these lists but never removed.
"""

import inspect

import pytest
from typer.main import get_command

import bot.app
import bot.config
import engine
from bot.app import REGISTRY
from bot.cli.commands import build_cli
from tests.support.paths import ROOT

CHAT_COMMANDS = (
    "play join leave addbot deal table hand kick stop pause invite attack defend take transfer "
    "pass match draw lay dos leaderboard stats hint replay rules settings help forgetme cancel "
    "show tournament review moderate"
)
CLI_COMMANDS = (
    "run play replay arena setup doctor backup copy-database rebuild-ratings web review restore"
)
ENGINE_EXPORTS = "replay suggest BadRecord IllegalMove Game View Move Card Event Result"


def test_public_commands_and_engine_exports_exist():
    assert {command.name for command in REGISTRY.menu} >= set(CHAT_COMMANDS.split())
    assert get_command(build_cli()).commands.keys() >= set(CLI_COMMANDS.split())
    assert set(engine.__all__) >= set(ENGINE_EXPORTS.split())
    assert list(inspect.signature(engine.suggest).parameters)[:3] == ["view", "level", "seed"]


async def test_the_bot_can_be_embedded(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('database = ":memory:"')
    async with bot.app.open_app(bot.config.load(path)) as app:
        assert app.discord_client() is not app.discord_client()


@pytest.mark.parametrize("command", REGISTRY.menu, ids=lambda command: command.name)
def test_player_guide_documents_every_command(command):
    assert f"`/{command.name}" in (ROOT / "docs" / "playing.md").read_text("utf-8")
