"""Updates the leaderboards after each rated game, and reads them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from bot.features.ratings import rulings
from bot.features.ratings.algorithm import INITIAL_MEAN, Score, deduct_surplus, rate_game
from bot.features.ratings.models import Leaderboard, PlayerResult, RatingChange, Standing
from bot.features.ratings.rulings import ALL_TIME, get_season_key
from bot.features.users.people import select_display_name
from bot.storage.schema import build_upsert, chats, departures, people, standings

PAGE_SIZE = 10


def apply_game(
    db: sa.Connection,
    chat_id: int,
    game_type: str,
    game_id: int,
    ended_at: float,
    rated_results: Sequence[PlayerResult],
) -> dict[int, RatingChange]:
    """Apply a game to each of its leaderboards, and return the first one's ratings by seat."""
    active = rulings.read_active_actions(db, chat_id)
    if not (rated_results := active.filter_results(game_id, rated_results)):
        return {}
    periods = list_period_keys(ended_at, active.season)
    person_ids = [result.person for result in rated_results]
    before: dict[str, dict[int, Score]] = {period: {} for period in periods}
    for row in db.execute(
        sa.select(standings).where(
            standings.c.person.in_(person_ids),
            standings.c.chat == chat_id,
            standings.c.kind == game_type,
            standings.c.month.in_(periods),
        )
    ):
        before[row.month][row.person] = _to_score(row)
    after = {(game_type, period): rate_game(before[period], rated_results) for period in periods}
    for period in periods:
        if newcomer_ids := filter_newcomers(
            person_ids, _find_erasure_threshold(db, chat_id, game_type, period)
        ):
            excess = sa.func.sum(standings.c.mean - INITIAL_MEAN)
            surplus = round(
                db.scalar(sa.select(excess).where(_match_leaderboard(chat_id, game_type, period)))
                or 0
            )
            after[game_type, period] = deduct_surplus(
                before[period], after[game_type, period], newcomer_ids, surplus
            )
    save_scores(db, chat_id, after, people.c.id.in_(person_ids))

    ratings = {}
    for result in rated_results:
        old_score = before[periods[0]].get(result.person, Score())
        new_score = after[game_type, periods[0]][result.person]
        ratings[result.seat] = RatingChange(
            new_score.points, new_score.points - old_score.points, new_score.is_provisional
        )
    return ratings


def _find_erasure_threshold(
    db: sa.Connection, chat_id: int, game_type: str, period: str
) -> int | None:
    """Return the highest person id at the time of this leaderboard's first erasure, if any."""
    columns = standings.c
    query = sa.select(sa.func.min(departures.c.last_person)).join_from(
        standings, departures, departures.c.person == columns.person
    )
    is_unlisted = columns.listed == sa.false()
    query = query.where(
        columns.chat == chat_id, columns.kind == game_type, columns.month == period, is_unlisted
    )
    threshold: int | None = db.scalar(query)
    return threshold


def filter_newcomers(person_ids: Iterable[int], id_threshold: int | None) -> set[int]:
    """Return the `person_ids` above `id_threshold`: any may be an erased person returning."""
    return {
        person_id
        for person_id in person_ids
        if id_threshold is not None and person_id > id_threshold
    }


def lock_chat(db: sa.Connection, chat_id: int) -> None:
    """Lock the chat's row on PostgreSQL, to serialize new results with a concurrent rebuild."""
    db.execute(sa.select(chats.c.id).where(chats.c.id == chat_id).with_for_update(key_share=True))


def list_chat_ids(db: sa.Connection) -> Sequence[int]:
    return db.scalars(sa.select(chats.c.id)).all()


