"""A time source for a client that runs under simcord, as in programs that embed the bot.

Under simcord the event loop has a real clock and a virtual one. The client's tasks see the virtual
clock, which starts at 0 and is moved by `advance_time`. Table timers must advance with either
clock.
"""

import time
from collections.abc import Callable

from bot.core import SystemClock


class _HybridClock:
    def __init__(self, read_real_time: Callable[[], float]) -> None:
        self._read_real_time, self._now = read_real_time, read_real_time()
        self._offsets = {False: 0.0}  # keyed by `is_virtual`

    def __call__(self) -> float:
        # `monotonic` and `perf_counter` read the same clock, but simcord patches only `monotonic`.
        is_virtual = abs(time.monotonic() - time.perf_counter()) > 1
        real_time = self._read_real_time()
        caller_time = time.monotonic() if is_virtual else real_time
        self._now = max(self._now, real_time, self._offsets.get(is_virtual, 0.0) + caller_time)
        self._offsets[is_virtual] = self._now - caller_time
        return self._now


def follow_virtual_time(clock: SystemClock) -> None:
    if not isinstance(clock.monotonic.source, _HybridClock):
        clock.monotonic.source = _HybridClock(clock.monotonic.source)
