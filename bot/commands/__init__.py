"""Routing of typed commands and button callbacks, the same for every platform and feature."""

from bot.commands.dispatcher import CommandDispatcher
from bot.commands.registry import Command
from bot.commands.request import Group, PlatformQueryError, Reply, Request

__all__ = ["Command", "CommandDispatcher", "Group", "PlatformQueryError", "Reply", "Request"]
