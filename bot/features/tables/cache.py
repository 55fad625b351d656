"""The in-memory table cache, which saves each change before it notifies listeners."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import engine
from bot.core import Clock
from bot.core.cache import EntityCache, Operation
from bot.core.errors import (
    CommandError,
    CommitUnknownError,
    StorageError,
    VersionConflictError,
    describe_error,
)
from bot.core.logs import get_logger
from bot.core.tasks import TaskSet
from bot.features.tables import lazy_loading
from bot.features.tables.changes import build_change, commit_changes
from bot.features.tables.index import TableQueries
from bot.features.tables.lazy_loading import LazyTableMap
from bot.features.tables.models import CloseReason, Stage, Table
from bot.features.tables.operations import closing, deadlines, lobby
from bot.features.tables.repository import StoredTable, TableRepository
from bot.features.tables.state import TableState, replay_table
from bot.games import GAME_DEFINITIONS

log = get_logger(__name__)


class TableCache(EntityCache[TableState], TableQueries):
    def __init__(self, repository: TableRepository, clock: Clock, tasks: TaskSet) -> None:
        EntityCache.__init__(self, clock, tasks)
        TableQueries.__init__(self, LazyTableMap(self._restore_table))
        # These listeners receive the id of a changed or deleted table, and whether to redraw it.
        self.on_changed: list[Callable[[str, bool], None]] = []
        # These listeners are called once per table, when it gets a result or closes without one.
        self.on_finished: list[Callable[[TableState], None]] = [closing.log_close_reason]
        self.move_count = 0
        self._repository = repository
        self._dirty_ids: set[str] = set()  # tables whose screens show unsaved state

    # Applying operations

    async def apply_even_if_closed[**P](
        self,
        table_id: str,
        operation: Operation[TableState, P],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Apply `operation` and save, even to a closed table that is not yet deleted."""
        async with self.get_lock(table_id):
            if before := self.by_id.get(table_id):
                await self._save_transitions(
                    (before, operation(before, self._clock.now(), *args, **kwargs))
                )

    async def replace_table[**P](
        self,
        table_id: str,
        operation: Operation[TableState, P],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> TableState:
        """Close a table and open the one that `operation` returns, in one transaction."""
        async with self.get_lock(table_id):
            before, now = self.require_state(table_id), self._clock.now()
            after = operation(before, now, *args, **kwargs)
            closed = closing.close_table(before, now, CloseReason.STOPPED)
            return (await self._save_transitions((before, closed), (None, after)))[1]

    async def apply_in_memory[**P](
        self,
        table_id: str,
        operation: Operation[TableState, P],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Apply `operation` without saving.

        The change is lost if a crash precedes the next save.
        """
        await self._apply_in_memory(
            table_id, lambda s, now: operation(s, now, *args, **kwargs), should_redraw=True
        )

    async def apply_without_redraw[**P](
        self,
        table_id: str,
        operation: Operation[TableState, P],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Apply `operation` in memory, for a change that no screen shows, such as a clock start."""
        await self._apply_in_memory(
            table_id, lambda s, now: operation(s, now, *args, **kwargs), should_redraw=False
        )

    def redraw_table(self, table_id: str) -> None:
        for change_listener in self.on_changed:
            change_listener(table_id, True)

    async def _apply_in_memory(
        self, table_id: str, operation: Operation[TableState, []], should_redraw: bool
    ) -> None:
        if table_id not in self.by_id:
            return
        async with self.get_lock(table_id):
            if before := self.by_id.get(table_id):
                after = operation(before, self._clock.now())
                if after is not before:
                    self._cache_state(after, should_redraw)
                    if should_redraw:
                        self._dirty_ids.add(table_id)

    async def save_dirty_tables(self) -> None:
        """Save the in-memory changes at shutdown, so that a restart renders the same screens."""
        dirty_states = (
            deadlines.reset_reminders(self.by_id[table_id]) for table_id in sorted(self._dirty_ids)
        )
        if changes := [build_change(state, state) for state in dirty_states]:
            await self._repository.commit_changes(*changes)

    # Opening and deleting tables

    async def load_tables(self) -> None:
        # Lookups take the last indexed table as the newest, and table ids are random.
        stored_tables = await self._repository.list_tables()
        for stored in sorted(stored_tables, key=lambda stored: stored.table.timestamps.active_at):
            self.by_id.deferred[stored.table.id] = stored
            self._index.update_table(stored.table.id, None, stored.table)
        self.by_id.load_deferred(lazy_loading.EAGER_LOAD_COUNT)
        self._tasks.spawn(self.by_id.load_in_background())

    async def open_table(self, state: TableState) -> TableState:
        """Open a table in its slot, replacing the slot's current table if that is allowed."""
        new_table = state.table
        for old_state in self.list_in_chat(new_table.location.chat_id):
            if (
                new_table.location.slot is None
                or old_state.table.location.slot != new_table.location.slot
            ):
                continue
            if not lobby.should_keep_for_guests(old_state.table, new_table):
                return await self.replace_table(old_state.table.id, lobby.replace_in_slot, state)
            await self.apply_to_each([old_state], lobby.release_slot)
        try:
            return (await self._save_transitions((None, state)))[0]
        except VersionConflictError:
            raise CommandError("table_open") from None

    async def delete_table(self, table_id: str) -> None:
        """Delete a closed table."""
        if table_id not in self.by_id:
            return
        async with self.get_lock(table_id):
            if table_id in self.by_id:
                await self._repository.delete_table(table_id)
                self._evict_table(table_id)

    # Saving

    def get_lock(self, entity_id: str) -> asyncio.Lock:
        if (
            entity_id not in self.by_id
        ):  # the lookup also loads a table that was deferred at startup
            raise CommandError("closed")
        return self._locks[entity_id]

    def require_state(self, table_id: str) -> TableState:
        state = self.by_id.get(table_id)
        if not state or state.table.close_reason:
            raise CommandError("closed")
        return state

    def _get_id(self, state: TableState) -> str:
        return state.table.id

    async def _commit_update(self, before: TableState, after: TableState) -> TableState:
        return (await self._save_transitions((before, after)))[0]

    async def _save_transitions(
        self, *transitions: tuple[TableState | None, TableState]
    ) -> list[TableState]:
        """Commit each `(before, after)` pair of states. `before` is None for a new table."""
        try:
            tables = await commit_changes(
                self._repository, [build_change(*transition) for transition in transitions]
            )
        except StorageError as error:
            await self._handle_save_error(transitions[0][0], transitions[-1][1], error)
            raise
        saved_states = []
        for table, (_, after) in zip(tables, transitions, strict=True):
            self.move_count += len(after.unsaved_moves)
            self._dirty_ids.discard(table.id)
            saved_states.append(replace(after, table=table, unsaved_moves=()))
            self._cache_state(saved_states[-1], should_redraw=True)
        return saved_states

    async def _handle_save_error(
        self, before: TableState | None, after: TableState, error: StorageError
    ) -> None:
        chat_id = after.table.location.chat_id
        if not isinstance(error, VersionConflictError):
            log.warning("save_failed", table=after.table.id, error=error)
            if isinstance(error, CommitUnknownError):
                self._schedule_reload(chat_id, partial(self._reload_chat, chat_id))
            if before:  # a failed save must not make a player time out
                self._cache_state(
                    deadlines.restart_clocks(before, self._clock.now()), should_redraw=True
                )
            return
        # An earlier commit succeeded but its response was lost, so reload from the database.
        await self._reload_chat(chat_id)
        if not before or self.by_id.get(before.table.id) is not before:
            return
        if not (stored := await self._repository.find_table(before.table.id)):
            log.warning("table_closed", table=before.table.id, cause="not_stored")
            self._evict_table(before.table.id)  # deleted or quarantined, so it cannot be saved
        elif stored.table.version > before.table.version:  # it has moved to another chat
            self._restore_table(stored)

    async def _reload_chat(self, chat_id: int) -> None:
        deleted_ids = set(self.by_id)
        stored_tables = await self._repository.list_tables(chat_id)
        deleted_ids -= self.by_id.keys()  # keeps the ids deleted during the read
        for stored in stored_tables:
            cached = self.by_id.get(stored.table.id)
            is_stale = cached.table.version < stored.table.version if cached else True
            if is_stale and stored.table.id not in deleted_ids:
                self._restore_table(stored)

    def stop(self) -> None:
        self.by_id.is_stopped = True
        super().stop()

    def _restore_table(self, stored: StoredTable) -> None:
        try:
            GAME_DEFINITIONS[stored.table.game_type]
            state = TableState(stored.table)
            if stored.table.stage is not Stage.LOBBY:
                state = replace(
                    replay_table(stored.table, stored.record or {}), private=stored.private
                )
        except (KeyError, ValueError, engine.BadRecord, engine.IllegalMove) as error:
            log.error("table_set_aside", table=stored.table.id, error=describe_error(error))
            if stored.table.id not in self.by_id:
                self._index.update_table(stored.table.id, stored.table, None)
            self._tasks.spawn(self._repository.quarantine_table(stored.table.id))
        else:
            self._cache_state(
                deadlines.restart_clocks(state, self._clock.now()), should_redraw=True
            )

    def _cache_state(self, state: TableState, should_redraw: bool) -> None:
        table, cached = state.table, self.by_id.get(state.table.id)
        self.by_id[table.id] = state
        if not cached:
            self._locks[table.id] = asyncio.Lock()
        self._index.update_table(table.id, cached.table if cached else None, table)
        for change_listener in self.on_changed:
            change_listener(table.id, should_redraw)
        if cached and _is_finished(table) and not _is_finished(cached.table):
            for finish_listener in self.on_finished:
                finish_listener(state)

    def _evict_table(self, table_id: str) -> None:
        self._index.update_table(table_id, self.by_id.pop(table_id).table, None)
        del self._locks[table_id]
        self._dirty_ids.discard(table_id)
        self.redraw_table(table_id)


def _is_finished(table: Table) -> bool:
    return table.stage is Stage.OVER or table.close_reason is not None