def get_leaderboard(
    db: sa.Connection, chat_id: int, game_type: str, period: str, page: int, requester_id: int
) -> Leaderboard:
    condition = _match_leaderboard(chat_id, game_type, period)
    page_count = -(-_count_rows(db, condition) // PAGE_SIZE)
    page = max(1, min(page, page_count))
    offset = (page - 1) * PAGE_SIZE
    # Apply the offset in an index-only scan, then fetch only the rows of the page.
    query = sa.select(standings.c.person).where(condition)
    query = query.order_by(standings.c.mean.desc(), standings.c.person.desc())
    page_ids = db.scalars(query.offset(offset).limit(PAGE_SIZE)).all()
    rows_by_id = _read_rows(db, chat_id, game_type, period, page_ids)
    rows = tuple(
        _to_standing(rank, rows_by_id[person_id])
        for rank, person_id in enumerate(page_ids, offset + 1)
    )
    requester_row = next((row for row in rows if row.person_id == requester_id), None)
    requester_row = requester_row or find_standing(db, chat_id, game_type, period, requester_id)
    return Leaderboard(
        rows,
        requester_row,
        page,
        page_count,
        not requester_row and rulings.read_active_actions(db, chat_id).is_banned(requester_id),
    )


def find_standing(
    db: sa.Connection, chat_id: int, game_type: str, period: str, person_id: int
) -> Standing | None:
    row = _read_rows(db, chat_id, game_type, period, [person_id]).get(person_id)
    if row is None or not row.listed:
        return None
    ranks_higher = sa.tuple_(standings.c.mean, standings.c.person) > (row.mean, person_id)
    return _to_standing(
        1 + _count_rows(db, _match_leaderboard(chat_id, game_type, period) & ranks_higher), row
    )


def get_month_key(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m}"


def list_period_keys(ended_at: float, season: int) -> list[str]:
    """Return the `month` column values of a game's leaderboards. Its result displays the first."""
    return list(dict.fromkeys((get_season_key(season), ALL_TIME, get_month_key(ended_at))))


def _match_leaderboard(chat_id: int, game_type: str, period: str) -> sa.ColumnElement[bool]:
    columns = standings.c
    return sa.and_(
        columns.chat == chat_id, columns.kind == game_type, columns.month == period, columns.listed
    )


def _count_rows(db: sa.Connection, condition: sa.ColumnElement[bool]) -> int:
    return db.execute(
        sa.select(sa.func.count()).select_from(standings).where(condition)
    ).scalar_one()


def _read_rows(
    db: sa.Connection, chat_id: int, game_type: str, period: str, person_ids: Sequence[int]
) -> dict[int, Any]:
    columns = standings.c
    query = sa.select(standings, select_display_name(chat_id)).join_from(standings, people)
    query = query.where(
        columns.person.in_(person_ids),
        columns.chat == chat_id,
        columns.kind == game_type,
        columns.month == period,
    )
    return {row.person: row for row in db.execute(query)}


def _to_score(row: Any) -> Score:
    return Score(row.mean, row.doubt, row.games, row.wins, row.duraks)


def _to_standing(rank: int, row: Any) -> Standing:
    score = _to_score(row)
    return Standing(
        rank,
        row.person,
        row.name,
        score.points,
        score.is_provisional,
        row.games,
        row.wins,
        row.duraks,
    )


def save_scores(
    db: sa.Connection,
    chat_id: int,
    leaderboards: Mapping[tuple[str, str], Mapping[int, Score]],
    person_filter: sa.ColumnElement[bool],
) -> None:
    erased_ids = set(
        db.scalars(sa.select(people.c.id).where(person_filter, people.c.account.is_(None)))
    )
    rows = [
        {"person": person_id, "chat": chat_id, "kind": game_type, "month": period}
        | {"listed": person_id not in erased_ids, **asdict(score)}
        for (game_type, period), scores in leaderboards.items()
        for person_id, score in scores.items()
    ]
    insert = build_upsert(db, standings)
    updates = {field.name: insert.excluded[field.name] for field in fields(Score)}
    db.execute(
        insert.on_conflict_do_update(index_elements=standings.primary_key, set_=updates), rows
    )
