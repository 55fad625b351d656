"""Handlers for /review, its buttons, Try again and /replay."""

import asyncio
import json
from dataclasses import replace
from functools import partial
from typing import Any

from bot.commands import replies
from bot.commands.context import Context
from bot.commands.message_builder import MessageBuilder
from bot.commands.request import Reply
from bot.core import Button, File
from bot.core.errors import CommandError
from bot.features.ratings.past_games import PastGame
from bot.features.ratings.repository import RatingRepository
from bot.features.review.retry import create_retry_table
from bot.features.review.review_queue import ReviewQueue
from bot.features.review.views import (
    build_progress_message,
    build_review_message,
    format_moment_id,
    parse_moment_id,
)
from bot.features.tables.cache import TableCache
from bot.features.tables.commands import joining
from bot.features.tables.models import Stage, Table, TableLocation
from bot.features.tables.state import compute_fingerprint
from bot.features.tournaments.cache import TournamentCache
from bot.features.users.repository import UserRepository
from bot.games import GAME_DEFINITIONS
from engine.analysis import Review

PROGRESS_INTERVAL_SECONDS = 1.5  # a private chat allows about one edit per second


async def handle_review(ctx: Context, text: str) -> Reply:
    """Review the game that a button names, or the requester's last game (in this group, if any)."""
    if ctx.is_callback and text:
        return _show_review(ctx, *await _resolve_moment(ctx, text))
    game = await (_find_table_game(ctx) if ctx.table_id else _find_latest_game(ctx))
    if (
        ctx.is_callback
        and ctx.channel
        and not (ctx.request.supports_ephemeral or ctx.person.has_opened_dm)
    ):
        return Reply(url=_build_review_link(ctx))  # a bot cannot start a private chat
    return _show_review(ctx, game)


async def show_moment(ctx: Context, text: str) -> Reply:
    return replace(_show_review(ctx, *await _resolve_moment(ctx, text)), edit_source=True)


async def handle_retry(ctx: Context, text: str) -> Reply:
    """Open a Try again table. Like a lesson, it always belongs to the requester's private chat."""
    game, move_number = await _resolve_moment(ctx, text)
    location = TableLocation.from_chat(
        (await ctx.services[UserRepository].get_or_create_chat(ctx.user)).id
    )
    seat = await joining.create_host_seat(ctx, location, GAME_DEFINITIONS[game.record["game"]])
    now, language = ctx.services.clock.now(), ctx.translate.language
    state = create_retry_table(
        now, game, move_number, location, language, seat, format_moment_id(game.id, move_number)
    )
    return await joining.open_lesson(ctx, state)


# Game lookup


async def _resolve_moment(ctx: Context, text: str) -> tuple[PastGame, int]:
    game_id, move_number = parse_moment_id(text) or (0, 0)
    if not game_id or not (
        game := await ctx.services[RatingRepository].find_past_game(ctx.person.id, game_id=game_id)
    ):
        raise CommandError("not_your_game")
    return game, move_number


async def _find_table_game(ctx: Context) -> PastGame:
    state = ctx.services[TableCache].by_id.get(ctx.table_id)
    if state and _is_in_progress(state.table):
        raise CommandError("still_playing")
    if game := await ctx.services[RatingRepository].find_past_game(
        ctx.person.id, table_id=ctx.table_id
    ):
        return game
    if state:  # schema 1 did not store a game's table
        game = await ctx.services[RatingRepository].find_past_game(
            ctx.person.id, chat_id=state.table.location.leaderboard_id
        )
        if game and game.record["seed"] == state.table.deal.seed:
            return game
    raise CommandError("not_your_game")


async def _find_latest_game(ctx: Context) -> PastGame:
    game = None
    if ctx.chat or not ctx.channel:
        chat_id = ctx.chat.id if ctx.chat and ctx.channel else 0
        game = await ctx.services[RatingRepository].find_past_game(ctx.person.id, chat_id=chat_id)
    for table in _list_active_tables(ctx):
        is_in_scope = not ctx.channel or (ctx.chat and table.location.chat_id == ctx.chat.id)
        # Ignore an unfinished game that has had no move since the finished game ended.
        is_newer = not game or (
            table.timestamps.moved_at >= game.ended_at and not table.settings.retry_position_id
        )
        if is_in_scope and is_newer:
            raise CommandError("still_playing")
    if not game:
        raise CommandError("nothing_to_review")
    return game


def _is_in_progress(table: Table) -> bool:
    return table.stage is Stage.PLAYING and not table.close_reason


def _list_active_tables(ctx: Context) -> list[Table]:
    tables = (state.table for state in ctx.services[TableCache].list_for_user(ctx.user))
    return [
        table
        for table in tables
        if _is_in_progress(table) and table.find_seat_index(ctx.user) is not None
    ]


# Replies


