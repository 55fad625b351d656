"""Waits for state that signals no event, such as that of a socket or another process."""

import asyncio

TIMEOUT_SECONDS = 60  # only bounds a failing test


async def wait_until(condition):
    """Poll `condition` until it is truthy, and return its value."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return result
