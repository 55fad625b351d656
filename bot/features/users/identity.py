"""Loads and stores the person and the chat that a request comes from."""

from dataclasses import replace

from bot.commands.context import Context
from bot.commands.limits import MAX_NAME_LENGTH
from bot.core import Chat, Person
from bot.core.events import ChatIdChanged, NicknameSeen, PersonUpdated
from bot.core.token_bucket import RateLimiter
from bot.features.users.repository import UserRepository

_MAX_MIGRATION_CANDIDATES = 20


class MigrationCheckLimiter(RateLimiter):
    """Limits how often an unknown group is checked for being a known one with a new id."""

    def __init__(self) -> None:
        super().__init__(tokens_per_second=1 / 600, burst=3)


async def load_identity(ctx: Context) -> None:
    """Load `ctx.person` and `ctx.chat`, and store any change of name or nickname."""
    stored_person = (
        None
        if ctx.request.is_anonymous
        else await ctx.services[UserRepository].find_person(ctx.user)
    )
    await resolve_chat(ctx)
    updated = apply_request_profile(ctx, stored_person or ctx.person)
    ctx.person = stored_person or updated
    if updated != ctx.person:
        await save_person(ctx, updated)
    await _save_nickname(ctx)


def apply_request_profile(ctx: Context, person: Person) -> Person:
    if ctx.request.is_web:  # on the web, only a guest supplies a name
        return person if ctx.user.has_account else replace(person, name=ctx.request.name)
    name, handle = ctx.request.name[:MAX_NAME_LENGTH], ctx.request.username[:MAX_NAME_LENGTH]
    return replace(
        person, name=name, username=handle, has_opened_dm=person.has_opened_dm or not ctx.channel
    )


async def resolve_chat(ctx: Context) -> None:
    """Set `ctx.chat`. An unknown group may be a known one whose migration event was missed."""
    ctx.chat, channel, group = (
        await ctx.services[UserRepository].find_chat(ctx.address),
        ctx.channel,
        ctx.request.group,
    )
    if ctx.chat or not channel or not group.may_have_migrated:
        return
    limiter, now = ctx.services[MigrationCheckLimiter], ctx.services.clock.now()
    if not limiter.has_token(channel.group_id, now):
        return
    stored_ids = await ctx.services[UserRepository].list_migration_candidates(
        channel, ctx.user, _MAX_MIGRATION_CANDIDATES
    )
    allowed_ids = (
        id_ for id_ in ctx.services.config.allowed_chats if group.is_possible_former_id(id_)
    )
    if old_id := await group.find_former_id(list(dict.fromkeys([*stored_ids, *allowed_ids]))):
        await ctx.services.events.publish(ChatIdChanged(channel.platform, old_id, channel.group_id))
        ctx.chat = await ctx.services[UserRepository].find_chat(channel)
    else:
        limiter.consume_token(channel.group_id, now)


async def save_person(ctx: Context, person: Person) -> None:
    ctx.person = await ctx.services[UserRepository].save_person(person)
    await ctx.services.events.publish(PersonUpdated(ctx.person))


async def _save_nickname(ctx: Context) -> None:
    """Save the requester's nickname for this chat, and publish it to the chat's tables."""
    person, chat, nickname = ctx.person, ctx.chat, ctx.nickname
    if nickname is None or not person.id or not chat:
        return
    if await ctx.services[UserRepository].get_nickname(person.id, chat.id) != nickname:
        await ctx.services[UserRepository].save_nickname(person.id, chat.id, nickname)
    await ctx.services.events.publish(NicknameSeen(ctx.user, chat.id, nickname))


async def ensure_person(ctx: Context) -> Person:
    """Return the requester, storing them if new. Only taking a seat or a setting requires this."""
    if not ctx.person.id:
        await save_person(ctx, ctx.person)
    await _save_nickname(ctx)
    return ctx.person


async def ensure_chat(ctx: Context) -> Chat:
    ctx.chat = ctx.chat or await ctx.services[UserRepository].get_or_create_chat(ctx.address)
    return ctx.chat
