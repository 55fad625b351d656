"""`EntityCache`, through a subclass that holds counters."""

import asyncio
from typing import NamedTuple
from unittest.mock import AsyncMock

import pytest

from bot.core.cache import RELOAD_RETRY_SECONDS, EntityCache
from bot.core.errors import CommandError, StorageError


class Counter(NamedTuple):
    id: str
    value: int = 0
    updated_at: float = 0.0


class CounterCache(EntityCache):
    def __init__(self, clock, tasks):
        super().__init__(clock, tasks)
        self.by_id = {counter_id: Counter(counter_id) for counter_id in "ab"}
        self._locks = {counter_id: asyncio.Lock() for counter_id in self.by_id}
        self.commit_count = 0

    def require_state(self, entity_id):
        if entity_id not in self.by_id:
            raise CommandError("stale")
        return self.by_id[entity_id]

    def _get_id(self, state):
        return state.id

    async def _commit_update(self, before, after):
        await asyncio.sleep(0)  # lets a concurrent operation start
        self.by_id[after.id] = after
        self.commit_count += 1
        return after


def add_amount(counter, now, amount):
    return Counter(counter.id, counter.value + amount, now)


def raise_error(counter, now, error):
    raise error


@pytest.fixture
def cache(clock, tasks):
    return CounterCache(clock, tasks)


async def test_operation_receives_the_current_time_and_is_committed(cache, clock):
    clock.time = 7.0
    result = await cache.apply_operation("a", add_amount, amount=2)
    assert result == cache.by_id["a"] == Counter("a", 2, 7.0)


async def test_concurrent_operations_lose_no_update(cache):
    await asyncio.gather(*(cache.apply_operation("a", add_amount, 1) for _ in range(3)))
    assert cache.by_id["a"].value == 3


async def test_unchanged_state_is_not_committed(cache):
    assert await cache.apply_operation("a", lambda counter, now: counter) is cache.by_id["a"]
    assert cache.commit_count == 0


async def test_apply_to_each_skips_a_command_error_and_uses_the_current_state(cache):
    await cache.apply_to_each([Counter("deleted"), Counter("b", 100)], add_amount, 1)
    assert cache.by_id == {"a": Counter("a"), "b": Counter("b", 1)}


async def test_apply_to_each_propagates_a_storage_error_and_releases_the_lock(cache):
    with pytest.raises(StorageError):
        await cache.apply_to_each([Counter("a")], raise_error, StorageError())
    assert not cache.get_lock("a").locked()


async def test_reload_is_scheduled_once_and_retried_until_it_succeeds(cache, clock, tasks):
    reload = AsyncMock(side_effect=[StorageError(), None])
    cache._schedule_reload("a", reload)
    cache._schedule_reload("a", reload)
    await clock.advance(RELOAD_RETRY_SECONDS, tasks)
    assert reload.await_count == 1
    await clock.advance(60, tasks)
    assert reload.await_count == 2


async def test_stop_cancels_a_scheduled_reload(cache, clock, tasks):
    cache._schedule_reload("a", reload := AsyncMock())
    cache.stop()
    await clock.advance(60, tasks)
    reload.assert_not_awaited()
