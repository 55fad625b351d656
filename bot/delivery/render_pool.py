"""Renders the pictures of outgoing messages in threads, off the event loop."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from PIL import Image

from bot.core import Picture, Screen
from bot.core.errors import describe_error
from bot.core.logs import get_logger

log = get_logger(__name__)

_MAX_BACKLOG = 8  # with more background renders pending, their thread idles half the time
_URGENT_WAIT_SECONDS = 0.1  # the longest that a background render yields to urgent ones
_CACHED_IMAGE_BLOCKS = 8  # freed blocks that Pillow reuses instead of mapping memory


class RenderPool:
    def __init__(self, enabled: bool) -> None:
        self.is_enabled = enabled
        # One thread per priority, so that the current player's hand never waits for other pictures.
        self._executors = {
            is_urgent: ThreadPoolExecutor(1, "drawing") for is_urgent in (True, False)
        }
        self._pending_counts, self._last_render_seconds = dict.fromkeys(self._executors, 0), 0.0
        self._urgent_idle = threading.Event()
        self._urgent_idle.set()
        if enabled:
            Image.core.set_blocks_max(_CACHED_IMAGE_BLOCKS)  # type: ignore[attr-defined]

    async def render_png(self, screen: Screen, is_urgent: bool = True) -> bytes | None:
        """Return the picture of `screen` as a PNG, or None if there is none or rendering fails.

        The screen's text has the same information.
        """
        if not (self.is_enabled and screen.picture):
            return None
        render = (
            screen.picture.render_png
            if is_urgent
            else partial(self._render_in_background, screen.picture)
        )
        self._update_pending_count(is_urgent, 1)
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._executors[is_urgent], render
            )
        except Exception as error:
            log.error("drawing_failed", error=describe_error(error))
            return None
        finally:
            self._update_pending_count(is_urgent, -1)

    def _update_pending_count(self, is_urgent: bool, delta: int) -> None:
        self._pending_counts[is_urgent] += delta
        (self._urgent_idle.clear if self._pending_counts[True] else self._urgent_idle.set)()

    def _render_in_background(self, picture: Picture) -> bytes:
        """Render `picture`, sleeping first if there is a backlog.

        The sleep frees the CPU for callbacks and lets updates coalesce.
        """
        if self._pending_counts[False] > _MAX_BACKLOG:
            time.sleep(self._last_render_seconds)
        self._urgent_idle.wait(_URGENT_WAIT_SECONDS)
        started_at = time.monotonic()
        png = picture.render_png()
        self._last_render_seconds = time.monotonic() - started_at
        return png

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(wait=False)
