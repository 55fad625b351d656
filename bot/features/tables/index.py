"""Indexes open tables by channel, chat, user, series and invite code."""

from collections import defaultdict
from collections.abc import Hashable

from bot.core import Channel, User
from bot.features.tables.lazy_loading import LazyTableMap
from bot.features.tables.models import Table
from bot.features.tables.state import TableState


class TableIndex:
    def __init__(self) -> None:
        self._ids_by_key: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)

    def __len__(self) -> int:
        return len(self._ids_by_key)

    def find_table_ids(self, key: Hashable) -> list[str]:
        """Return the ids of the tables indexed under `key`, oldest first."""
        return list(self._ids_by_key.get(key, ()))

    def update_table(self, table_id: str, before: Table | None, after: Table | None) -> None:
        if before and after and _get_indexed_fields(before) == _get_indexed_fields(after):
            return  # most moves change no indexed field
        old_keys, new_keys = _get_index_keys(before), _get_index_keys(after)
        for key in new_keys - old_keys:
            self._ids_by_key[key][table_id] = None
        for key in old_keys - new_keys:
            self._ids_by_key[key].pop(table_id, None)
            if not self._ids_by_key[key]:
                del self._ids_by_key[key]


def _get_indexed_fields(table: Table) -> tuple[object, ...]:
    return table.close_reason, table.location, table.enrollment, [seat.user for seat in table.seats]


def _get_index_keys(table: Table | None) -> set[Hashable]:
    if not table or table.close_reason:
        return set()
    keys: set[Hashable] = {
        table.location.chat_id,
        table.enrollment.invite_code,
        ("series", table.series_id),
    }
    keys.update(seat.user for seat in table.seats_and_waitlist)
    for channel in table.location.channels:
        keys |= {channel, (channel.platform, channel.group_id)}
    return keys - {None, ""}


class TableQueries:
    """The read-only lookups of the table cache."""

    def __init__(self, by_id: LazyTableMap) -> None:
        self.by_id = by_id
        self._index = TableIndex()

    def list_casual_in_channel(self, channel: Channel) -> list[TableState]:
        """Return the open non-tournament tables in `channel` and its threads, oldest first."""
        return [
            state
            for state in self.list_in_channel(channel)
            if not state.table.location.tournament_id
        ]

    def find_latest_in_channel(self, channel: Channel) -> TableState | None:
        """Return the newest non-tournament table in `channel`, preferring unfinished ones."""
        return max(
            self.list_casual_in_channel(channel)[::-1],
            key=lambda state: state.table.is_unfinished,
            default=None,
        )

    def list_in_channel(self, channel: Channel) -> list[TableState]:
        return self._list_by_key(channel)

    def list_in_chat(self, chat_id: int) -> list[TableState]:
        return self._list_by_key(chat_id)

    def list_in_group(self, platform: str, group_id: str) -> list[TableState]:
        return self._list_by_key((platform, group_id))

    def list_for_user(self, user: User) -> list[TableState]:
        """Return the tables where `user` is seated or on the waitlist, oldest first."""
        return self._list_by_key(user)

    def find_by_invite_code(self, invite_code: str) -> TableState | None:
        return next(iter(self._list_by_key(invite_code)), None)

    def find_by_series(self, series_id: str) -> TableState | None:
        return next(iter(self._list_by_key(("series", series_id))), None)

    def _list_by_key(self, key: Hashable) -> list[TableState]:
        return [
            state
            for table_id in self._index.find_table_ids(key)
            if (state := self.by_id.get(table_id))
        ]
