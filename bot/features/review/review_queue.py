"""Computes reviews one at a time, in a worker process that live games never use."""

import asyncio
from collections import OrderedDict

from bot.core.errors import CommandError, describe_error
from bot.core.logs import get_logger
from bot.core.worker_pool import WorkerPool
from bot.features.ratings.past_games import PastGame
from engine.analysis import Review, review_game

log = get_logger(__name__)

MAX_PENDING_REVIEWS = 12
REVIEW_TIMEOUT_SECONDS = 600.0
_CACHE_SIZE = 256  # reviews are deterministic, so an evicted one can be recomputed
_NICENESS = 10  # gets about a tenth of a busy core, so it yields but still finishes

_ReviewKey = tuple[int, int]  # game id and seat index


class ReviewQueue:
    def __init__(self) -> None:
        self._pool = WorkerPool(1, _NICENESS)
        self._progress: dict[_ReviewKey, float] = {}  # from 0 to 1
        self._pending: dict[
            _ReviewKey, tuple[int, asyncio.Future[Review]]
        ] = {}  # with requester ids
        self._cache: OrderedDict[_ReviewKey, Review] = OrderedDict()

    def get_cached_review(self, game: PastGame) -> Review | None:
        return self._cache.get((game.id, game.seat_index))

    def start_review(self, game: PastGame, person_id: int) -> asyncio.Future[Review]:
        """Queue a review of `game`, or return the pending one.

        Raises `CommandError` if the queue is full or `person_id` has another review pending, so
        that one person cannot fill it.
        """
        key = game.id, game.seat_index
        if key not in self._pending:
            requester_ids = [requester_id for requester_id, _ in self._pending.values()]
            if len(requester_ids) >= MAX_PENDING_REVIEWS or person_id in requester_ids:
                raise CommandError("too_busy")
            task = asyncio.create_task(self._run_review(game))
            task.add_done_callback(lambda _: self._handle_completion(key, task))
            self._pending[key] = person_id, task
        return self._pending[key][1]

    async def _run_review(self, game: PastGame) -> Review:
        def record_progress(fraction: float) -> None:
            self._progress[game.id, game.seat_index] = fraction

        return await self._pool.run_function(
            review_game,
            game.record,
            [game.seat_index],
            run_timeout=REVIEW_TIMEOUT_SECONDS,
            progress=record_progress,
        )

    def get_progress(self, game: PastGame) -> float:
        return self._progress.get((game.id, game.seat_index), 0.0)

    def _handle_completion(self, key: _ReviewKey, task: asyncio.Future[Review]) -> None:
        del self._pending[key]
        self._progress.pop(key, None)
        if task.cancelled():
            return
        if error := task.exception():
            log.error("review_failed", error=describe_error(error))
            return
        self._cache[key] = task.result()
        if len(self._cache) > _CACHE_SIZE:
            self._cache.popitem(last=False)

    def close(self) -> None:
        for _, task in self._pending.values():
            task.cancel()
        self._pool.close()
