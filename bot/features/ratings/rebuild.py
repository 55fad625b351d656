"""Recomputes a chat's leaderboards from its game results and moderation actions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import fields
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from bot.features.ratings import rulings
from bot.features.ratings.algorithm import INITIAL_MEAN, Score, deduct_surplus, rate_game
from bot.features.ratings.models import PlayerResult
from bot.features.ratings.rulings import ActiveActions
from bot.features.ratings.standings import (
    filter_newcomers,
    list_period_keys,
    lock_chat,
    save_scores,
)
from bot.storage import engines
from bot.storage.schema import departures, games, people, results, standings, titles

_BATCH_SIZE = 500


class RatingRebuild:
    """A rebuild of one chat's leaderboards.

    `fetch_batch` and `rate_batch` do most of the work without a lock. `save_standings` locks the
    chat and processes the remaining games.
    """

    def __init__(self, chat_id: int, active: ActiveActions) -> None:
        self._chat_id = chat_id
        self._reset(active)

    def _reset(self, active: ActiveActions) -> None:
        self._active = active
        self._last_game_id = self._fetched_count = 0
        self._erasures: Sequence[Any] = ()
        self._rows: Sequence[Any] = ()
        self._leaderboards: dict[tuple[str, str], dict[int, Score]] = defaultdict(dict)
        self._corrections: list[dict[str, int]] = []  # updates to `results.rating`

    def fetch_batch(self, db: sa.Connection) -> bool:
        """Read the next batch of games, and return False if there are none."""
        is_unfetched = (games.c.chat == self._chat_id) & (games.c.id > self._last_game_id)
        batch = sa.select(games.c.id).where(is_unfetched).order_by(games.c.id).limit(_BATCH_SIZE)
        if not (game_ids := db.scalars(batch).all()):
            return False
        has_result = (results.c.person == departures.c.person) & (results.c.chat == self._chat_id)
        self._erasures = db.execute(
            sa.select(departures).where(sa.exists().where(has_result))
        ).all()
        columns = [results.c[field.name] for field in fields(PlayerResult)]
        self._rows = db.execute(
            sa.select(games.c.id, games.c.kind, games.c.ended, results.c.rating, *columns)
            .join_from(games, results)
            .where(is_unfetched, games.c.id <= game_ids[-1], results.c.rated)
            .order_by(games.c.id, results.c.seat)
        ).all()
        self._last_game_id, self._fetched_count = game_ids[-1], self._fetched_count + len(game_ids)
        return True

    def rate_batch(self) -> None:
        """Rate the fetched games. This uses no connection, so it can run in any thread."""
        for (game_id, game_type, ended_at), game_rows in groupby(
            self._rows, key=lambda row: row[:3]
        ):
            stored_ratings = {PlayerResult(*row[4:]): row.rating for row in game_rows}
            rated_results = self._active.filter_results(game_id, list(stored_ratings))
            erased = {g.person: g.last_person for g in self._erasures if g.last_game < game_id}
            period_keys = list_period_keys(ended_at, self._active.get_game_season(game_id))
            for key in period_keys if rated_results else ():
                _apply_game(self._leaderboards[game_type, key], rated_results, erased)
            for result, old_rating in stored_ratings.items():
                new_rating = (
                    self._leaderboards[game_type, period_keys[0]][result.person].points
                    if result in rated_results
                    else 0
                )
                if new_rating != old_rating:
                    self._corrections.append(
                        {"number": game_id, "at": result.seat, "now": new_rating}
                    )
        self._rows = ()

    def save_standings(
        self, db: sa.Connection, update_actions: Callable[[sa.Connection], bool] | None = None
    ) -> bool:
        """Run `update_actions` and store the leaderboards in one transaction.

        Return False, and store nothing, if `update_actions` returns False.
        """
        engines.begin_transaction(db, immediate=True)
        lock_chat(db, self._chat_id)
        if update_actions and not update_actions(db):
            return False
        self.write_standings(db)
        return True

    def write_standings(self, db: sa.Connection) -> None:
        """Rate the remaining games and replace the chat's standings, in an open transaction."""
        lock_chat(db, self._chat_id)
        active, in_chat = (
            rulings.read_active_actions(db, self._chat_id),
            games.c.chat == self._chat_id,
        )
        game_count = db.scalar(
            sa.select(sa.func.count()).where(in_chat, games.c.id <= self._last_game_id)
        )
        # Restart if another process changed the moderation actions, or merged in another chat's
        # games.
        if (active, game_count) != (self._active, self._fetched_count):
            self._reset(active)
        while self.fetch_batch(db):
            self.rate_batch()
        db.execute(standings.delete().where(standings.c.chat == self._chat_id))
        if self._leaderboards:
            players = sa.select(results.c.person).join(games).where(in_chat)
            save_scores(db, self._chat_id, self._leaderboards, people.c.id.in_(players))
        if self._corrections:
            conditions = (
                results.c.game == sa.bindparam("number"),
                results.c.seat == sa.bindparam("at"),
            )
            update = results.update().where(*conditions).values(rating=sa.bindparam("now"))
            db.execute(update, self._corrections)


def _apply_game(
    scores: dict[int, Score], rated_results: Sequence[PlayerResult], erased: dict[int, int]
) -> None:
    """Apply one game to the in-memory `scores`, as `standings.apply_game` does in SQL."""
    after = rate_game(scores, rated_results)
    id_threshold = min(
        (last_id for person_id, last_id in erased.items() if person_id in scores), default=None
    )
    if newcomer_ids := filter_newcomers(after, id_threshold):
        listed = (score for person_id, score in scores.items() if person_id not in erased)
        after = deduct_surplus(
            scores, after, newcomer_ids, round(sum(score.mean - INITIAL_MEAN for score in listed))
        )
    scores |= after


def merge_chat_results(db: sa.Connection, source_chat_id: int, chat_id: int) -> None:
    db.execute(titles.update().where(titles.c.chat == source_chat_id).values(chat=chat_id))
    source_games = sa.select(games.c.id).where(games.c.chat == source_chat_id)
    update_result = db.execute(
        results.update().where(results.c.game.in_(source_games)).values(chat=chat_id)
    )
    if rulings.move_actions(db, source_chat_id, chat_id) or update_result.rowcount:
        db.execute(games.update().where(games.c.chat == source_chat_id).values(chat=chat_id))
        db.execute(standings.delete().where(standings.c.chat == source_chat_id))
        RatingRebuild(chat_id, rulings.read_active_actions(db, chat_id)).write_standings(db)
