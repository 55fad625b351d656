"""Handlers that open or join a table: /play, the Learn button, /join and /invite."""

import re
from contextlib import suppress
from dataclasses import replace

from bot.commands import replies
from bot.commands.arguments import parse_game_type, strip_punctuation
from bot.commands.context import Context
from bot.commands.limits import INVITE_ATTEMPT_BURST, INVITE_ATTEMPT_SECONDS
from bot.commands.message_builder import MessageBuilder
from bot.commands.permissions import require_allowed_chat, require_games_channel
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core import Button, ButtonStyle, Channel
from bot.core.errors import CommandError, StorageError
from bot.core.screen import append_advice
from bot.core.token_bucket import RateLimiter
from bot.features.ratings.repository import RatingRepository
from bot.features.tables.cache import TableCache
from bot.features.tables.commands import hand, lookup
from bot.features.tables.commands.hand import build_hand_link_reply
from bot.features.tables.limits import MAX_TABLES_PER_PERSON
from bot.features.tables.models import Seat, Stage, Table, TableLocation, TableSettings
from bot.features.tables.operations import lobby, seating, slots
from bot.features.tables.state import TableState
from bot.features.tables.views import screens
from bot.features.tables.views.lobby import build_guest_message
from bot.features.tables.views.waitlist import format_waitlist_position
from bot.features.users import identity
from bot.features.users.repository import UserRepository
from bot.features.users.turn_settings import format_duration
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition, can_seat_players, get_initial_rules
from bot.games.lexer import normalize_text
from bot.i18n import Translator, parse_locale

_INVITE_CODE_PATTERN = re.compile(rf"(?=.*[0-9])[A-Z0-9]{{{lobby.INVITE_CODE_LENGTH}}}")


class InvitationLimiter(RateLimiter):
    """Rate-limits each user's attempts with invalid invite codes."""

    def __init__(self) -> None:
        super().__init__(1 / INVITE_ATTEMPT_SECONDS, INVITE_ATTEMPT_BURST)


async def complete_game(ctx: Context, text: str) -> list[tuple[str, str]]:
    return [
        (ctx.translate(definition.title), definition.name)
        for definition in GAME_DEFINITIONS.values()
    ]


async def handle_play(ctx: Context, text: str) -> Reply:
    channel, request, new_state = ctx.channel, ctx.request, await _create_lobby(ctx, text)
    if channel:
        new_state = await _assign_location(ctx, new_state, channel)
    await ctx.services[TableCache].open_table(new_state)
    await update_sibling_tables(ctx, new_state.table)
    if new_state.table.location.parent_channel_id:
        return replies.build_public(
            ctx, screens.build_thread_link_message(new_state.table, ctx.translate_public)
        )
    if channel and request.supports_live_reply:
        board = await ctx.services.delivery.reconciler.wait_for_first_send(
            new_state.table.id, channel
        )
        if board and board.is_forbidden:
            raise CommandError("not_in_thread" if request.parent_channel_id else "cannot_post")
    return _build_join_reply(ctx, new_state.table) if ctx.is_callback else EMPTY_REPLY


async def _assign_location(ctx: Context, new_state: TableState, channel: Channel) -> TableState:
    """Assign `new_state` a slot in `channel`, and a dedicated thread if the chat enables them."""
    other_states, group = (
        ctx.services[TableCache].list_casual_in_channel(channel),
        ctx.request.group,
    )
    if joinable_lobby := slots.find_joinable_lobby(
        other_states
    ):  # it may have scrolled out of view
        await ctx.services.delivery.reconciler.repost_message(joinable_lobby.table.id, channel)
    new_state = slots.assign_slot(new_state, other_states)
    thread_name = screens.format_board_title(new_state.table, ctx.translate_public)
    if ctx.chat and ctx.chat.uses_threads and (thread_id := await group.create_thread(thread_name)):
        return slots.assign_thread(new_state, thread_id, group.get_channel_url(thread_id))
    return new_state


def list_sibling_tables(ctx: Context, table: Table) -> list[TableState]:
    channel_states = (
        ctx.services[TableCache].list_casual_in_channel(table.location.channels[-1])
        if table.location.channel
        else []
    )
    return [state for state in channel_states if state.table.id != table.id]


async def update_sibling_tables(ctx: Context, table: Table) -> None:
    with suppress(StorageError):  # the requested action has already succeeded
        seated_users = {person.user for person in table.people}
        await ctx.services[TableCache].apply_to_each(
            list_sibling_tables(ctx, table), slots.remove_busy_users, seated_users
        )


