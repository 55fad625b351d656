"""Computes computer moves and hints. Searches run in worker processes, off the event loop."""

import os
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any

import engine
from bot.core.errors import CommandError, describe_error
from bot.core.logs import get_logger
from bot.core.worker_pool import WorkerPool
from engine import Game, Move, View
from engine.analysis import Hint, compute_hint, resample_hidden_cards

log = get_logger(__name__)

_SEARCH_LEVEL, _FALLBACK_LEVEL = "hard", "normal"
QUEUE_TIMEOUT_SECONDS = 5.0
SEARCH_TIMEOUT_SECONDS = 10.0
_MAX_PENDING_PER_WORKER = 4


class SearchPool:
    def __init__(self) -> None:
        self._worker_count = min(4, max(1, (os.process_cpu_count() or 2) - 1))
        self._pool = WorkerPool(self._worker_count)
        self._pending_count = 0
        self.fallback_count = 0

    async def suggest_move(self, view: View, level: str, seed: int) -> Move | None:
        """Return the move for `level`, or a heuristic move if the pool is overloaded or fails."""
        if level != _SEARCH_LEVEL or len(view.legal) + (view.seat not in view.waiting_on) < 2:
            return engine.suggest(view, _FALLBACK_LEVEL if level == _SEARCH_LEVEL else level, seed)
        with suppress(CommandError):
            return await self._run_search(engine.suggest, view, _SEARCH_LEVEL, seed)
        self.fallback_count += 1
        return engine.suggest(view, _FALLBACK_LEVEL, seed)

    async def compute_hint(self, game: Game, view: View) -> Hint | None:
        """Search a copy of `game` with the hidden cards reshuffled, and return a hint.

        Raise `CommandError` if the pool is overloaded or fails.
        """
        assert view.seat is not None
        return await self._run_search(
            compute_hint, resample_hidden_cards(game, view.seat, Random(0)), view.seat, view.legal
        )

    async def _run_search[T](self, search: Callable[..., T], *args: Any) -> T:
        if self._pending_count < self._worker_count * _MAX_PENDING_PER_WORKER:
            self._pending_count += 1
            try:
                return await self._pool.run_function(
                    search,
                    *args,
                    run_timeout=SEARCH_TIMEOUT_SECONDS,
                    queue_timeout=QUEUE_TIMEOUT_SECONDS,
                )
            except Exception as error:
                log.warning("search_failed", error=describe_error(error))
            finally:
                self._pending_count -= 1
        raise CommandError("too_busy")

    def close(self) -> None:
        self._pool.close()
