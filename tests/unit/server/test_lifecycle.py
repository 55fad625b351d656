"""Test that the server process exits even if a task outlives its cancellation."""

import asyncio
from contextlib import suppress

from bot.server import lifecycle


async def test_task_that_blocks_in_cleanup_is_cancelled_again(monkeypatch):
    monkeypatch.setattr(lifecycle, "CANCEL_RETRY_SECONDS", 0)
    cleanup_tasks = []

    async def block_in_cleanup():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        cleanup_tasks.append(asyncio.create_task(asyncio.Event().wait()))
        await asyncio.Event().wait()

    task = asyncio.create_task(block_in_cleanup())
    await asyncio.sleep(0)
    await lifecycle.cancel_other_tasks()
    assert [task.cancelled() for task in (task, *cleanup_tasks)] == [True, True]
