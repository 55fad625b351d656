"""A set of short-lived background tasks that can be awaited together."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from bot.core.errors import describe_error
from bot.core.logs import get_logger

log = get_logger(__name__)


class TaskSet:
    def __init__(self) -> None:
        self._running_tasks: set[asyncio.Task[None]] = set()

    def spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._running_tasks.add(task)
        task.add_done_callback(self._handle_task_done)

    def _handle_task_done(self, task: asyncio.Task[None]) -> None:
        self._running_tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("task_failed", error=describe_error(error))

    async def wait_until_idle(self) -> None:
        """Wait until all tasks have finished, including any that they spawn."""
        while self._running_tasks:
            await asyncio.wait(self._running_tasks)

    async def cancel_all(self) -> None:
        for task in self._running_tasks:
            task.cancel()
        await self.wait_until_idle()
