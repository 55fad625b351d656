"""Permission checks. Each `require_*` function raises `CommandError` if its check fails."""

from bot.commands.context import Context
from bot.core import Chat
from bot.core.errors import CommandError
from bot.core.logs import get_logger

log = get_logger(__name__)

_MAX_CHANNEL_LINKS = 2


async def require_allowed_chat(ctx: Context) -> None:
    """Require the chat's current or former id to be in `allowed_chats`, if that is set."""
    allowed_ids = ctx.services.config.allowed_chats
    address = ctx.channel.group_id if ctx.channel else ctx.user.id
    if not allowed_ids or address in allowed_ids:
        return
    if not ctx.chat or ctx.chat.former_id not in allowed_ids:
        log.info("chat_refused", platform=ctx.user.platform, chat=address)
        raise CommandError("not_allowed")


def require_games_channel(ctx: Context, chat: Chat) -> None:
    """Require the request's channel, or its parent channel, to be one that allows games."""
    if not ctx.channel or not chat.channel_ids:
        return
    if (
        ctx.channel.channel_id in chat.channel_ids
        or ctx.request.parent_channel_id in chat.channel_ids
    ):
        return
    links = map(ctx.request.group.get_channel_url, chat.channel_ids[:_MAX_CHANNEL_LINKS])
    raise CommandError("wrong_channel").with_links(*filter(None, links))


async def require_admin(ctx: Context) -> None:
    if not ctx.channel or not await ctx.request.is_admin():
        raise CommandError("not_admin")
