"""Builds the commit for a table's new state, and verifies commits with an unknown outcome."""

from contextlib import suppress
from dataclasses import replace

from bot.core.errors import CommitUnknownError, StorageError
from bot.features.tables.models import Stage, Table
from bot.features.tables.operations.results import build_finishes
from bot.features.tables.repository import StoredTable, TableChange, TableRepository
from bot.features.tables.state import TableState


def build_change(before: TableState | None, after: TableState) -> TableChange:
    previous_stage = before.table.stage if before else Stage.LOBBY
    table = replace(after.table, version=after.table.version + 1)
    has_new_result = (
        table.stage is Stage.OVER
        and previous_stage is not Stage.OVER
        and not table.settings.is_lesson
    )
    return TableChange(
        table,
        deal=after.deal if previous_stage is Stage.LOBBY else None,
        moves=after.unsaved_moves,
        first_move_index=after.game.step - len(after.unsaved_moves) if after.game else 0,
        private=after.private,
        finishes=build_finishes(after) if has_new_result else None,
    )


async def commit_changes(repository: TableRepository, changes: list[TableChange]) -> list[Table]:
    """Commit `changes`. If the response is lost, read the tables back to learn the outcome."""
    try:
        return await repository.commit_changes(*changes)
    except CommitUnknownError:
        with suppress(StorageError):
            stored_tables = [await repository.find_table(change.table.id) for change in changes]
            if all(map(_is_stored, changes, stored_tables, strict=True)):
                return [stored.table for stored in stored_tables if stored]
        raise


def _is_stored(change: TableChange, stored: StoredTable | None) -> bool:
    """Return whether `stored` includes `change`.

    The version alone is not enough: it could come from an earlier commit whose response was also
    lost.
    """
    if not stored or stored.table.version != change.table.version:
        return False
    moves = (stored.record or {}).get("moves", [])[change.first_move_index :]
    return stored.table.timestamps == change.table.timestamps and moves == [
        m.record_line for m in change.moves
    ]
