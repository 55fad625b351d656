"""Reads finished games and leaderboards, and applies moderation actions to them."""

import asyncio
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import sqlalchemy as sa

from bot.features.ratings import past_games, results, rulings, standings
from bot.features.ratings.models import Leaderboard, ModerationAction, PlayerStats
from bot.features.ratings.rebuild import RatingRebuild
from bot.features.ratings.rulings import ActiveActions
from bot.storage.database import Database


class RatingRepository:
    """Stores ratings. Each call is one transaction, and may raise `StorageError`."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._rebuild_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def get_leaderboard(
        self,
        chat_id: int,
        game_type: str,
        *,
        month: str = "",
        season: int = 0,
        page: int = 1,
        requester_id: int = 0,
    ) -> Leaderboard:
        """Return the leaderboard of `month` ("2026-12", in UTC), of `season`, or of all time.

        `page` is clamped to the valid range.
        """
        period_key = month or rulings.get_season_key(season)
        return await self._db.read(
            standings.get_leaderboard, chat_id, game_type, period_key, page, requester_id
        )

    async def get_season(self, chat_id: int) -> int:
        """Return the current season, or 0 if the chat has never started one."""
        return (await self._get_active_actions(chat_id)).season

    async def list_leaderboards(self, person_id: int) -> list[tuple[int, str]]:
        """Return (chat id, last game type) for each chat that rated the person, newest first."""
        return await self._db.read(results.list_leaderboards, person_id)

    async def get_stats(self, person_id: int, chat_id: int | None) -> list[PlayerStats]:
        """Return statistics for each game type played in `chat_id`, or in all chats if None."""
        if chat_id is not None and await self._db.read(
            results.lacks_rating_history, person_id, chat_id
        ):
            async with self._get_rebuild_lock(chat_id):
                if await self._db.read(results.lacks_rating_history, person_id, chat_id):
                    await self._rebuild_chat(chat_id, await self._get_active_actions(chat_id))
        return await self._db.read(results.get_stats, person_id, chat_id)

    async def find_record(self, chat_id: int, game_id: int = 0) -> dict[str, Any] | None:
        """Return the record of `game_id` or the chat's last game, with current `names` by seat."""
        return await self._db.read(results.find_record, chat_id, game_id)

    async def find_past_game(
        self, person_id: int, *, chat_id: int = 0, game_id: int = 0, table_id: str = ""
    ) -> past_games.PastGame | None:
        """Return the person's latest finished game that matches the given filters."""
        return await self._db.read(
            past_games.find_latest_game, person_id, chat_id, game_id, table_id
        )

    async def list_last_duraks(self, chat_id: int, game_type: str) -> tuple[int, ...]:
        """Return the ids of the losers of the chat's latest game that had a durak."""
        return await self._db.read(results.list_last_duraks, chat_id, game_type)

    async def apply_action(
        self, chat_id: int, action: ModerationAction, admin_id: int, now: float
    ) -> bool:
        """Store `action` and rebuild the ratings. Return False if it was already active."""
        async with self._get_rebuild_lock(chat_id):
            active = (await self._get_active_actions(chat_id)).add_action(action)
            return await self._rebuild_chat(
                chat_id,
                active,
                lambda db: rulings.insert_action(db, chat_id, action, admin_id, now),
            )

    async def revert_action(self, chat_id: int, action: ModerationAction) -> bool:
        """Delete `action` and rebuild the ratings. Return False if it was not active."""
        async with self._get_rebuild_lock(chat_id):
            active = (await self._get_active_actions(chat_id)).remove_action(action)
            return await self._rebuild_chat(
                chat_id, active, lambda db: rulings.delete_action(db, chat_id, action)
            )

    async def rebuild_ratings(self) -> None:
        """Recompute every leaderboard from results and moderation actions, one chat at a time."""
        for chat_id in await self._db.read(standings.list_chat_ids):
            await self._rebuild_chat(chat_id, await self._get_active_actions(chat_id))

    async def _get_active_actions(self, chat_id: int) -> ActiveActions:
        return await self._db.read(rulings.read_active_actions, chat_id)

    def _get_rebuild_lock(self, chat_id: int) -> asyncio.Lock:
        """Return the lock that serializes one chat's rebuilds.

        A rebuild that a concurrent one invalidates restarts inside its write transaction, which
        blocks every writer.
        """
        return self._rebuild_locks.setdefault(chat_id, asyncio.Lock())

    async def _rebuild_chat(
        self,
        chat_id: int,
        active: ActiveActions,
        update_actions: Callable[[sa.Connection], bool] | None = None,
    ) -> bool:
        rebuild = RatingRebuild(chat_id, active)
        while await self._db.read(rebuild.fetch_batch):
            await asyncio.to_thread(rebuild.rate_batch)
        return await self._db.write(rebuild.save_standings, update_actions)