async def handle_quick_play(ctx: Context, text: str) -> Reply:
    new_state = await _create_lobby(ctx, text)
    await ctx.services[TableCache].open_table(
        lobby.start_against_computers(new_state, ctx.services.clock.now())
    )
    return EMPTY_REPLY


async def _create_lobby(ctx: Context, text: str) -> TableState:
    channel, request = ctx.channel, ctx.request
    await require_allowed_chat(ctx)
    definition = parse_game_type(text, ctx.chat.last_game_type if ctx.chat else "")
    if not request.can_post:
        raise CommandError("cannot_post")
    chat = await identity.ensure_chat(ctx)
    require_games_channel(ctx, chat)
    if channel and not chat.language:
        ctx.chat = chat = await ctx.services[UserRepository].update_chat(
            chat.id, lambda c: replace(c, language=c.language or ctx.translate_public.language)
        )
    rules = chat.rules.get(
        definition.name, get_initial_rules(definition, channel, ctx.translate_public.language)
    )
    rules = rules if can_seat_players(definition, rules, 1) else {}
    settings = TableSettings(
        ctx.translate_public.language, rules, ctx.turn_settings, chat.text_only
    )
    location = (
        TableLocation.from_chat(chat.id, channel, request.title, request.channel_url)
        if channel
        else TableLocation.from_chat(chat.id)
    )
    host_seat = await create_host_seat(ctx, location, definition)
    return lobby.create_lobby(ctx.services.clock.now(), definition, location, settings, host_seat)


async def handle_learn(ctx: Context, text: str) -> Reply:
    """Open a tutorial game in the sender's private chat, wherever it was requested."""
    definition = parse_game_type(text)
    await require_allowed_chat(ctx)
    location, language = (
        TableLocation.from_chat(
            (await ctx.services[UserRepository].get_or_create_chat(ctx.user)).id
        ),
        ctx.translate.language,
    )
    learner = await create_host_seat(ctx, location, definition)
    lesson = lobby.create_lesson(ctx.services.clock.now(), definition, location, language, learner)
    return await open_lesson(ctx, lesson)


async def open_lesson(ctx: Context, lesson: TableState) -> Reply:
    await ctx.services[TableCache].open_table(lesson)
    if ctx.request.supports_ephemeral:
        return hand.build_hand_reply(ctx, lesson)
    return build_hand_link_reply(ctx, lesson.table) if ctx.channel else EMPTY_REPLY


async def create_host_seat(
    ctx: Context, location: TableLocation, definition: AnyGameDefinition
) -> Seat:
    if ctx.services.delivery.is_overloaded(ctx.user.platform):
        raise CommandError("bot_full")
    return await _create_seat(ctx, location, definition.name)


async def _create_seat(ctx: Context, location: TableLocation, game_type: str) -> Seat:
    active_states = [
        state
        for state in ctx.services[TableCache].list_for_user(ctx.user)
        if state.table.stage is not Stage.OVER
    ]
    if len(active_states) >= MAX_TABLES_PER_PERSON:
        raise CommandError("too_many_tables", n=MAX_TABLES_PER_PERSON)
    person = await identity.ensure_person(ctx)
    has_fool_cap = person.id in await ctx.services[RatingRepository].list_last_duraks(
        location.leaderboard_id, game_type
    )
    nickname = await ctx.services[UserRepository].get_nickname(person.id, location.chat_id)
    now = ctx.services.clock.now()
    return seating.create_seat(
        person,
        now,
        nickname=nickname,
        has_fool_cap=has_fool_cap,
        supports_ephemeral=ctx.request.supports_ephemeral,
    )


async def handle_join(ctx: Context, text: str) -> Reply:
    if strip_punctuation(text):
        return await accept_invite(ctx, text)
    if not (ctx.table_id or ctx.channel):
        raise CommandError("code_needed")
    # The Join button of a thread link is never updated, so it carries the series id.
    if latest := ctx.services[TableCache].find_by_series(ctx.table_id):
        ctx.table_id = latest.table.id
    state, *other_states = lookup.resolve_tables(ctx, "join")
    if other_states:
        return lookup.build_table_picker_reply(ctx, [state, *other_states], "join", "")
    if ctx.channel not in (state.table.location.channels or [None]):
        raise CommandError("link_not_yours")
    return await _join_table(ctx, state, is_invited=False)


def parse_invite_code(text: str) -> str:
    """Return `text` as a normalized invite code, or an empty string if the format is invalid."""
    code = re.sub(r"[\s-]", "", strip_punctuation(normalize_text(text))).upper()
    return code if _INVITE_CODE_PATTERN.fullmatch(code) else ""


