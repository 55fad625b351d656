"""Acknowledges slash commands and button presses, dispatches them and shows the reply."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

import discord

from bot.adapters.discord.errors import guard_api_call
from bot.adapters.discord.markup import PLATFORM, build_edit_options, build_post_options
from bot.adapters.discord.sender import DiscordSender
from bot.commands import Command, CommandDispatcher, Group, Reply, Request
from bot.core import Channel, PrivateScreen, PublicScreen, Screen, User
from bot.core.logs import get_logger
from bot.core.text import replace_surrogates, truncate_text
from bot.delivery import Delivery
from bot.delivery.send_queue import log_rejected_send
from bot.delivery.sender import AttachmentRejectedError, SendError

log = get_logger(__name__)

MAX_CHOICES = 25
MAX_CHOICE_LENGTH = 100
ACK_TIMEOUT_SECONDS = 5.0  # Discord's own deadline is 3 seconds.
_MENTION_PATTERN = re.compile(r"<@!?(\d+)>")
_MODERATOR_PERMISSIONS = discord.Permissions(
    manage_messages=True, manage_threads=True, moderate_members=True
)


class InteractionHandler:
    def __init__(
        self, dispatcher: CommandDispatcher, delivery: Delivery, sender: DiscordSender
    ) -> None:
        self._dispatcher, self._delivery, self._sender = dispatcher, delivery, sender

    async def handle_command(
        self, interaction: discord.Interaction, command: Command, text: str
    ) -> None:
        # The response's visibility must be chosen before the reply is known, and cannot be changed.
        ephemeral = bool(interaction.guild_id) and not command.is_public
        if not await _acknowledge_interaction(interaction, ephemeral=ephemeral):
            return
        request = _build_request(interaction)
        if mention := _MENTION_PATTERN.search(text):
            request = replace(request, mentioned_user=User(PLATFORM, mention[1]))
        reply = await self._dispatcher.handle_command(
            request, command.name, replace_surrogates(text)
        )
        screen = reply.screen
        if screen is None or (
            ephemeral
            and isinstance(screen, PublicScreen)
            and await self._delivery.send_reply(screen)
        ):
            await _delete_response(interaction)
        elif not ephemeral and _requires_ephemeral(interaction, reply):
            # Until the deferred response is edited, a follow-up would replace it and be public.
            try:
                async with guard_api_call(interaction.client):
                    await interaction.edit_original_response(content="…")
                await self._send_followup(interaction, reply, screen, ephemeral=True)
            finally:
                await _delete_response(interaction)
        else:
            await self._edit_response(interaction, reply, screen)

    async def handle_callback(self, interaction: discord.Interaction, data: str) -> None:
        if not (source_message := interaction.message):
            return
        # After this call the original response is the button's message, which may be the board.
        acknowledged = await _acknowledge_interaction(interaction, ephemeral=False)
        message_ref = self._sender.build_message_ref(interaction, source_message)
        if acknowledged:
            self._sender.renew_ephemeral(message_ref, interaction, None)
        # A stale button is detected from its data, so the callback is dispatched even if the
        # acknowledgement failed.
        reply = await self._dispatcher.handle_callback(
            replace(_build_request(interaction), message_ref=message_ref), data
        )
        if not (screen := reply.screen) or not acknowledged:
            return
        is_public = bool(interaction.guild_id) and not source_message.flags.ephemeral
        if reply.edit_source and not (is_public and isinstance(screen, PrivateScreen)):
            await self._edit_response(interaction, reply, screen)
        elif isinstance(screen, PrivateScreen):
            ephemeral = _requires_ephemeral(interaction, reply) or reply.is_notice
            await self._send_followup(interaction, reply, screen, ephemeral=ephemeral)
        elif not await self._delivery.send_reply(screen):
            await self._send_followup(interaction, reply, screen, ephemeral=True)

    async def handle_direct_message(self, message: discord.Message) -> None:
        author, (first_word, *rest) = (
            message.author,
            replace_surrogates(message.content).split(maxsplit=1),
        )
        request = Request(
            user=User(PLATFORM, str(author.id)),
            name=replace_surrogates(author.global_name or author.name),
            username=replace_surrogates(author.name),
            channel=None,
            id=str(message.id),
            has_slash=first_word.startswith("/"),
        )
        reply = await self._dispatcher.handle_command(
            request, first_word.removeprefix("/"), "".join(rest)
        )
        message_ref = ""
        while reply.screen and (
            message_ref := await self._delivery.send_screen(reply.screen, message_ref)
        ):
            reply = await reply.next_reply() if reply.next_reply else Reply()

    async def list_completions(
        self, interaction: discord.Interaction, command: Command, text: str
    ) -> list[discord.app_commands.Choice[str]]:
        text = replace_surrogates(text)
        choices = await self._dispatcher.list_completions(
            _build_request(interaction), command.name, text
        )
        return [
            discord.app_commands.Choice(name=truncate_text(label, MAX_CHOICE_LENGTH), value=value)
            for label, value in choices[:MAX_CHOICES]
            if 0 < len(value) <= MAX_CHOICE_LENGTH
        ]

    async def _edit_response(
        self, interaction: discord.Interaction, reply: Reply, screen: Screen
    ) -> None:
        """Show the screen as the interaction's original response."""

        async def send(png: bytes | None) -> discord.Message:
            return await interaction.edit_original_response(
                **build_edit_options(screen, png, self._sender.command_ids)
            )

        try:
            message = await self._send_screen(interaction, screen, send)
        except AttachmentRejectedError as error:
            if not (isinstance(screen, PublicScreen) and reply.fallback):
                raise
            log_rejected_send(screen.address, error, "send_in_private")
            await self._delivery.send_reply(screen.to_private(_get_user(interaction)))
            await self._edit_response(interaction, Reply(), reply.fallback)
        else:
            await self._register_hand_message(interaction, reply, message, None)
            await self._show_continuations(interaction, reply, interaction.edit_original_response)

    async def _send_followup(
        self, interaction: discord.Interaction, reply: Reply, screen: Screen, *, ephemeral: bool
    ) -> None:
        async def send(png: bytes | None) -> discord.Message:
            options = build_post_options(screen, png, self._sender.command_ids)
            return await interaction.followup.send(**options, ephemeral=ephemeral, wait=True)

        message = await self._send_screen(interaction, screen, send)
        await self._register_hand_message(interaction, reply, message, message.id)
        edit = partial(interaction.followup.edit_message, message.id)
        await self._show_continuations(interaction, reply, edit)

    async def _show_continuations(
        self,
        interaction: discord.Interaction,
        reply: Reply,
        edit: Callable[..., Awaitable[discord.Message]],
    ) -> None:
        def edit_screen(screen: Screen, png: bytes | None) -> Awaitable[discord.Message]:
            return edit(**build_edit_options(screen, png, self._sender.command_ids))

        while reply.next_reply:
            reply = await reply.next_reply()
            if screen := reply.screen:
                await self._send_screen(interaction, screen, partial(edit_screen, screen))

    async def _send_screen(
        self,
        interaction: discord.Interaction,
        screen: Screen,
        send: Callable[[bytes | None], Awaitable[discord.Message]],
    ) -> discord.Message:
        png = await self._delivery.render_png(screen)
        try:
            async with guard_api_call(interaction.client, has_attachment=bool(png or screen.file)):
                return await send(png)
        except AttachmentRejectedError as error:
            if not png:
                raise
            log_rejected_send(screen.address, error, "send_as_text")
            async with guard_api_call(interaction.client):
                return await send(None)

    async def _register_hand_message(
        self,
        interaction: discord.Interaction,
        reply: Reply,
        message: discord.Message,
        followup_id: int | None,
    ) -> None:
        if reply.hand_table_id:
            message_ref = self._sender.build_message_ref(interaction, message)
            self._sender.renew_ephemeral(message_ref, interaction, followup_id)
            await self._delivery.reconciler.handle_message_used(
                reply.hand_table_id,
                _get_user(interaction),
                message_ref,
                _build_request(interaction).channel,
            )


