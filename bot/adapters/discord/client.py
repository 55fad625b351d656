"""The Discord client, which forwards gateway events to the command dispatcher."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import discord

from bot.adapters.discord.connection import build_client_options, build_rate_limit_trace
from bot.adapters.discord.errors import format_error
from bot.adapters.discord.interactions import InteractionHandler
from bot.adapters.discord.markup import PLATFORM
from bot.adapters.discord.sender import DiscordSender
from bot.adapters.discord.slash_commands import DescriptionTranslator, build_slash_command
from bot.commands import Command, CommandDispatcher, Request
from bot.config import DiscordConfig
from bot.core import Channel, User
from bot.core.logs import get_logger
from bot.core.text import replace_surrogates
from bot.delivery import Delivery
from bot.delivery.sender import SendError

log = get_logger(__name__)

RESERVED_LOGIN_COUNT = 50  # Discord resets the token of a bot that exceeds its daily login limit.
CLOSE_TIMEOUT_SECONDS = 10.0


class DiscordClient(discord.AutoShardedClient):
    def __init__(
        self, dispatcher: CommandDispatcher, delivery: Delivery, config: DiscordConfig
    ) -> None:
        trace = build_rate_limit_trace(self._record_rate_limit)
        super().__init__(shard_count=1, http_trace=trace, **build_client_options(config))
        self._dispatcher, self._delivery = dispatcher, delivery
        self._sender = DiscordSender(self)
        self._interactions = InteractionHandler(dispatcher, delivery, self._sender)
        self._handler_tasks: set[asyncio.Task[Any] | None] = set()
        self._connected_shard_ids: set[int] = set()
        self._is_closing = False
        self.tree = discord.app_commands.CommandTree(self)
        for command in dispatcher.registry.menu:
            self.tree.add_command(
                build_slash_command(
                    command, self._handle_command, self._interactions.list_completions
                )
            )

    async def setup_hook(self) -> None:
        await self.tree.set_translator(DescriptionTranslator())
        try:
            self._sender.command_ids = {synced.name: synced.id for synced in await self.tree.sync()}
        except (discord.HTTPException, discord.RateLimited) as error:
            # A 5xx or 401 response is re-raised, so that the runner handles it as a failed login.
            if isinstance(error, discord.HTTPException) and (
                error.status >= 500 or error.status == 401
            ):
                raise
            log.warning("commands_refused", platform="discord", error=format_error(error))
        # Messages can be sent now, but no interaction arrives until the gateway connects.
        await self._dispatcher.handle_connection_change(PLATFORM, False)
        if not self._is_closing:
            self._delivery.attach_sender(PLATFORM, self._sender)

    def _record_rate_limit(self, seconds: float) -> None:
        self._delivery.queues[PLATFORM].record_rate_limit(PLATFORM, "unknown", seconds)

    async def connect(self, *, reconnect: bool = True) -> None:
        login_limits = await self.fetch_session_start_limits()
        if login_limits.remaining <= RESERVED_LOGIN_COUNT:
            seconds = login_limits.reset_after / 1000
            log.warning("logins_nearly_spent", platform="discord", wait_seconds=f"{seconds:.0f}")
            await asyncio.sleep(seconds)
        self.shard_count = None  # type: ignore[assignment]  # Discord supplies the count
        await super().connect(reconnect=reconnect)

    async def close(self) -> None:
        if not self._is_closing:
            self._is_closing = True
            if tasks := {task for task in self._handler_tasks if task}:
                await asyncio.wait(tasks, timeout=CLOSE_TIMEOUT_SECONDS)
            # A newer client may have attached its own sender.
            if self._delivery.queues[PLATFORM].sender is self._sender:
                self._delivery.detach_sender(PLATFORM)
                await self._dispatcher.handle_connection_change(PLATFORM, False)
                await self._delivery.drain_sends()
        if isinstance(self.loop, asyncio.AbstractEventLoop):  # Otherwise the client never started.
            await super().close()

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if interaction.type is discord.InteractionType.component and interaction.data:
            data = replace_surrogates(str(interaction.data.get("custom_id")))
            await self._run_handler(self._interactions.handle_callback(interaction, data))

    async def on_message(self, message: discord.Message) -> None:
        """Handle a direct message as a command, with or without a slash."""
        if not (message.guild or message.author.bot) and message.content.strip():
            await self._run_handler(self._interactions.handle_direct_message(message))

    async def _handle_command(
        self, interaction: discord.Interaction, command: Command, text: str
    ) -> None:
        await self._run_handler(self._interactions.handle_command(interaction, command, text))

    async def _run_handler(self, handler: Coroutine[Any, Any, None]) -> None:
        if self._is_closing:
            handler.close()
            return
        task = asyncio.current_task()
        self._handler_tasks.add(task)
        try:
            await handler
        except SendError as error:
            log.warning("unanswered", platform="discord", error=error)
        finally:
            self._handler_tasks.discard(task)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        for channel in (guild.system_channel, *guild.text_channels):
            if channel and channel.permissions_for(guild.me).send_messages:
                break
        else:
            return
        reply = await self._dispatcher.handle_bot_added(
            Request(
                user=User(PLATFORM, str(guild.owner_id)),
                name="",
                is_anonymous=True,
                channel=Channel(PLATFORM, str(guild.id), str(channel.id)),
                locale=guild.preferred_locale.value,
                title=replace_surrogates(guild.name),
            )
        )
        if reply.screen:
            await self._delivery.send_reply(reply.screen)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        await self._dispatcher.handle_chat_lost(PLATFORM, str(guild.id))

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._dispatcher.handle_chat_lost(PLATFORM, str(channel.guild.id), str(channel.id))

    async def on_raw_thread_delete(self, thread: discord.RawThreadDeleteEvent) -> None:
        await self._dispatcher.handle_chat_lost(
            PLATFORM, str(thread.guild_id), str(thread.thread_id)
        )

    async def on_thread_join(self, thread: discord.Thread) -> None:
        self._delivery.reconciler.retry_boards(PLATFORM, str(thread.guild.id))

    async def on_guild_channel_update(self, _: object, channel: discord.abc.GuildChannel) -> None:
        self._delivery.reconciler.retry_boards(PLATFORM, str(channel.guild.id))

    async def on_shard_connect(self, shard_id: int) -> None:
        await self._set_connected_shards(self._connected_shard_ids | {shard_id})

    async def on_shard_resumed(self, shard_id: int) -> None:
        await self._set_connected_shards(self._connected_shard_ids | {shard_id})

    async def on_shard_disconnect(self, shard_id: int) -> None:
        await self._set_connected_shards(self._connected_shard_ids - {shard_id})

    async def _set_connected_shards(self, shard_ids: set[int]) -> None:
        was_connected, is_connected = (
            len(ids) == self.shard_count for ids in (self._connected_shard_ids, shard_ids)
        )
        self._connected_shard_ids = shard_ids
        if is_connected != was_connected and not self._is_closing:
            log.info("connected" if is_connected else "outage", platform="discord")
            await self._dispatcher.handle_connection_change(PLATFORM, is_connected)


def create_client(
    dispatcher: CommandDispatcher, delivery: Delivery, config: DiscordConfig
) -> discord.Client:
    """Create a client that attaches to `delivery` on login and detaches on close."""
    return DiscordClient(dispatcher, delivery, config)
