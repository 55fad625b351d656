"""Handlers that show a player's hand in the private chat, the group or the web client."""

from contextlib import suppress
from dataclasses import replace

from bot.commands import replies
from bot.commands.context import Context
from bot.commands.message_builder import MessageBuilder
from bot.commands.replies import build_open_dm_message, build_public
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core.errors import CommandError, StorageError
from bot.core.models import Route
from bot.features.tables.cache import TableCache
from bot.features.tables.models import Stage, Table
from bot.features.tables.state import TableState
from bot.features.tables.views import screens
from bot.features.tables.views.links import build_personal_link_message
from bot.features.users import identity
from bot.features.users.session_tokens import SessionTokens


def prefers_hand_in_group(ctx: Context) -> bool:
    return ctx.person.prefers_group_hand and ctx.request.supports_group_hand


def build_hand_reply(ctx: Context, state: TableState) -> Reply:
    """Build an ephemeral reply that contains the hand and is updated as the game changes."""
    table, seat_index, site_url = (
        state.table,
        state.require_seat_index(ctx.user),
        ctx.services.config.web.public_url,
    )
    view = state.get_view(seat_index) if state.game else None
    hand_screen = screens.render_hand(
        table, seat_index, view, site_url, state.get_hand_context(seat_index)
    )
    line = ctx.translate("I cannot show your cards in this group, so they are in our private chat.")
    return Reply(
        screen=hand_screen,
        hand_table_id=table.id,
        fallback=MessageBuilder(ctx.translate, lines=[line]).build_private(ctx.user),
    )


async def handle_hand(ctx: Context, state: TableState, text: str) -> Reply:
    table, seat_index, reconciler = (
        state.table,
        state.require_seat_index(ctx.user),
        ctx.services.delivery.reconciler,
    )
    is_dm_closed, hand_message = (
        table.seats[seat_index].routing.is_dm_closed,
        reconciler.find_message(table.id, ctx.user),
    )
    # The platform may not support ephemeral hands here, leaving only the pop-up below.
    should_show_in_group = prefers_hand_in_group(ctx) and (
        not is_dm_closed or Route.GROUP in table.seats[seat_index].routing.open_routes
    )
    if (
        ctx.request.supports_ephemeral
        or should_show_in_group
        or (ctx.request.supports_live_reply and is_dm_closed)
    ):
        return build_hand_reply(ctx, state)
    if not ctx.channel or not (ctx.is_callback or is_dm_closed):
        await reconciler.repost_message(table.id, ctx.user)
        return EMPTY_REPLY
    # A closed DM that once worked means the user blocked the bot. Otherwise they must tap Start.
    is_blocked = is_dm_closed and (ctx.person.has_opened_dm or (hand_message and hand_message.ref))
    reconciler.retry_dm(ctx.user)
    if ctx.is_callback and is_blocked and table.stage is Stage.PLAYING:
        cards_message = MessageBuilder(
            ctx.translate,
            lines=[
                state.definition.presenter.format_hand(state.get_view(seat_index), ctx.translate)
            ],
            should_notify=True,
        )
        return replace(replies.build_private(ctx, cards_message), is_notice=True)
    return build_hand_link_reply(ctx, table)


async def handle_play_here(ctx: Context, state: TableState, text: str) -> Reply:
    """Move the hand to the group, and revert the preference if the platform cannot show it."""

    async def reset_preference() -> None:
        with suppress(StorageError):
            await save_hand_preference(ctx, prefers_group_hand=False)

    state.require_seat_index(ctx.user)
    await save_hand_preference(ctx, prefers_group_hand=True)
    state = ctx.services[TableCache].by_id.get(state.table.id, state)
    if not prefers_hand_in_group(ctx):
        return await handle_hand(ctx, state, text)
    return replace(build_hand_reply(ctx, state), undo=reset_preference)


async def handle_play_in_private(ctx: Context, state: TableState, text: str) -> Reply:
    state.require_seat_index(ctx.user)
    await save_hand_preference(ctx, prefers_group_hand=False)
    reconciler = ctx.services.delivery.reconciler
    reconciler.delete_ephemeral(state.table.id, ctx.user)
    await reconciler.repost_message(state.table.id, ctx.user)
    return (
        build_hand_link_reply(ctx, state.table)
        if ctx.channel and not ctx.request.supports_ephemeral
        else EMPTY_REPLY
    )


async def save_hand_preference(ctx: Context, prefers_group_hand: bool) -> None:
    if ctx.person.prefers_group_hand != prefers_group_hand:
        await identity.save_person(ctx, replace(ctx.person, prefers_group_hand=prefers_group_hand))


async def handle_web_link(ctx: Context, state: TableState, text: str) -> Reply:
    state.require_seat_index(ctx.user)
    if not (site_url := ctx.services.config.web.public_url):
        raise CommandError("no_page")
    token, _ = await ctx.services[SessionTokens].issue_token(ctx.person, state.table.series_id)
    return replies.build_private(ctx, build_personal_link_message(site_url, token, ctx.translate))


def build_hand_link_reply(ctx: Context, table: Table) -> Reply:
    """Build a reply that links to the private chat, for a user whom the bot cannot DM first."""
    if ctx.is_callback:
        return Reply(url=ctx.services.delivery.build_link(ctx.user.platform, f"t_{table.id}"))
    return build_public(ctx, build_open_dm_message(ctx, f"t_{table.id}"))
