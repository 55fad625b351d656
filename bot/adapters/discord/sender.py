"""Posts, edits and deletes Discord messages.

A message reference encodes its audience, so that an edit cannot show a screen to the wrong reader:
`MESSAGE` in a server, `USER/CHANNEL/MESSAGE` in a DM, `~USER/MESSAGE` if it is ephemeral.
"""

from collections import OrderedDict
from dataclasses import dataclass

import discord

from bot.adapters.discord.errors import guard_api_call
from bot.adapters.discord.markup import build_edit_options, build_post_options
from bot.core import Address, Channel, Screen, User
from bot.core.clock import get_elapsed_seconds
from bot.delivery.sender import EPHEMERAL_PREFIX, MessageNotFoundError, RateLimit, RateLimits

RATE_LIMITS = RateLimits(
    overall=(RateLimit(45, 1),),  # The limit of 50 also counts greetings and opening DMs.
    group=(RateLimit(5, 5),),
    private=(RateLimit(5, 5),),
    board_edit_seconds=1.25,  # Uses four of a channel's five sends.
    per_channel=True,
)
TOKEN_TTL_SECONDS = 15 * 60
MAX_CACHED_DM_CHANNELS = 50_000


@dataclass(frozen=True, slots=True)
class _EphemeralHandle:
    """An ephemeral message can be changed only through a recent interaction's token."""

    interaction: discord.Interaction
    followup_id: int | None  # None if it is the interaction's "original response"
    expires_at: float  # on the `get_elapsed_seconds` clock


class DiscordSender:
    rate_limits = RATE_LIMITS

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self.command_ids: dict[str, int] = {}  # by command name; set after registration
        self._ephemerals: OrderedDict[str, _EphemeralHandle] = OrderedDict()
        # discord.py caches only 128 DM channels, and Discord rate-limits opening them.
        self._dm_channel_ids: OrderedDict[str, int] = OrderedDict()

    async def post_message(self, screen: Screen, png: bytes | None) -> str:
        recipient = screen.address
        async with guard_api_call(self._client, has_attachment=bool(png or screen.file)):
            channel_id = (
                int(recipient.channel_id)
                if isinstance(recipient, Channel)
                else await self._open_dm(recipient)
            )
            sent = await self._client.get_partial_messageable(channel_id).send(
                **build_post_options(screen, png, self.command_ids)
            )
        return (
            str(sent.id)
            if isinstance(recipient, Channel)
            else f"{recipient.id}/{channel_id}/{sent.id}"
        )

    async def edit_message(self, message_ref: str, screen: Screen, png: bytes | None) -> None:
        async with guard_api_call(self._client, has_attachment=bool(png), is_edit=True):
            if not message_ref.startswith(EPHEMERAL_PREFIX):
                await self._get_partial_message(screen.address, message_ref).edit(
                    **build_edit_options(screen, png, self.command_ids)
                )
            elif (ephemeral := self._get_ephemeral(screen.address, message_ref)).followup_id:
                webhook = ephemeral.interaction.followup
                await webhook.edit_message(
                    ephemeral.followup_id, **build_edit_options(screen, png, self.command_ids)
                )
            else:
                await ephemeral.interaction.edit_original_response(
                    **build_edit_options(screen, png, self.command_ids)
                )

    async def delete_message(self, address: Address, message_ref: str) -> None:
        async with guard_api_call(self._client, is_edit=True):
            if not message_ref.startswith(EPHEMERAL_PREFIX):
                await self._get_partial_message(address, message_ref).delete()
            elif (ephemeral := self._get_ephemeral(address, message_ref)).followup_id:
                await ephemeral.interaction.followup.delete_message(ephemeral.followup_id)
            else:
                await ephemeral.interaction.delete_original_response()

    def build_link(self, payload: str) -> str:
        # Discord links cannot carry a payload, so link to the bot's profile, which has a Message
        # button.
        return f"https://discord.com/users/{self._client.user.id if self._client.user else ''}"

    def build_share_link(self, payload: str, text: str) -> str:
        return ""

    def build_message_ref(self, interaction: discord.Interaction, message: discord.Message) -> str:
        """Return the reference of `message`, the source of `interaction` or a response to it."""
        user_id = str(interaction.user.id)
        if message.flags.ephemeral:
            return f"{EPHEMERAL_PREFIX}{user_id}/{message.id}"
        if interaction.guild_id:
            return str(message.id)
        self._cache_dm_channel(user_id, message.channel.id)
        return f"{user_id}/{message.channel.id}/{message.id}"

    def renew_ephemeral(
        self, message_ref: str, interaction: discord.Interaction, followup_id: int | None
    ) -> None:
        """Use the token of `interaction` for later changes to `message_ref`, if it is ephemeral."""
        if not message_ref.startswith(EPHEMERAL_PREFIX):
            return
        now = get_elapsed_seconds()
        self._ephemerals[message_ref] = _EphemeralHandle(
            interaction, followup_id, now + TOKEN_TTL_SECONDS
        )
        self._ephemerals.move_to_end(message_ref)
        while next(iter(self._ephemerals.values())).expires_at <= now:
            self._ephemerals.popitem(last=False)

    def _get_ephemeral(self, recipient: Address, message_ref: str) -> _EphemeralHandle:
        ephemeral = self._ephemerals.get(message_ref)
        if not ephemeral or ephemeral.expires_at <= get_elapsed_seconds():
            raise MessageNotFoundError("the ephemeral message's interaction token has expired")
        if not isinstance(recipient, User) or recipient.id != str(ephemeral.interaction.user.id):
            raise MessageNotFoundError("the ephemeral message belongs to another user")
        return ephemeral

    def _get_partial_message(self, recipient: Address, message_ref: str) -> discord.PartialMessage:
        match recipient, message_ref.split("/"):
            case Channel(channel_id=channel_id), [message_id]:
                pass
            case User(id=recipient_id), [user_id, channel_id, message_id] if (
                user_id == recipient_id
            ):
                self._cache_dm_channel(user_id, int(channel_id))
            case _:
                raise MessageNotFoundError("the message reference does not match the recipient")
        return self._client.get_partial_messageable(int(channel_id)).get_partial_message(
            int(message_id)
        )

    async def _open_dm(self, user: User) -> int:
        if not (channel_id := self._dm_channel_ids.get(user.id)):
            channel_id = (await self._client.create_dm(discord.Object(user.id))).id
        self._cache_dm_channel(user.id, channel_id)
        return channel_id

    def _cache_dm_channel(self, user_id: str, channel_id: int) -> None:
        self._dm_channel_ids[user_id] = channel_id
        self._dm_channel_ids.move_to_end(user_id)
        if len(self._dm_channel_ids) > MAX_CACHED_DM_CHANNELS:
            self._dm_channel_ids.popitem(last=False)