async def accept_invite(ctx: Context, text: str) -> Reply:
    """Join by the invite code in `text`. Invalid and expired codes get the same error."""
    limiter, now = ctx.services[InvitationLimiter], ctx.services.clock.now()
    if not limiter.has_token(ctx.user, now):
        raise CommandError(
            "too_many_guesses", time=format_duration(INVITE_ATTEMPT_SECONDS, ctx.translate)
        )
    state = ctx.services[TableCache].find_by_invite_code(parse_invite_code(text))
    if not state:
        limiter.consume_token(ctx.user, now)
        raise CommandError("bad_code")
    return await _join_table(ctx, state, is_invited=True)


async def _join_table(ctx: Context, state: TableState, is_invited: bool) -> Reply:
    table = state.table
    ctx.set_table_language(table.get_user_language(ctx.user))
    previous_index = table.find_seat_index(ctx.user)
    seat = (
        await _create_seat(ctx, table.location, table.game_type)
        if previous_index is None
        else table.seats[previous_index]
    )
    if is_invited:
        language = parse_locale(ctx.request.locale)
        table = (
            await ctx.services[TableCache].apply_operation(
                table.id, seating.join_as_guest, seat, language
            )
        ).table
    else:
        table = (
            await ctx.services[TableCache].apply_operation(table.id, seating.join_table, seat)
        ).table
    ctx.set_table_language(table.get_user_language(ctx.user))
    is_away = seat.status.is_away
    if table.find_seat_index(ctx.user) is None or (is_away and table.stage is Stage.OVER):
        waitlisted_users = [waitlisted_seat.user for waitlisted_seat in table.enrollment.waitlist]
        position = waitlisted_users.index(ctx.user) + 1 if ctx.user in waitlisted_users else 0
        return replies.build_notice(ctx, format_waitlist_position(table, position, ctx.translate))
    if previous_index is None:
        await update_sibling_tables(ctx, table)
    reconciler = ctx.services.delivery.reconciler
    reconciler.retry_dm(ctx.user)
    if is_invited and ctx.request.supports_live_reply:
        hand_message = await reconciler.wait_for_first_send(table.id, ctx.user)
        if hand_message and not hand_message.ref:
            return replies.build_private(ctx, build_guest_message(table, ctx.translate))
    reply = _build_join_reply(ctx, table) if ctx.is_callback else EMPTY_REPLY
    if reply is EMPTY_REPLY and previous_index is not None and not is_away:
        return replies.build_notice(ctx, ctx.translate("You already have a seat here."))
    return reply


def _build_join_reply(ctx: Context, table: Table) -> Reply:
    """Build the reply that shows the hand, or opens the private chat if the bot cannot DM yet."""
    seat_index, state = (
        table.find_seat_index(ctx.user),
        ctx.services[TableCache].by_id.get(table.id),
    )
    if state and hand.prefers_hand_in_group(ctx):
        return hand.build_hand_reply(ctx, state)
    is_dm_closed = not ctx.person.has_opened_dm or (
        seat_index is not None and table.seats[seat_index].routing.is_dm_closed
    )
    if ctx.channel and is_dm_closed and not ctx.request.supports_ephemeral:
        return build_hand_link_reply(ctx, table)
    return EMPTY_REPLY


async def handle_invite(ctx: Context, state: TableState, text: str) -> Reply:
    state.require_seat_index(ctx.user)
    state.require_stage(Stage.LOBBY)
    table, delivery = state.table, ctx.services.delivery
    translate = Translator(table.settings.language) if ctx.channel else ctx.translate
    lines = [translate("Friends can join from anywhere, by sending me this in private:")]
    lines.append(append_advice("", f"/join {table.enrollment.invite_code}"))
    links = [
        delivery.build_link(platform, table.enrollment.invite_code)
        for platform in sorted(delivery.queues)
    ]
    if any(links):
        lines += [translate("They can find me here:"), *filter(None, links)]
    if "discord" in delivery.queues:
        lines.append(translate("On Discord, they must be in a server that I am in."))
    lines.append(translate("The code works until the deal."))
    share_text = translate("Come and play {game} with me!", game=translate(state.definition.title))
    share_urls = (
        delivery.build_share_link(platform, table.enrollment.invite_code, share_text)
        for platform in sorted(delivery.queues)
    )
    row = [Button(translate("Share"), url=url, style=ButtonStyle.BLUE) for url in share_urls if url]
    return replies.build_public(
        ctx, MessageBuilder(translate, screens.format_title(table, translate), lines, [row])
    )
