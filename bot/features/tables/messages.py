"""Passes tables' message plans to the reconciler, and applies delivery results to tables."""

from contextlib import suppress

from bot.core import User
from bot.core.errors import StorageError
from bot.core.models import Route
from bot.core.tasks import TaskSet
from bot.delivery.listener import MessageListener
from bot.delivery.reconciler import Reconciler
from bot.features.tables.cache import TableCache
from bot.features.tables.message_plan import get_ephemeral_hand_name, get_progress, plan_messages
from bot.features.tables.operations import closing, routes


class TableMessages(MessageListener):
    def __init__(
        self, tables: TableCache, reconciler: Reconciler, tasks: TaskSet, site_url: str
    ) -> None:
        self._tables, self._reconciler = tables, reconciler
        self._tasks, self._site_url = tasks, site_url
        reconciler.listeners.append(self)
        tables.on_changed.append(self._handle_change)

    def _handle_change(self, table_id: str, should_redraw: bool) -> None:
        if should_redraw:
            self.update_messages(table_id)

    def update_messages(self, owner_id: str) -> None:
        if state := self._tables.by_id.get(owner_id):
            plans = plan_messages(state, self._site_url)
            self._reconciler.apply_plans(owner_id, plans, get_progress(state), self)
        else:
            self._reconciler.stop_updates(owner_id)

    def retry_dm(self, user: User) -> None:
        for state in self._tables.list_for_user(user):
            if message := self._reconciler.find_message(state.table.id, user):
                # A reminder may have failed on a closed DM while the hand had nothing to send.
                routing = state.table.seats[state.require_seat_index(user)].routing
                is_dm_closed = message.is_unreachable or routing.is_dm_closed
                message.allow_retry()
                if is_dm_closed:
                    message.force_resend()

    def list_owners_in_group(self, platform: str, group_id: str) -> list[str]:
        return [state.table.id for state in self._tables.list_in_group(platform, group_id)]

    def get_ephemeral_name(self, owner_id: str, user: User) -> str:
        state = self._tables.by_id.get(owner_id)
        people = state.table.people if state else ()
        return next(
            (get_ephemeral_hand_name(person.id) for person in people if person.user == user), ""
        )

    # Most hand delivery events change nothing, so each does a dry run before taking the lock.

    def record_hand_delivery(self, owner_id: str, user: User, step: int, delivered: bool) -> None:
        state = self._tables.by_id.get(owner_id)
        if state and routes.record_hand_delivery(state, 0.0, user, step, delivered) is not state:
            self._tasks.spawn(self._start_clocks(owner_id, user, step, delivered))

    async def _start_clocks(self, owner_id: str, user: User, step: int, delivered: bool) -> None:
        previous_starts = self._list_countdown_starts(owner_id)
        await self._tables.apply_without_redraw(
            owner_id, routes.record_hand_delivery, user, step, delivered
        )
        if self._list_countdown_starts(owner_id) != previous_starts:  # the hand was delivered late
            self._tables.redraw_table(owner_id)

    def _list_countdown_starts(self, table_id: str) -> list[float]:
        if not (state := self._tables.by_id.get(table_id)):
            return []
        turns = (seat.timing.turn for seat in state.table.seats)
        return [state.table.get_countdown_start(turn) for turn in turns if turn]

    def record_dm_status(self, owner_id: str, user: User, is_open: bool) -> None:
        state = self._tables.by_id.get(owner_id)
        if state and routes.set_route_status(state, 0.0, user, Route.DM, is_open) is not state:
            self._tasks.spawn(
                self._tables.apply_in_memory(
                    owner_id, routes.set_route_status, user, Route.DM, is_open
                )
            )

    async def handle_dm_used(self, owner_id: str, user: User) -> None:
        state = self._tables.by_id.get(owner_id)
        if state and routes.set_route(state, 0.0, user, Route.DM) is not state:
            await self._tables.apply_in_memory(owner_id, routes.set_route, user, Route.DM)

    async def handle_ephemeral_shown(self, owner_id: str, user: User) -> None:
        state = self._tables.by_id.get(owner_id)
        if state and routes.open_group_route(state, 0.0, user) is not state:
            await self._tables.apply_in_memory(owner_id, routes.open_group_route, user)

    async def handle_ephemeral_lost(self, owner_id: str, user: User) -> None:
        await self._tables.apply_in_memory(owner_id, routes.leave_group_route, user)

    async def handle_board_lost(self, owner_id: str) -> None:
        if state := self._tables.by_id.get(owner_id):
            await self._tables.apply_to_each([state], closing.close_for_lost_chat)

    def handle_idle(self, owner_id: str) -> None:
        """Delete a closed table once its last screens are delivered."""
        state = self._tables.by_id.get(owner_id)
        messages = self._reconciler.messages.get(owner_id, {}).values()
        is_closed = state and state.table.close_reason
        if is_closed and not any(m.is_pending or m.is_sending for m in messages):
            self._tasks.spawn(self._delete_table(owner_id))

    async def _delete_table(self, owner_id: str) -> None:
        with suppress(StorageError):  # the scheduler deletes it later
            await self._tables.delete_table(owner_id)
