import re
from importlib import metadata

import pytest


@pytest.mark.skipif(not list(metadata.distributions(name="durakdos")), reason="not installed")
async def test_version_option_prints_package_version(process_harness):
    assert (
        await process_harness.run_command("--version")
    ).stdout == f"durakdos {metadata.version('durakdos')}\n"


async def test_help_lists_every_command_without_loading_the_heavy_libraries(process_harness):
    process = await process_harness.run_command("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    for command in ("run", "play", "replay", "arena", "setup", "doctor", "backup", "copy-database"):
        assert command in process.stdout
    imported_modules = set(re.findall(r"\| +(\w+)$", process.stderr, re.MULTILINE))
    assert "typer" in imported_modules
    assert not imported_modules & {
        "aiohttp",
        "discord",
        "telegram",
        "sqlalchemy",
        "PIL",
        "pydantic",
    }


async def test_no_token_starts_terminal_game_in_utf8_under_any_code_page(process_harness):
    process = await process_harness.run_command(env={"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"})
    assert (process.exit_code, process.stderr) == (0, "")
    assert re.search("To connect a bot: .*durakdos setup", process.stdout)
    assert "♠" in process.stdout
    assert not list(process_harness.directory.iterdir())