def _requires_ephemeral(interaction: discord.Interaction, reply: Reply) -> bool:
    """Return whether `reply` must be ephemeral.

    In a DM only a hand must be, because the bot may be unable to edit an ordinary response later.
    """
    is_private = isinstance(reply.screen, PrivateScreen)
    return is_private and bool(interaction.guild_id or reply.hand_table_id)


async def _acknowledge_interaction(interaction: discord.Interaction, *, ephemeral: bool) -> bool:
    """Defer the response, and return whether that succeeded."""
    try:
        async with guard_api_call(interaction.client, timeout_seconds=ACK_TIMEOUT_SECONDS):
            await interaction.response.defer(ephemeral=ephemeral)
    except SendError as error:
        log.warning("unacknowledged", platform="discord", error=error)
        return False
    return True


async def _delete_response(interaction: discord.Interaction) -> None:
    async with guard_api_call(interaction.client):
        await interaction.delete_original_response()


class _DiscordGroup(Group):
    has_threads = True

    def __init__(self, interaction: discord.Interaction) -> None:
        self._interaction, self._guild_id = interaction, interaction.guild_id

    async def create_thread(self, name: str) -> str:
        channel, permissions = self._interaction.channel, self._interaction.app_permissions
        allowed = permissions.administrator or (
            permissions.create_public_threads and permissions.send_messages_in_threads
        )
        # In an announcement channel a thread can start only from a message.
        if not allowed or not isinstance(channel, discord.TextChannel) or channel.is_news():
            return ""
        try:
            async with guard_api_call(
                self._interaction.client, timeout_seconds=ACK_TIMEOUT_SECONDS
            ):
                thread_type = discord.ChannelType.public_thread
                return str((await channel.create_thread(name=name, type=thread_type)).id)
        except SendError as error:
            log_rejected_send(Channel(PLATFORM, str(self._guild_id)), error, "play_in_channel")
            return ""

    def get_channel_url(self, channel_id: str) -> str:
        return f"https://discord.com/channels/{self._guild_id}/{channel_id}"


