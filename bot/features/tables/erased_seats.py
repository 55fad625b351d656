"""Vacates the seats of people whom a backup restore erased while the bot was stopped.

A restore only anonymizes a seat, because leaving a table needs the game's rules.
"""

from bot.core import NULL_USER
from bot.features.tables.cache import TableCache
from bot.features.tables.models import Stage, Table
from bot.features.tables.operations import seating
from bot.features.tables.state import TableState


async def vacate_erased_seats(tables: TableCache) -> None:
    """Vacate erased people's seats, replaying only the affected tables.

    Call this after `TableCache.load_tables`.
    """
    loaded = [stored.table for stored in tables.by_id.deferred.values()]
    loaded += [state.table for state in tables.by_id.loaded.values()]
    for table_id in [table.id for table in loaded if _list_erased_seats(table)]:
        await tables.apply_even_if_closed(table_id, _vacate_seats)


def _list_erased_seats(table: Table) -> list[int]:
    if table.close_reason or table.stage is Stage.OVER:
        return []
    return [
        seat_index
        for seat_index, seat in enumerate(table.seats)
        if seat.belongs_to(NULL_USER) and not seat.status.has_resigned
    ]


def _vacate_seats(state: TableState, now: float) -> TableState:
    # Iterate in descending order, because removing a lobby seat renumbers the later seats.
    for seat_index in reversed(_list_erased_seats(state.table)):
        if not state.table.close_reason:
            state = seating.vacate_seat(state, now, seat_index)
    return state
