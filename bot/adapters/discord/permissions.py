"""Finds the servers that have not granted every permission in the bot's invite link."""

import asyncio
from collections import defaultdict

import discord

from bot.adapters.discord.connection import build_client_options
from bot.adapters.discord.errors import format_error
from bot.adapters.discord.runner import CHECK_TIMEOUT_SECONDS, REQUIRED_PERMISSIONS
from bot.config import DiscordConfig
from bot.core.errors import OperatorError

_PAGE_SIZE = 200  # Discord lists at most this many servers per request.
_DISPLAY_NAMES = {"read_messages": "View Channels"}  # where discord.py and the Discord app differ


async def find_missing_permissions(config: DiscordConfig) -> dict[str, list[str]]:
    """Map each missing permission to the servers that lack it, ignoring channel overrides."""
    missing: defaultdict[str, list[str]] = defaultdict(list)
    try:
        async with discord.Client(**build_client_options(config)) as client:
            await asyncio.wait_for(
                client.login(config.token.get_secret_value()), CHECK_TIMEOUT_SECONDS
            )
            after_id: int | str | None = None
            while True:
                # discord.py's `fetch_guilds` drops each server's permissions.
                request = client.http.get_guilds(_PAGE_SIZE, after=after_id, with_counts=False)
                servers = await asyncio.wait_for(request, CHECK_TIMEOUT_SECONDS)
                for server in servers:
                    for name in _list_missing_names(
                        discord.Permissions(int(server["permissions"]))
                    ):
                        missing[name].append(server["name"])
                if len(servers) < _PAGE_SIZE:
                    return dict(missing)
                after_id = max(int(server["id"]) for server in servers)
    except Exception as error:
        raise OperatorError(
            f"Discord did not list the bot's servers ({format_error(error)})."
        ) from None


def _list_missing_names(granted: discord.Permissions) -> list[str]:
    if granted.administrator:
        return []
    names = (name for name, is_missing in REQUIRED_PERMISSIONS & ~granted if is_missing)
    return [_DISPLAY_NAMES.get(name) or name.replace("_", " ").title() for name in names]
