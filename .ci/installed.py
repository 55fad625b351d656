"""Smoke-tests an installed durakdos.

Run it with the installation's Python, passing the checkout's path as the argument.
"""

import asyncio
import io
import os
import subprocess
import sys
from pathlib import Path

from PIL import Image

import bot
from bot.games import GAME_DEFINITIONS
from bot.i18n import LANGUAGES, Translator
from bot.repositories import open_repositories
from bot.storage.maintenance import inspect_database

checkout, site_packages = Path(sys.argv[1]), Path(bot.__file__).parents[1]
assert site_packages.is_relative_to(sys.prefix), f"bot was imported from {site_packages}"

list_files_command = [
    "git",
    "-C",
    checkout,
    "ls-tree",
    "-r",
    "--name-only",
    "HEAD",
    "bot",
    "engine",
]
missing_files = [
    name
    for name in subprocess.check_output(list_files_command, text=True).splitlines()
    if not (site_packages / name).exists()
]
assert not missing_files, f"not installed: {missing_files}"

for name, definition in GAME_DEFINITIONS.items():
    output = subprocess.check_output(
        [Path(sys.executable).with_name("durakdos"), "play", name],
        stdin=subprocess.DEVNULL,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"},
        timeout=300,
    ).decode()
    assert any(symbol in output for symbol in "♣♦♥♠🔴🟢🔵🟡"), (
        f"no card was shown in {name}:\n{output}"
    )
    manuals = {
        tuple(definition.tutorial.format_manual(Translator(language))) for language in LANGUAGES
    }
    for language in LANGUAGES:
        picture = Image.open(
            io.BytesIO(definition.tutorial.build_example_picture(Translator(language)).render_png())
        )
        assert len(picture.convert("RGB").getcolors(2**24)) > 8, "the picture is blank"
    assert len(manuals) == len(LANGUAGES), f"a translation of {name} is missing"


async def migrate_new_database():
    database = str(Path(sys.prefix, "new.db"))
    async with open_repositories(database) as repositories:
        assert await repositories.tables.list_tables() == []
    return await inspect_database(database)


print("Played both games and drew them in each language;", asyncio.run(migrate_new_database()))
