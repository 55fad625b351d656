"""Allocates slots to the tables that share a channel, and keeps their waitlists consistent."""

from collections.abc import Sequence, Set
from dataclasses import replace

from bot.core import User
from bot.core.errors import CommandError
from bot.features.tables.limits import MAX_TABLES_PER_CHANNEL
from bot.features.tables.models import CloseReason, Stage
from bot.features.tables.operations import closing
from bot.features.tables.operations.seating import get_capacity
from bot.features.tables.state import TableState


def find_joinable_lobby(states: Sequence[TableState]) -> TableState | None:
    """Return a lobby with a free seat, if any. No other table can open while one exists."""
    lobbies = (state for state in states if state.table.stage is Stage.LOBBY)
    return next((state for state in lobbies if len(state.table.seats) < get_capacity(state)), None)


def assign_slot(new_state: TableState, other_states: Sequence[TableState]) -> TableState:
    """Give `new_state` an unused slot, or else the slot of the game that ended earliest."""
    location, tables = new_state.table.location, [state.table for state in other_states]
    if find_joinable_lobby(other_states):
        raise CommandError("table_open")
    lobby_users = get_playing_users(
        [state for state in other_states if state.table.stage is Stage.LOBBY]
    )
    if any(person.user in lobby_users for person in new_state.table.people):
        raise CommandError("in_a_lobby")
    if (unfinished_count := sum(table.is_unfinished for table in tables)) >= MAX_TABLES_PER_CHANNEL:
        raise CommandError("too_many_here", n=MAX_TABLES_PER_CHANNEL)
    ended_at_by_slot = {
        table.location.slot: table.timestamps.moved_at
        for table in tables
        if not table.is_unfinished
    }
    occupied_slots = {table.location.slot for table in tables if table.is_unfinished}
    slots = (
        location.slot,
        *(f"{location.slot}#{number}" for number in range(2, MAX_TABLES_PER_CHANNEL + 1)),
    )
    slot = min(
        (candidate for candidate in slots if candidate not in occupied_slots),
        key=lambda candidate: ended_at_by_slot.get(candidate, 0),
    )
    return new_state.with_table(
        replace(
            new_state.table, location=replace(location, slot=slot, is_shared=bool(unfinished_count))
        )
    )


def assign_thread(new_state: TableState, thread_id: str, url: str) -> TableState:
    location = new_state.table.location
    assert location.channel
    channel = replace(location.channel, channel_id=thread_id)
    location = replace(
        location, channel=channel, parent_channel_id=location.channel.channel_id, url=url
    )
    return new_state.with_table(replace(new_state.table, location=location))


def get_playing_users(states: Sequence[TableState]) -> frozenset[User]:
    """Return the users seated at the unfinished tables in `states`."""
    return frozenset(
        p.user for state in states if state.table.is_unfinished for p in state.table.people
    )


def remove_busy_users(state: TableState, now: float, busy_users: Set[User]) -> TableState:
    """Remove `busy_users`, who joined another table in the channel, from the waitlist.

    A finished table closes if nobody is left for a rematch.
    """
    table, enrollment = state.table, state.table.enrollment
    waitlist = tuple(seat for seat in enrollment.waitlist if seat.user not in busy_users)
    if (
        table.stage is Stage.OVER
        and not waitlist
        and all(p.user in busy_users for p in table.people)
    ):
        return closing.close_table(state, now, CloseReason.DONE)
    location = replace(table.location, is_shared=table.location.is_shared or table.is_unfinished)
    if (waitlist, location) == (enrollment.waitlist, table.location):
        return state
    return state.with_table(
        replace(table, location=location, enrollment=replace(enrollment, waitlist=waitlist))
    )
