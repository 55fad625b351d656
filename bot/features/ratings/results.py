"""Stores finished games, and aggregates one person's results into statistics."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from typing import Any, NamedTuple

import sqlalchemy as sa

from bot.features.ratings import rulings, standings
from bot.features.ratings.algorithm import Score
from bot.features.ratings.models import (
    HeadToHead,
    PlayerResult,
    PlayerStats,
    RatingChange,
    RatingHistory,
)
from bot.features.users.people import select_display_name
from bot.storage.schema import (
    games,
    people,
    results,
    titles,
)

MAX_OPPONENTS = 5


class FinishedGame(NamedTuple):
    table_id: str
    leaderboard_id: int
    game_type: str
    ended_at: float
    computer_is_durak: bool  # a computer has no `PlayerResult` to record this
    record: dict[str, Any]


def add_game(
    db: sa.Connection, game: FinishedGame, player_results: Sequence[PlayerResult]
) -> dict[int, RatingChange]:
    """Store a finished game, and return the new ratings by seat index."""
    if len({result.side for result in player_results if result.rated}) < 2:
        player_results = [replace(result, rated=False) for result in player_results]
    leaderboard_id, ended_at = game.leaderboard_id, game.ended_at
    standings.lock_chat(db, leaderboard_id)
    shared_columns = {"chat": leaderboard_id, "kind": game.game_type}
    had_durak = game.computer_is_durak or any(result.durak for result in player_results)
    record_json = json.dumps(game.record, separators=(",", ":"))
    game_id = db.execute(
        games.insert().returning(games.c.id),
        {
            **shared_columns,
            "table_id": game.table_id,
            "ended": ended_at,
            "had_durak": had_durak,
            "record": record_json,
        },
    ).scalar_one()
    rated_results = [result for result in player_results if result.rated]
    ratings = (
        standings.apply_game(db, leaderboard_id, game.game_type, game_id, ended_at, rated_results)
        if rated_results
        else {}
    )
    points = {seat_index: rating.points for seat_index, rating in ratings.items()}
    rows = [
        {"game": game_id, **shared_columns, **asdict(f), "rating": points.get(f.seat, 0)}
        for f in player_results
    ]
    if rows:
        db.execute(results.insert(), rows)
    return ratings


def find_record(db: sa.Connection, chat_id: int, game_id: int) -> dict[str, Any] | None:
    condition = games.c.id == game_id if game_id else games.c.chat == chat_id
    query = sa.select(games.c.id, games.c.chat, games.c.record, games.c.table_id).where(condition)
    game = db.execute(query.order_by(games.c.id.desc()).limit(1)).first()
    if game is None:
        return None
    names_query = sa.select(results.c.seat, select_display_name(game.chat)).join_from(
        results, people
    )
    names = {row.seat: row.name for row in db.execute(names_query.where(results.c.game == game.id))}
    record = json.loads(game.record) | ({"table": game.table_id} if game.table_id else {})
    return {
        **record,
        "names": [names.get(seat_index) or None for seat_index in range(record["players"])],
    }


def list_last_duraks(db: sa.Connection, chat_id: int, game_type: str) -> tuple[int, ...]:
    last_game_id = db.scalar(
        sa.select(sa.func.max(games.c.id)).where(
            games.c.chat == chat_id,
            games.c.kind == game_type,
            games.c.had_durak,
            games.c.id.not_in(rulings.select_voided_games(chat_id)),
        )
    )
    duraks = sa.select(results.c.person).where(
        results.c.game == (last_game_id or 0), results.c.durak
    )
    return tuple(db.scalars(duraks.order_by(results.c.seat)))


def list_leaderboards(db: sa.Connection, person_id: int) -> list[tuple[int, str]]:
    last_game_id = sa.func.max(results.c.game)
    rows = db.execute(
        sa.select(results.c.chat, results.c.kind)
        .where(results.c.person == person_id, results.c.rated)
        .group_by(results.c.chat, results.c.kind)
        .order_by(last_game_id.desc())
    )
    game_types: dict[int, str] = {}
    for chat_id, game_type in rows:
        game_types.setdefault(chat_id, game_type)
    return list(game_types.items())


def lacks_rating_history(db: sa.Connection, person_id: int, chat_id: int) -> bool:
    """Return whether the person has rated results that predate the `rating` column."""
    condition = (results.c.person == person_id) & (results.c.chat == chat_id)
    has_null_rating = sa.exists().where(condition, results.c.rated, results.c.rating.is_(None))
    return bool(db.scalar(sa.select(has_null_rating)))


def get_stats(db: sa.Connection, person_id: int, chat_id: int | None) -> list[PlayerStats]:
    row = results.c
    condition = (row.person == person_id) & row.game.not_in(rulings.select_voided_games(chat_id))
    if chat_id is not None:
        condition &= row.chat == chat_id
    rows = db.execute(
        sa.select(row.kind, row.game, row.rating, row.won, row.durak, row.epaulettes)
        .where(condition)
        .order_by(row.kind, row.game)
    ).all()
    all_stats, title_counts = [], count_titles(db, person_id, chat_id)
    for game_type, group in groupby(rows, key=lambda row: row[0]):
        wins = duraks = epaulettes = streak = best_streak = 0
        ratings = {}
        for _, game_id, rating, won, durak, sixes in group:
            wins, duraks, epaulettes = wins + won, duraks + durak, epaulettes + sixes
            streak = streak + 1 if won else 0
            best_streak = max(best_streak, streak)
            ratings[game_id] = rating
        opponents = _list_opponents(db, condition & (row.kind == game_type), chat_id)
        game_stats = PlayerStats(
            game_type, len(ratings), wins, duraks, streak, best_streak, None, opponents, epaulettes
        )
        game_stats = replace(game_stats, title_count=title_counts.get(game_type, 0))
        all_stats.append(
            game_stats
            if chat_id is None
            else _add_rating_details(db, game_stats, person_id, chat_id, ratings)
        )
    return all_stats


def _add_rating_details(
    db: sa.Connection,
    game_stats: PlayerStats,
    person_id: int,
    chat_id: int,
    ratings: Mapping[int, int | None],
) -> PlayerStats:
    """Return `game_stats` with the standing and rating history on the current leaderboard."""
    active = rulings.read_active_actions(db, chat_id)
    cutoff_id, history = active.season_cutoff_id, None
    if season_ratings := {
        game_id: rating for game_id, rating in ratings.items() if rating and game_id > cutoff_id
    }:
        first_game_at, last_game_at = (
            db.execute(sa.select(games.c.ended).where(games.c.id == game_id)).scalar_one()
            for game_id in (min(season_ratings), max(season_ratings))
        )
        history = RatingHistory(
            (Score().points, *season_ratings.values()), first_game_at, last_game_at
        )
    standing = standings.find_standing(
        db, chat_id, game_stats.game_type, rulings.get_season_key(active.season), person_id
    )
    return replace(
        game_stats,
        standing=standing,
        history=history,
        season=active.season,
        is_banned=active.is_banned(person_id),
    )


def _list_opponents(
    db: sa.Connection, condition: sa.ColumnElement[bool], chat_id: int | None
) -> tuple[HeadToHead, ...]:
    opponent = results.alias()
    totals = (
        sa.select(
            opponent.c.person,
            sa.func.count().label("games"),
            sa.func.count(sa.case((results.c.place < opponent.c.place, 1))).label("ahead"),
            sa.func.count(sa.case((results.c.place > opponent.c.place, 1))).label("behind"),
        )
        .join_from(results, opponent, opponent.c.game == results.c.game)
        .where(condition, opponent.c.side != results.c.side)
        .group_by(opponent.c.person)
        .subquery()
    )
    rows = db.execute(
        sa.select(select_display_name(chat_id), totals.c.games, totals.c.ahead, totals.c.behind)
        .join_from(totals, people, people.c.id == totals.c.person)
        .where(people.c.account.is_not(None))
        .order_by(totals.c.games.desc(), totals.c.person)
        .limit(MAX_OPPONENTS)
    )
    return tuple(HeadToHead(name, won, lost, total - won - lost) for name, total, won, lost in rows)


def count_titles(db: sa.Connection, person_id: int, chat_id: int | None) -> dict[str, int]:
    """Count the person's tournament wins by game type, in `chat_id` or in all chats if None."""
    counts = sa.select(titles.c.kind, sa.func.count()).where(titles.c.person == person_id)
    if chat_id is not None:
        counts = counts.where(titles.c.chat == chat_id)
    return {row[0]: row[1] for row in db.execute(counts.group_by(titles.c.kind))}
