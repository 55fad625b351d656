"""Group commit: writes that arrive during a transaction share the next transaction."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from bot.core.errors import StorageError, VersionConflictError


class WriteBatcher[In, Out]:
    """Batches calls to `write_batch`, which is atomic and returns one result per item."""

    def __init__(self, write_batch: Callable[[Sequence[In]], Awaitable[list[Out]]]) -> None:
        self._write_batch = write_batch
        self._pending: list[tuple[Sequence[In], asyncio.Future[list[Out] | StorageError]]] = []
        self._writer_task: asyncio.Task[None] | None = None

    async def write_items(self, items: Sequence[In]) -> list[Out]:
        future: asyncio.Future[list[Out] | StorageError] = asyncio.Future()
        self._pending.append((items, future))
        if not self._writer_task or self._writer_task.done():
            self._writer_task = asyncio.create_task(self._drain_queue())
        if isinstance(result := await asyncio.shield(future), StorageError):
            raise result
        return result

    async def wait_until_idle(self) -> None:
        if self._writer_task:
            await asyncio.wait([self._writer_task])

    async def _drain_queue(self) -> None:
        while self._pending:
            batch, self._pending = self._pending, []
            result = await self._try_write([item for items, _ in batch for item in items])
            # Retry each write separately, so that an error in one does not fail the others.
            retry_separately = len(batch) > 1 and type(result) in (
                StorageError,
                VersionConflictError,
            )
            offset = 0
            for items, future in batch:
                if retry_separately:
                    future.set_result(await self._try_write(items))
                elif isinstance(result, StorageError):
                    future.set_result(result)
                else:
                    future.set_result(result[offset : offset + len(items)])
                offset += len(items)

    async def _try_write(self, items: Sequence[In]) -> list[Out] | StorageError:
        try:
            return await self._write_batch(items)
        except StorageError as error:
            return error
