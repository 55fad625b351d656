"""The injected clock. Its time advances monotonically, and follows the system clock in steps.

Deadlines are stored as seconds since the epoch, so reading the system clock directly would expire
them whenever it jumps. `SystemClock` reports each discontinuity before anything can act on it.
"""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context
from typing import NamedTuple, Protocol

from bot.core.logs import get_logger

log = get_logger(__name__)

HEARTBEAT_SECONDS = 1.0
MIN_JUMP_SECONDS = 5.0  # shorter stalls and smaller system clock offsets are ignored
STEP_DELAY_SECONDS = 30.0  # how long the system clock must keep a new offset to be followed


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    def now(self) -> float:
        """Return the current time in seconds since the epoch."""

    def call_at(self, due_at: float, callback: Callable[[], None]) -> Timer: ...


class ClockJump(NamedTuple):
    """A discontinuity in `Clock.now()`. `seconds` is negative for a step backwards."""

    seconds: float
    is_stall: bool  # True if the process was stopped or the machine suspended


def get_elapsed_seconds() -> float:
    """Return monotonic time, which on Linux includes suspension. simcord does not patch it."""
    if hasattr(time, "CLOCK_BOOTTIME"):
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.perf_counter()


class TimeSource:
    """The operating system's clocks and the event loop's timers."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()

    def get_system_time(self) -> float:
        return time.time()

    def get_elapsed_seconds(self) -> float:
        return get_elapsed_seconds()

    def call_later(self, delay: float, callback: Callable[[], None]) -> Timer:
        return self._loop.call_later(delay, callback)


class MonotonicClock:
    """A clock that starts at the system time and is never stepped, for rate limits and retries."""

    def __init__(self, time_source: TimeSource) -> None:
        origin = time_source.get_system_time() - time_source.get_elapsed_seconds()
        self.source: Callable[[], float] = lambda: origin + time_source.get_elapsed_seconds()
        self._time_source = time_source

    def now(self) -> float:
        return self.source()

    def call_at(self, due_at: float, callback: Callable[[], None]) -> Timer:
        return self._time_source.call_later(max(0.0, due_at - self.now()), callback)


class SystemClock:
    """Monotonic time plus an offset that tracks the lasting changes of the system clock.

    A pending timer keeps its delay across a step. Call `close` to stop the heartbeat.
    """

    def __init__(self, time_source: TimeSource | None = None) -> None:
        self._time_source = time_source or TimeSource()
        self.monotonic = MonotonicClock(self._time_source)
        # Called synchronously, before `now` returns the first time after the jump.
        self.on_jump: list[Callable[[ClockJump], None]] = []
        self._read_real_time = self.monotonic.source  # unaffected by simcord's virtual time
        self._last_read_at = self._read_real_time()
        self._offset = 0.0
        self._candidate_offset, self._candidate_since = 0.0, self._last_read_at
        # An empty context keeps simcord from counting the timer as the client's unfinished work.
        Context().run(self._schedule_heartbeat)

    def now(self) -> float:
        self._detect_stall()
        return self.monotonic.now() + self._offset

    def call_at(self, due_at: float, callback: Callable[[], None]) -> Timer:
        return self.monotonic.call_at(due_at - self._offset, callback)

    def close(self) -> None:
        self._heartbeat.cancel()

    def _schedule_heartbeat(self) -> None:
        self._heartbeat = self._time_source.call_later(HEARTBEAT_SECONDS, self._run_heartbeat)

    def _run_heartbeat(self) -> None:
        self._schedule_heartbeat()
        self._detect_stall()
        self._follow_system_clock()

    def _detect_stall(self) -> None:
        previous_read_at, self._last_read_at = self._last_read_at, self._read_real_time()
        if (gap_seconds := self._last_read_at - previous_read_at) > MIN_JUMP_SECONDS:
            log.warning("process_stalled", seconds=f"{gap_seconds:.0f}")
            self._report_jump(ClockJump(gap_seconds, is_stall=True))

    def _follow_system_clock(self) -> None:
        now = self._read_real_time()
        offset = self._time_source.get_system_time() - now
        if abs(offset - self._candidate_offset) > MIN_JUMP_SECONDS:
            self._candidate_offset, self._candidate_since = offset, now
        step_seconds = offset - self._offset
        if (
            abs(step_seconds) > MIN_JUMP_SECONDS
            and now - self._candidate_since >= STEP_DELAY_SECONDS
        ):
            self._offset = offset
            log.warning("clock_stepped", seconds=f"{step_seconds:.0f}")
            self._report_jump(ClockJump(step_seconds, is_stall=False))

    def _report_jump(self, jump: ClockJump) -> None:
        for listener in self.on_jump:
            listener(jump)
