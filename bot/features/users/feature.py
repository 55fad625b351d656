"""Registers the users feature."""

from dataclasses import replace

from bot.commands.context import Context
from bot.commands.registry import Command, Feature
from bot.commands.services import Services
from bot.core import Channel
from bot.core.clock import ClockJump
from bot.core.events import ChatIdChanged, ChatLost, ChatMigrated
from bot.features.users import commands as handlers
from bot.features.users import identity
from bot.features.users.repository import UserRepository
from bot.features.users.session_tokens import SessionTokens
from bot.i18n import N_

ERROR_MESSAGES = {
    "unknown_player": N_(
        "I know of no finished game of theirs here. Name a player by @username or a mention."
    ),
    "several_players": N_("Several players here have that name. Use their @username or a mention."),
}

_COMMANDS = (
    Command(
        "settings",
        handlers.show_settings,
        N_("Language, turn limit and pictures"),
        menu_position=70,
        allows_anonymous=True,
    ),
    Command(
        "forgetme",
        handlers.confirm_erasure,
        N_("Remove your name and record"),
        menu_position=99,
        in_groups=False,
    ),
)


class UsersFeature(Feature):
    commands = _COMMANDS
    buttons = frozendict(
        chat=handlers.handle_chat_settings,
        mine=handlers.handle_personal_settings,
        forget=handlers.handle_erasure,
    )
    unrestricted_actions = frozenset({"forgetme", "forget"})
    error_messages = ERROR_MESSAGES

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._repository = services[UserRepository]
        services.add(SessionTokens(self._repository, services.clock))
        services.add(identity.MigrationCheckLimiter())
        services.events.subscribe(ChatIdChanged, self._migrate_chat)
        services.events.subscribe(ChatLost, self._remove_channel)

    def handle_clock_jump(self, jump: ClockJump) -> None:
        self._services[SessionTokens].handle_clock_jump(jump)

    async def load_context(self, ctx: Context) -> None:
        if not ctx.is_identified:
            await identity.load_identity(ctx)

    async def _migrate_chat(self, event: ChatIdChanged) -> None:
        platform, old_id, new_id = event.platform, event.old_id, event.new_id
        chat_id = await self._repository.migrate_chat(platform, old_id, new_id)
        await self._services.events.publish(ChatMigrated(platform, old_id, new_id, chat_id))

    async def _remove_channel(self, event: ChatLost) -> None:
        """Remove a deleted channel from those to which a chat restricts its games."""
        if not event.channel_id:
            return
        chat = await self._repository.find_chat(Channel(event.platform, event.group_id))
        if chat and event.channel_id in chat.channel_ids:
            others = tuple(channel for channel in chat.channel_ids if channel != event.channel_id)
            await self._repository.update_chat(
                chat.id, lambda chat: replace(chat, channel_ids=others)
            )
