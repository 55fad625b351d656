"""The in-memory copy of versioned rows: lock, apply a pure operation, commit, then publish.

Memory changes only after the commit, so nothing is shown that a crash could lose.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from typing import Concatenate

from bot.core.clock import Clock, Timer
from bot.core.errors import CommandError, StorageError
from bot.core.tasks import TaskSet

RELOAD_RETRY_SECONDS = 3.0

# A pure function from a state, the current time and its own arguments to the next state.
type Operation[S, **P] = Callable[Concatenate[S, float, P], S]


class EntityCache[S](ABC):
    def __init__(self, clock: Clock, tasks: TaskSet) -> None:
        self._clock, self._tasks = clock, tasks
        self._locks: dict[str, asyncio.Lock] = {}
        self._reload_timers: dict[Hashable, Timer] = {}

    async def apply_operation[**P](
        self, entity_id: str, operation: Operation[S, P], /, *args: P.args, **kwargs: P.kwargs
    ) -> S:
        """Apply `operation` and commit its result. If either raises, nothing changes."""
        async with self.get_lock(entity_id):
            before = self.require_state(entity_id)
            after = operation(before, self._clock.now(), *args, **kwargs)
            return before if after is before else await self._commit_update(before, after)

    async def apply_to_each[**P](
        self, states: Iterable[S], operation: Operation[S, P], /, *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Apply `operation` to each of `states`, skipping those that raise `CommandError`."""
        for state in states:
            with suppress(CommandError):
                await self.apply_operation(self._get_id(state), operation, *args, **kwargs)

    def get_lock(self, entity_id: str) -> asyncio.Lock:
        """Return the lock that every operation on `entity_id` holds."""
        return self._locks.get(entity_id) or asyncio.Lock()

    def stop(self) -> None:
        for timer in self._reload_timers.values():
            timer.cancel()

    def _schedule_reload(self, key: Hashable, reload: Callable[[], Awaitable[None]]) -> None:
        """Retry `reload` on a timer until it succeeds.

        A commit whose outcome is unknown may have been stored, so the cached state may be stale.
        """

        async def try_reload() -> None:
            try:
                await reload()
            except StorageError:
                self._schedule_reload(key, reload)

        def start_reload() -> None:
            del self._reload_timers[key]
            self._tasks.spawn(try_reload())

        if key not in self._reload_timers:
            due_at = self._clock.now() + RELOAD_RETRY_SECONDS
            self._reload_timers[key] = self._clock.call_at(due_at, start_reload)

    @abstractmethod
    def require_state(self, entity_id: str) -> S:
        """Return the current state, or raise `CommandError` if it accepts no more operations."""

    @abstractmethod
    def _get_id(self, state: S) -> str: ...

    @abstractmethod
    async def _commit_update(self, before: S, after: S) -> S:
        """Commit `after`, cache it and notify the listeners. Return it with its new version."""
