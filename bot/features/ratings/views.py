"""Builds the leaderboard and player statistics messages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from babel.dates import format_timedelta

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import MessageBuilder, format_checked
from bot.core import BoldLine, Button
from bot.features.ratings.models import (
    HeadToHead,
    Leaderboard,
    PlayerStats,
    RatingHistory,
    Standing,
)
from bot.features.users.display_names import format_person_name, format_picture_label, is_renderable
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition
from bot.i18n import Translator
from bot.rendering import LeaderboardPicture, LeaderboardRow
from bot.rendering.rating_chart import HistoryPicture, RatingCurve, compute_grid_levels

_MAX_OPPONENT_LINES = 5


@dataclass(frozen=True, slots=True)
class Period:
    """The time range of a leaderboard: the current month, a season, or all time."""

    is_monthly: bool = False
    season: int = 0
    season_count: int = 0  # 0 if the chat has never started a season

    @property
    def argument(self) -> str:
        """The argument of /leaderboard that selects this period."""
        return "month" if self.is_monthly else f"season {self.season}" if self.season else "all"


def format_rating(points: int, is_provisional: bool, translate: Translator) -> str:
    return translate.isolate_text(
        # Translators: a provisional rating, after only a few games. It must fit a narrow column.
        translate("about {rating}", rating=points)
        if is_provisional
        else translate.format_number(points)
    )


def format_relative_time(timestamp: float, now: float, translate: Translator) -> str:
    """Format the age of `timestamp`. Unlike a date, it needs no calendar or time zone."""
    seconds = round(now - timestamp)
    if seconds < 60:
        return translate("just now")
    text = format_timedelta(-seconds, threshold=1, add_direction=True, locale=translate.language)
    return re.sub(r"\d+", lambda digits: translate.format_number(int(digits[0])), text)


def format_leaderboard_title(
    definition: AnyGameDefinition, period: Period, translate: Translator
) -> str:
    game = translate(definition.title)
    if period.is_monthly:
        return translate("{game}: this month", game=game)
    if period.season:
        return translate("{game}: season {n}", game=game, n=period.season)
    return translate("{game}: all time", game=game)


def build_leaderboard_message(
    leaderboard: Leaderboard,
    definition: AnyGameDefinition,
    period: Period,
    translate: Translator,
    text_only: bool,
    leaderboard_id: int = 0,
    selectable_ids: Sequence[int] = (),
) -> MessageBuilder:
    """Build a leaderboard message. With `selectable_ids`, its buttons carry `leaderboard_id`."""
    title = format_leaderboard_title(definition, period, translate)
    message = MessageBuilder(translate, f"🏆 {title}")
    standings = list(leaderboard.rows)
    if leaderboard.requester_row and leaderboard.requester_row not in standings:
        standings = sorted(
            [*standings, leaderboard.requester_row], key=lambda standing: standing.rank
        )
    for standing in standings:
        line = _format_standing(standing, definition, translate)
        message.lines.append(BoldLine(line) if standing == leaderboard.requester_row else line)
    if 0 < period.season < period.season_count:
        message.lines.append(translate("This season is over."))
    elif leaderboard.is_banned:
        message.lines.append(translate("An admin has taken you off the leaderboard."))
    elif not standings:
        message.lines.append(
            translate("Nobody is on it yet. Finish a game with a friend here: /play")
        )
    elif not leaderboard.requester_row:
        message.lines.append(translate("To get on it, finish a game with a friend here: /play"))
    if leaderboard.page_count > 1:
        message.lines.append(
            translate("Page {page} of {pages}", page=leaderboard.page, pages=leaderboard.page_count)
        )
    if standings and not text_only:
        message.picture = _build_leaderboard_picture(
            title, standings, leaderboard.requester_row, definition, translate
        )
    message.rows = _build_buttons(
        leaderboard,
        definition,
        period,
        translate,
        format_leaderboard_id(leaderboard_id) if selectable_ids else "",
    )
    if selectable_ids:
        next_callback = CallbackData(
            "leaderboard",
            text=format_leaderboard_id(
                selectable_ids[(selectable_ids.index(leaderboard_id) + 1) % len(selectable_ids)]
            ),
        )
        message.rows.append([next_callback.build_button(translate("Another chat's leaderboard ›"))])
    return message


def _build_buttons(
    leaderboard: Leaderboard,
    definition: AnyGameDefinition,
    period: Period,
    translate: Translator,
    id_argument: str,
) -> list[Sequence[Button]]:
    def build_button(
        target_game: AnyGameDefinition,
        target_period: Period,
        label: str,
        number: int = 1,
        tag: str = "",
    ) -> Button:
        # `tag` makes the callback data unique when two buttons open the same page.
        text = f"{target_game.name} {target_period.argument} {number} {id_argument}".strip()
        return CallbackData("leaderboard", text=text, source=tag).build_button(label)

    def build_period_button(target_period: Period, label: str) -> Button:
        return build_button(
            definition,
            target_period,
            format_checked(label, target_period.argument == period.argument),
        )

    # Offer the displayed season and the adjacent ones, so that every season is reachable.
    first_season = max(1, min((period.season or period.season_count) - 1, period.season_count - 2))
    seasons = range(first_season, min(first_season + 2, period.season_count) + 1)
    return [
        [
            build_button(
                definition, period, f"{arrow} {translate.format_number(number)}", number, "p"
            )
            for number, arrow in ((leaderboard.page - 1, "‹"), (leaderboard.page + 1, "›"))
            if 1 <= number <= leaderboard.page_count
        ],
        [
            build_button(
                other, period, format_checked(translate(other.title), other is definition), tag="g"
            )
            for other in GAME_DEFINITIONS.values()
        ],
        [
            build_period_button(Period(), translate("All time")),
            build_period_button(Period(is_monthly=True), translate("This month")),
        ],
        [build_period_button(Period(season=n), translate("Season {n}", n=n)) for n in seasons],
    ]


def format_leaderboard_id(leaderboard_id: int) -> str:
    return f"chat{leaderboard_id}"


def _format_totals(
    game_count: int,
    win_count: int,
    durak_count: int,
    definition: AnyGameDefinition,
    translate: Translator,
) -> str:
    parts = [
        translate.pluralize("{n} game", "{n} games", game_count),
        translate.pluralize("{n} win", "{n} wins", win_count),
    ]
    if definition.has_durak:
        # Translators: how many times this player was the durak; keep it short.
        parts.append(translate("durak ×{n}", n=durak_count))
    return " · ".join(parts)


def _format_standing(
    standing: Standing, definition: AnyGameDefinition, translate: Translator
) -> str:
    name = translate.isolate_text(format_person_name(standing.name, translate))
    rating = format_rating(standing.points, standing.is_provisional, translate)
    totals = _format_totals(
        standing.game_count, standing.win_count, standing.durak_count, definition, translate
    )
    return f"{translate.format_number(standing.rank)}. {name} · {rating} · {totals}"


def _build_leaderboard_picture(
    title: str,
    standings: list[Standing],
    requester_row: Standing | None,
    definition: AnyGameDefinition,
    translate: Translator,
) -> LeaderboardPicture:
    headings = (
        # Translators: headings of narrow columns: 7 characters at most.
        translate("Rating"),
        # Translators: headings of narrow columns: 7 characters at most.
        translate("Games"),
        # Translators: headings of narrow columns: 7 characters at most.
        translate("Wins"),
        # Translators: headings of narrow columns: 7 characters at most.
        translate("Fool"),
    )
    column_count = len(headings) if definition.has_durak else len(headings) - 1
    rows = tuple(
        LeaderboardRow(
            row.rank,
            translate.format_number(row.rank),
            format_picture_label(format_person_name(row.name, translate), row.rank, translate),
            (
                format_rating(row.points, row.is_provisional, translate),
                *map(translate.format_number, (row.game_count, row.win_count, row.durak_count)),
            )[:column_count],
            row == requester_row,
        )
        for row in standings
    )
    return LeaderboardPicture(title, headings[:column_count], rows, translate.is_rtl)


def build_stats_message(
    name: str, game_stats: list[PlayerStats], now: float, translate: Translator, text_only: bool
) -> MessageBuilder:
    name = format_person_name(name, translate)
    message = MessageBuilder(translate, f"📊 {translate.isolate_text(name)}")
    game_stats = [
        item for game_type in GAME_DEFINITIONS for item in game_stats if item.game_type == game_type
    ]
    for stats in game_stats:
        message.lines += _format_stats(stats, translate)
    if not game_stats:
        message.lines.append(translate("No finished games yet. Start one with /play."))
    elif game_stats[0].is_banned:
        message.lines.append(translate("An admin has taken this player off the leaderboard."))
    curves = tuple(
        _build_curve(item, item.history, now, translate) for item in game_stats if item.history
    )
    if curves and not text_only:
        title = name if is_renderable(name) else translate("Player")
        message.picture = HistoryPicture(title, curves, translate.is_rtl)
    return message


def _format_stats(stats: PlayerStats, translate: Translator) -> list[str]:
    definition = GAME_DEFINITIONS[stats.game_type]
    lines = [
        BoldLine(translate(definition.title)),
        _format_totals(stats.game_count, stats.win_count, stats.durak_count, definition, translate),
        translate(
            "Wins in a row: {now} now, {best} at best", now=stats.streak, best=stats.best_streak
        ),
    ]
    if stats.title_count:
        lines.append(translate("🏆 Tournaments won: {n}", n=stats.title_count))
    if stats.epaulette_count:
        # Translators: sixes that this player has left on a durak, as the last attack.
        lines.append(translate("Pogony pinned on others: {n}", n=stats.epaulette_count))
    if standing := stats.standing:
        rating = format_rating(standing.points, standing.is_provisional, translate)
        parts = [translate("Season {n}", n=stats.season)] if stats.season else []
        parts.append(translate("Rating {rating}, rank {n}", rating=rating, n=standing.rank))
        lines.append(" · ".join(parts))
        if stats.history and (best_rating := max(stats.history.ratings[1:])) > standing.points:
            lines.append(translate("Highest rating: {rating}", rating=best_rating))
    return lines + [
        _format_head_to_head(opponent, translate)
        for opponent in stats.opponents[:_MAX_OPPONENT_LINES]
    ]


def _format_head_to_head(opponent: HeadToHead, translate: Translator) -> str:
    name, ahead, behind = (
        format_person_name(opponent.name, translate),
        opponent.win_count,
        opponent.loss_count,
    )
    # Translators: a score: games finished ahead of this opponent, and behind them.
    line = translate("Against {name}: {ahead}–{behind}", name=name, ahead=ahead, behind=behind)
    return (
        f"{line} · {translate.pluralize('{n} draw', '{n} draws', opponent.draw_count)}"
        if opponent.draw_count
        else line
    )


def _build_curve(
    stats: PlayerStats, history: RatingHistory, now: float, translate: Translator
) -> RatingCurve:
    ratings = history.ratings
    is_provisional = bool(stats.standing and stats.standing.is_provisional)
    start_label, end_label = (
        format_relative_time(timestamp, now, translate)
        for timestamp in (history.first_game_at, history.last_game_at)
    )
    return RatingCurve(
        heading=format_leaderboard_title(
            GAME_DEFINITIONS[stats.game_type], Period(season=stats.season), translate
        ),
        rating=format_rating(ratings[-1], is_provisional, translate),
        ratings=ratings,
        levels=tuple(
            (level, translate.format_number(level)) for level in compute_grid_levels(ratings)
        ),
        captions=(
            start_label if start_label != end_label else "",
            translate.pluralize("{n} game", "{n} games", len(ratings) - 1),
            end_label,
        ),
    )