def _show_review(ctx: Context, game: PastGame, move_number: int = 0) -> Reply:
    """Reply with the review or its progress, without blocking the requester's later commands."""
    queue = ctx.services[ReviewQueue]
    if review := queue.get_cached_review(game):
        return _reply_with_review(ctx, game, review, move_number)
    return _reply_with_progress(ctx, game, move_number, queue.start_review(game, ctx.person.id))


def _build_progress(ctx: Context, game: PastGame, move_number: int) -> MessageBuilder:
    message = build_progress_message(
        ctx.services[ReviewQueue].get_progress(game),
        format_moment_id(game.id, move_number),
        ctx.translate,
    )
    if ctx.request.is_web:  # the web client shows it as a self-dismissing notice
        message.rows = []
    return message


def _reply_with_progress(
    ctx: Context, game: PastGame, move_number: int, future: asyncio.Future[Review]
) -> Reply:
    message = _build_progress(ctx, game, move_number)
    return replace(
        _reply_privately(ctx, message),
        next_reply=partial(_wait_for_update, ctx, game, move_number, future, message),
    )


async def _wait_for_update(
    ctx: Context,
    game: PastGame,
    move_number: int,
    future: asyncio.Future[Review],
    displayed: MessageBuilder,
) -> Reply:
    while not (await asyncio.wait([future], timeout=PROGRESS_INTERVAL_SECONDS))[0]:
        # Skip edits while the requester is playing, to save the rate limit for their hand.
        if _build_progress(ctx, game, move_number) != displayed and not _list_active_tables(ctx):
            return _reply_with_progress(ctx, game, move_number, future)
    if future.cancelled() or future.exception():
        return replies.build_error(ctx, CommandError("fault"))
    return _reply_with_review(ctx, game, future.result(), move_number)


def _reply_with_review(ctx: Context, game: PastGame, review: Review, move_number: int) -> Reply:
    return _reply_privately(
        ctx, build_review_message(game, review, move_number, ctx.translate, ctx.person.text_only)
    )


def _build_review_link(ctx: Context) -> str:
    return ctx.services.delivery.build_link(ctx.user.platform, "review")


def _reply_privately(ctx: Context, message: MessageBuilder) -> Reply:
    """Send `message` privately, never as a pop-up, because the next screen edits it."""
    translate, url = ctx.translate_public, _build_review_link(ctx)
    line = translate("A review is private. Open our chat, and send /review there.")
    fallback = MessageBuilder(
        translate, lines=[line], rows=[[Button(translate("Open the chat"), url=url)]] if url else []
    )
    return Reply(
        screen=message.build_private(ctx.user),
        fallback=fallback.build_public(ctx.channel) if ctx.channel else None,
    )


async def _find_last_record(ctx: Context) -> dict[str, Any] | None:
    """Return the record of the chat's last game, or of the requester's last game.

    The requester's is used in a private chat, and in a group that has concurrent games.
    """
    chat_id, own_game = ctx.chat.id if ctx.chat else 0, None
    if ctx.person.id and (not ctx.channel or _has_concurrent_games(ctx, chat_id)):
        own_game = await ctx.services[RatingRepository].find_past_game(
            ctx.person.id, chat_id=chat_id if ctx.channel else 0
        )
    return await ctx.services[RatingRepository].find_record(chat_id, own_game.id if own_game else 0)


def _has_concurrent_games(ctx: Context, chat_id: int) -> bool:
    """Return whether other games may have ended in `chat_id` since the requester's last one.

    That is so if their finished table is still open, shares its channel, or they are in a
    tournament.
    """
    tables = (state.table for state in ctx.services[TableCache].list_for_user(ctx.user))
    seated_tables = (
        t
        for t in tables
        if t.location.chat_id == chat_id and t.find_seat_index(ctx.user) is not None
    )
    is_entrant = any(
        t.location.chat_id == chat_id for t in ctx.services[TournamentCache].list_for_user(ctx.user)
    )
    return is_entrant or any(
        table.location.is_shared or table.stage is Stage.OVER for table in seated_tables
    )


async def send_replay(ctx: Context, text: str) -> Reply:
    record = await _find_last_record(ctx)
    if not record:
        raise CommandError("no_record")
    translate, deal_fingerprint = ctx.translate_public, compute_fingerprint(record["seed"])
    content = json.dumps(record, ensure_ascii=False, indent=1).encode()
    file_name = f"{record['game']}-{deal_fingerprint}.json"
    lines = [
        translate(
            "The last finished game, deal {code}. To see it move by move:", code=deal_fingerprint
        )
    ]
    lines.append(f"durakdos replay {file_name}")
    reply = replies.build_public(
        ctx, MessageBuilder(translate, lines=lines, file=File(file_name, content))
    )
    if not ctx.channel:
        return reply
    explanation = translate(
        "I cannot send files here, so I have tried our private chat, which must be open."
    )
    return replace(
        reply, fallback=MessageBuilder(translate, lines=[explanation]).build_public(ctx.channel)
    )
