"""Keeps one timer per table for its next deadline, and runs the deadline's action."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import batched
from zlib import crc32

from bot.core import Clock
from bot.core.clock import ClockJump
from bot.core.errors import CommandError, StorageError, describe_error
from bot.core.logs import get_logger
from bot.core.scheduler import ScheduledAction, Scheduler
from bot.core.tasks import TaskSet
from bot.features.tables.cache import TableCache
from bot.features.tables.limits import Delays
from bot.features.tables.operations import deadlines, play
from bot.features.tables.operations.deadlines import Deadline, DeadlineAction
from bot.features.tables.search_pool import SearchPool
from bot.features.tables.state import TableState

log = get_logger(__name__)

_CLOCK_RESTART_BATCH_SIZE = 20  # tables updated before yielding to the event loop


class DeadlineScheduler:
    def __init__(self, tables: TableCache, clock: Clock, delays: Delays, tasks: TaskSet) -> None:
        self.delays, self.search_pool = delays, SearchPool()
        self.outage_starts: dict[str, float] = {}  # the outage start time by platform
        self._recovering_platforms: set[str] = set()
        self._tables, self._clock, self._tasks = tables, clock, tasks
        self._scheduler = Scheduler(clock, tasks, self._get_next_action, _log_failure)
        self._pending_jump_count = 0  # no deadline is acted on while this is positive
        self._is_stopped = False
        tables.on_changed.append(lambda table_id, _: self._scheduler.reschedule(table_id))

    async def handle_connection_change(self, platform: str, is_connected: bool) -> None:
        """Suspend the clocks on `platform` during an outage, and restart them after it."""
        if not is_connected:
            self.outage_starts.setdefault(platform, self._clock.now())
            self._recovering_platforms.discard(platform)
        elif platform in self.outage_starts:
            self._recovering_platforms.add(platform)
            outage_seconds = self._clock.now() - self.outage_starts[platform]
            # A deferred table's clocks are restarted when it is loaded.
            affected_ids = [
                state.table.id
                for state in self._tables.by_id.loaded.values()
                if any(person.user.platform == platform for person in state.table.people)
            ]
            for index, table_id in enumerate(affected_ids):
                if index and not index % _CLOCK_RESTART_BATCH_SIZE:
                    await asyncio.sleep(0)
                await self._tables.apply_in_memory(
                    table_id, deadlines.restart_clocks, outage_seconds
                )
            if platform in self._recovering_platforms:  # false if another outage has begun
                self._recovering_platforms.remove(platform)
                del self.outage_starts[platform]
                for table_id in self._tables.by_id.loaded:  # includes newly opened tables
                    self._scheduler.reschedule(table_id)

    def handle_clock_jump(self, jump: ClockJump) -> None:
        """Suspend all deadlines until every table has been adjusted to `jump`."""
        for platform in self.outage_starts:
            self.outage_starts[platform] += jump.seconds
        self._scheduler.clear_retry_delays()
        if not self._is_stopped:
            self._pending_jump_count += 1
            self._tasks.spawn(self._skip_clock_jump(list(self._tables.by_id.loaded), jump.seconds))

    async def _skip_clock_jump(self, table_ids: list[str], seconds: float) -> None:
        try:
            for batch in batched(table_ids, _CLOCK_RESTART_BATCH_SIZE, strict=False):
                for table_id in batch:
                    await self._tables.apply_in_memory(table_id, deadlines.skip_clock_jump, seconds)
                await asyncio.sleep(0)
        finally:
            self._pending_jump_count -= 1
            for table_id in list(self._tables.by_id.loaded):
                self._scheduler.reschedule(table_id)

    def stop(self) -> None:
        self._is_stopped = True
        self._scheduler.stop()

    def _get_next_deadline(self, state: TableState, now: float) -> Deadline | None:
        return deadlines.get_next_deadline(state, now, self.delays, self.outage_starts.keys())

    def _get_next_action(self, table_id: str) -> ScheduledAction | None:
        state, now = self._tables.by_id.get(table_id), self._clock.now()
        if (
            self._pending_jump_count
            or not state
            or not (deadline := self._get_next_deadline(state, now))
        ):
            return None
        return ScheduledAction(deadline.due_at, partial(self._run_deadline, state, deadline))

    async def _run_deadline(self, state: TableState, deadline: Deadline) -> None:
        with suppress(CommandError):  # the table has closed meanwhile
            await self._dispatch_deadline(state, deadline)

    async def _dispatch_deadline(self, state: TableState, deadline: Deadline) -> None:
        table_id = state.table.id
        if deadline.action is DeadlineAction.DELETE:
            await self._tables.delete_table(table_id)
        elif deadline.action is DeadlineAction.COMPUTER_MOVE:
            await self._play_computer_move(state, deadline.seat_index)
        elif deadline.action in deadlines.IN_MEMORY_ACTIONS:
            await self._tables.apply_in_memory(table_id, self._apply_if_still_due, state, deadline)
        else:
            await self._tables.apply_operation(table_id, self._apply_if_still_due, state, deadline)

    def _apply_if_still_due(
        self, state: TableState, now: float, scheduled_state: TableState, deadline: Deadline
    ) -> TableState:
        is_unchanged = state is scheduled_state or self._get_next_deadline(state, now) == deadline
        return deadlines.apply_deadline(state, now, deadline) if is_unchanged else state

    async def _play_computer_move(self, state: TableState, seat_index: int) -> None:
        table, requested_at = state.table, self._clock.now()
        view = deadlines.get_computer_view(state, requested_at, seat_index, self.delays)
        # The search seed is independent of the deal's seed.
        seed = 0 if table.settings.is_lesson else crc32(f"{table.id}:{seat_index}".encode())
        move = await self.search_pool.suggest_move(view, table.seats[seat_index].difficulty, seed)
        if move:
            await self._tables.apply_operation(
                table.id, play.apply_computer_move, seat_index, move, state.game, requested_at
            )
        else:
            await self._tables.apply_without_redraw(
                table.id, play.apply_computer_move, seat_index, None, state.game, requested_at
            )


def _log_failure(table_id: str, error: Exception) -> None:
    if not isinstance(error, StorageError):
        log.error("deadline_failed", table=table_id, error=describe_error(error))
