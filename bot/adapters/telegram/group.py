"""Queries Telegram about the group that a request came from."""

import asyncio
from collections.abc import Sequence

from telegram import Bot, Chat, ChatMember
from telegram.error import BadRequest, ChatMigrated, TelegramError

from bot.adapters.telegram.errors import log_rate_limit
from bot.adapters.telegram.sender import PLATFORM
from bot.commands import Group, PlatformQueryError
from bot.core import User
from bot.core.logs import get_logger

log = get_logger(__name__)

_SUPERGROUP_ID_PREFIX = "-100"
_GENERAL_TOPIC_ID = "1"  # Messages in the General topic carry no topic id.


class TelegramGroup(Group):
    def __init__(self, bot: Bot, chat: Chat, requester_id: int) -> None:
        self._bot, self._chat, self._requester_id = bot, chat, requester_id
        self.may_have_migrated = chat.type == Chat.SUPERGROUP

    async def has_admin(self, user: User) -> bool:
        if user.platform != PLATFORM:
            return False
        try:
            member = await self._bot.get_chat_member(self._chat.id, int(user.id))
        except BadRequest, ChatMigrated:
            return False
        except TelegramError as error:
            if not log_rate_limit(error, "getChatMember"):
                log.warning("admin_unknown", platform="telegram", error=error.message)
            raise PlatformQueryError from None
        return member.status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR)

    def is_possible_former_id(self, group_id: str) -> bool:
        return (
            group_id.startswith("-")
            and group_id[1:].isdecimal()
            and len(group_id) < len(str(self._chat.id))
        )

    async def find_former_id(self, group_ids: Sequence[str]) -> str:
        new_chat_ids = await asyncio.gather(*map(self._fetch_migrated_id, group_ids))
        return group_ids[new_chat_ids.index(self._chat.id)] if self._chat.id in new_chat_ids else ""

    async def _fetch_migrated_id(self, chat_id: str) -> int | None:
        """Return the id of the supergroup that `chat_id` migrated to, or None.

        A supergroup does not expose its old id, but a call to the old group fails with the new id.
        """
        try:
            await self._bot.get_chat_member(int(chat_id), self._requester_id)
        except ChatMigrated as migration:
            return migration.new_chat_id
        except TelegramError as error:
            log_rate_limit(error, "getChatMember")
        return None

    def get_channel_url(self, channel_id: str) -> str:
        return self.build_link(channel_id or _GENERAL_TOPIC_ID)

    def build_link(self, *path: str) -> str:
        """Return a t.me link to `path` in this chat, or "" if it is not a supergroup.

        A link to a private supergroup works only if `path` names a topic or a message.
        """
        if self._chat.type != Chat.SUPERGROUP:
            return ""
        name = self._chat.username or f"c/{str(self._chat.id).removeprefix(_SUPERGROUP_ID_PREFIX)}"
        return "/".join(filter(None, ("https://t.me", name, *path)))