def _get_user(interaction: discord.Interaction) -> User:
    return User(PLATFORM, str(interaction.user.id))


def _build_request(interaction: discord.Interaction) -> Request:
    request = Request(
        user=_get_user(interaction),
        name=replace_surrogates(interaction.user.global_name or interaction.user.name),
        username=replace_surrogates(interaction.user.name),
        supports_live_reply=True,
        channel=None,
        locale=interaction.locale.value,
        id=str(interaction.id),
    )
    guild, channel = interaction.guild, interaction.channel
    if not guild or not channel:
        return request

    async def is_admin() -> bool:
        return interaction.permissions.manage_guild or interaction.permissions.administrator

    permissions = interaction.app_permissions
    in_thread = isinstance(channel, discord.Thread)
    can_send = permissions.send_messages_in_threads if in_thread else permissions.send_messages
    title = " › ".join(filter(None, (guild.name, getattr(channel, "name", ""))))
    return replace(
        request,
        channel=Channel(PLATFORM, str(guild.id), str(channel.id)),
        title=replace_surrogates(title),
        channel_url=channel.jump_url,
        is_admin=is_admin,
        is_moderator=bool(interaction.permissions & _MODERATOR_PERMISSIONS),
        nickname=replace_surrogates(getattr(interaction.user, "nick", None) or ""),
        parent_channel_id=str(channel.parent_id) if isinstance(channel, discord.Thread) else None,
        group=_DiscordGroup(interaction),
        supports_ephemeral=True,
        supports_group_hand=True,
        can_post=permissions.administrator or (permissions.view_channel and can_send),
    )
