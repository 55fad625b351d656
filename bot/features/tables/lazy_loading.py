"""A map of tables by id that replays each stored table on first access.

Replaying thousands of tables takes seconds, which would delay the first requests after startup.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterator, MutableMapping
from itertools import islice

from bot.features.tables.repository import StoredTable
from bot.features.tables.state import TableState

EAGER_LOAD_COUNT = 20  # tables replayed at startup, before any request is served
BACKGROUND_LOAD_DELAY_SECONDS = 1.5  # lets login and queued requests run first


class LazyTableMap(MutableMapping[str, TableState]):
    """A lazy map of tables. `restore` replays a stored table and inserts it, unless corrupt."""

    def __init__(self, restore: Callable[[StoredTable], None]) -> None:
        self.deferred: OrderedDict[str, StoredTable] = OrderedDict()
        self.is_stopped = False
        self.loaded: dict[str, TableState] = {}
        self._restore = restore

    def load_deferred(self, max_count: int) -> None:
        for table_id in list(islice(self.deferred, max_count)):
            self.get(table_id)

    async def load_in_background(self) -> None:
        if self.deferred:
            await asyncio.sleep(BACKGROUND_LOAD_DELAY_SECONDS)
        while self.deferred and not self.is_stopped:
            self.load_deferred(1)
            await asyncio.sleep(0)

    def __getitem__(self, table_id: str) -> TableState:
        if stored := self.deferred.pop(table_id, None):
            self._restore(stored)
        return self.loaded[table_id]

    def __setitem__(self, table_id: str, state: TableState) -> None:
        self.loaded[table_id] = state

    def __delitem__(self, table_id: str) -> None:
        del self.loaded[table_id]

    def __iter__(self) -> Iterator[str]:
        self.load_deferred(len(self.deferred))
        return iter(self.loaded)

    def __len__(self) -> int:
        return len(self.loaded) + len(self.deferred)
