"""Handlers for /leaderboard and /stats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.commands import replies
from bot.commands.arguments import (
    build_unknown_choice_error,
    find_game_definition,
    parse_choice,
    parse_game_type,
    strip_punctuation,
)
from bot.commands.context import Context
from bot.commands.request import Reply
from bot.core import Person
from bot.core.errors import CommandError
from bot.features.ratings.models import Leaderboard
from bot.features.ratings.repository import RatingRepository
from bot.features.ratings.standings import get_month_key
from bot.features.ratings.views import (
    Period,
    build_leaderboard_message,
    build_stats_message,
    format_leaderboard_id,
    format_leaderboard_title,
)
from bot.features.users.name_matching import match_candidates, resolve_player, to_candidate
from bot.features.users.repository import UserRepository
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition
from bot.games.lexer import normalize_text
from bot.i18n import N_

PERIOD_KEYWORDS = {
    # Translators: one word, that people may type after /leaderboard.
    "month": N_("month"),
    # Translators: one word, that people may type after /leaderboard.
    "all": N_("all"),
}
# Translators: one word, that people may type after /leaderboard and before a number.
SEASON_KEYWORD = {"season": N_("season")}


@dataclass(slots=True)
class _LeaderboardQuery:
    leaderboard_id: int
    definition: AnyGameDefinition | None = None
    period: str = "season"  # means all time in a chat without seasons
    season: int | None = None
    page: int = 1


async def show_leaderboard(ctx: Context, text: str) -> Reply:
    """Show the group's leaderboard, or in a private chat those that list the requester.

    A web guest has no group, so a private chat is their only way to see a leaderboard.
    """
    last_game_types = {ctx.chat.id: ctx.chat.last_game_type} if ctx.chat else {}
    if not ctx.channel and ctx.person.id:
        last_game_types = (
            dict(await ctx.services[RatingRepository].list_leaderboards(ctx.person.id))
            or last_game_types
        )
    query = _parse_query(ctx, text, list(last_game_types))
    leaderboard_id, leaderboard = query.leaderboard_id, Leaderboard((), None, 1, 0)
    definition = query.definition or parse_game_type("", last_game_types.get(leaderboard_id, ""))
    period = _resolve_period(
        ctx, query, await ctx.services[RatingRepository].get_season(leaderboard_id)
    )
    if leaderboard_id:
        leaderboard = await ctx.services[RatingRepository].get_leaderboard(
            leaderboard_id,
            definition.name,
            month=get_month_key(ctx.services.clock.now()) if period.is_monthly else "",
            season=period.season,
            page=min(query.page, 10**9),
            requester_id=ctx.person.id,
        )
    if query.page != leaderboard.page and not ctx.is_callback:
        raise _build_range_error(leaderboard.page_count)
    selectable_ids = list(last_game_types) if len(last_game_types) > 1 else []
    message = build_leaderboard_message(
        leaderboard,
        definition,
        period,
        ctx.translate_public,
        ctx.text_only,
        leaderboard_id,
        selectable_ids,
    )
    if not ctx.channel:
        message.lines.append(
            ctx.translate_public("Each group has its own: send /leaderboard there.")
        )
    return replies.build_public(ctx, message, edit_source=True)


def _parse_query(ctx: Context, text: str, leaderboard_ids: Sequence[int]) -> _LeaderboardQuery:
    query, expects_season = _LeaderboardQuery(next(iter(leaderboard_ids), 0)), False
    for word in filter(
        None, map(strip_punctuation, normalize_text(text.replace(",", " ")).split())
    ):
        if word.isdecimal() and expects_season:
            query.season = int(word)
        elif word.isdecimal():
            query.page = int(word)
        elif period := parse_choice(word, PERIOD_KEYWORDS | SEASON_KEYWORD):
            query.period = period
        elif definition := find_game_definition(word):
            query.definition = definition
        elif ctx.is_callback:
            query.leaderboard_id = next(
                (id_ for id_ in leaderboard_ids if format_leaderboard_id(id_) == word),
                query.leaderboard_id,
            )
        else:
            raise build_unknown_choice_error([*GAME_DEFINITIONS, *PERIOD_KEYWORDS])
        expects_season = bool(parse_choice(word, SEASON_KEYWORD))
    return query


def _resolve_period(ctx: Context, query: _LeaderboardQuery, current_season: int) -> Period:
    if query.period != "season":
        return Period(is_monthly=query.period == "month", season_count=current_season)
    season = query.season
    if season is not None and not 1 <= season <= max(1, current_season) and not ctx.is_callback:
        raise _build_range_error(current_season)
    return Period(season=min(season or current_season, current_season), season_count=current_season)


def _build_range_error(maximum: int) -> CommandError:
    return build_unknown_choice_error([f"1–{maximum}" if maximum > 1 else "1"])


async def complete_leaderboard(ctx: Context, text: str) -> list[tuple[str, str]]:
    """Return the leaderboard choices that match `text`, or all of them if none matches."""
    chat = await ctx.services[UserRepository].find_chat(ctx.address)
    current_season = await ctx.services[RatingRepository].get_season(chat.id) if chat else 0
    seasons = [Period(season=n) for n in range(current_season, 0, -1)]
    choices = [
        (
            format_leaderboard_title(definition, period, ctx.translate),
            f"{definition.name} {period.argument}",
        )
        for period in (*seasons[:1], Period(), Period(is_monthly=True), *seasons[1:])
        for definition in GAME_DEFINITIONS.values()
    ]
    search_terms = normalize_text(text).split()
    return [
        choice
        for choice in choices
        if all(w in normalize_text(" ".join(choice)) for w in search_terms)
    ] or choices


async def show_stats(ctx: Context, text: str) -> Reply:
    """Show a player's statistics for this group, or in private the requester's for all chats."""
    person, chat, game_stats = await _resolve_person(ctx, text), ctx.chat, []
    if person.id and (chat or not ctx.channel):
        game_stats = await ctx.services[RatingRepository].get_stats(
            person.id, chat.id if chat and ctx.channel else None
        )
    now = ctx.services.clock.now()
    return replies.build_public(
        ctx, build_stats_message(person.name, game_stats, now, ctx.translate_public, ctx.text_only)
    )


async def _resolve_person(ctx: Context, text: str) -> Person:
    requester, request = replace(ctx.person, name=ctx.nickname or ctx.person.name), ctx.request
    if not text and request.replied_to_user in (None, ctx.user):
        return requester
    try:
        if not ctx.channel:
            raise CommandError("stats_in_group")
        return await resolve_player(ctx, text)
    except CommandError:
        if match_candidates(ctx, text, [to_candidate(requester)]) or find_game_definition(text):
            return requester
        raise
