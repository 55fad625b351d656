"""`Scheduler`, on a manual clock."""

import asyncio

import pytest

from bot.core.scheduler import RETRY_SECONDS, ScheduledAction, Scheduler


class DeadlineOwner:
    """Has a list of due times for each key, and removes the first when its action succeeds."""

    def __init__(self, clock, tasks):
        self.clock, self.due_times, self.runs, self.errors = clock, {}, [], []
        self.next_error, self.lock = None, asyncio.Lock()
        self.scheduler = Scheduler(
            clock, tasks, self.get_next_action, lambda *error: self.errors.append(error)
        )

    def set_due_times(self, key, *due_times):
        self.due_times[key] = list(due_times)
        self.scheduler.reschedule(key)

    def get_next_action(self, key):
        due_times = self.due_times[key]
        return ScheduledAction(due_times[0], lambda: self.run_action(key)) if due_times else None

    async def run_action(self, key):
        self.runs.append((key, self.clock.now()))
        async with self.lock:
            error, self.next_error = self.next_error, None
            if error:
                raise error
            del self.due_times[key][0]


@pytest.fixture
def owner(clock, tasks):
    return DeadlineOwner(clock, tasks)


async def test_each_action_runs_once_at_its_due_time(owner, clock, tasks):
    owner.set_due_times("a", 0, 10)
    owner.set_due_times("b", 5)
    await clock.advance(60, tasks)
    assert owner.runs == [("a", 0), ("b", 5), ("a", 10)]


async def test_reschedule_replaces_the_timer(owner, clock, tasks):
    owner.set_due_times("a", 10)
    owner.set_due_times("a", 5)
    assert [due_at for due_at, _, timer in clock.timers if timer.callback] == [5]


async def test_timer_reads_the_current_state(owner, clock, tasks):
    owner.set_due_times("a", 5)
    owner.due_times["a"] = [20]
    await clock.advance(60, tasks)
    assert owner.runs == [("a", 20)]


async def test_running_action_blocks_only_its_own_key(owner, tasks):
    async with owner.lock:
        owner.set_due_times("a", 0)
        owner.scheduler.reschedule("a")
        owner.set_due_times("b", 0)
        await asyncio.sleep(0)
        assert owner.runs == [("a", 0), ("b", 0)]
    await tasks.wait_until_idle()


async def test_failed_action_is_reported_and_retried_after_a_delay(owner, clock, tasks):
    error = owner.next_error = ValueError()
    owner.set_due_times("a", 0)
    await clock.advance(60, tasks)
    assert owner.errors == [("a", error)]
    assert owner.runs == [("a", 0), ("a", RETRY_SECONDS)]


async def test_clear_retry_delays_allows_an_immediate_retry(owner, tasks):
    owner.next_error = ValueError()
    owner.set_due_times("a", 0)
    await tasks.wait_until_idle()
    owner.scheduler.clear_retry_delays()
    owner.scheduler.reschedule("a")
    await tasks.wait_until_idle()
    assert owner.runs == [("a", 0), ("a", 0)]


async def test_no_action_starts_after_stop(owner, clock, tasks):
    owner.set_due_times("a", 5)
    owner.scheduler.stop()
    assert not any(timer.callback for _, _, timer in clock.timers)
    owner.set_due_times("b", 0)
    await clock.advance(60, tasks)
    assert owner.runs == []
