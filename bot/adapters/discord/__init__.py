"""The Discord adapter, which receives interactions and sends screens."""

from bot.adapters.discord.client import create_client
from bot.adapters.discord.runner import check_token, run_adapter
from bot.adapters.discord.virtual_time import follow_virtual_time

__all__ = ["check_token", "create_client", "follow_virtual_time", "run_adapter"]
