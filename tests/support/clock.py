"""A clock that advances only when a test advances it."""

import heapq
import itertools
import time


class ManualTimer:
    def __init__(self, callback):
        self.callback = callback

    def cancel(self):
        self.callback = None


class ManualClock:
    def __init__(self, start=None):
        self.time = float(int(time.time()) if start is None else start)
        self.timers = []
        self._sequence = itertools.count()

    def now(self):
        return self.time

    def call_at(self, due_at, callback):
        timer = ManualTimer(callback)
        heapq.heappush(self.timers, (due_at, next(self._sequence), timer))
        return timer

    async def advance(self, seconds, app):
        """Advance by `seconds`, firing each timer at its due time and letting `app` go idle."""
        end_time = self.time + seconds
        await app.wait_until_idle()
        while self.timers and self.timers[0][0] <= end_time:
            when, _, timer = heapq.heappop(self.timers)
            if timer.callback:
                self.time = max(self.time, when)
                timer.callback()
                await app.wait_until_idle()
        self.time = end_time


class ManualTimeSource:
    """A fake operating system time source for `SystemClock`. `true_clock` has the true time."""

    def __init__(self, true_clock):
        self.true_clock = true_clock
        self.system_offset = 0.0  # the system clock's error

    def get_system_time(self):
        return self.true_clock.time + self.system_offset

    def get_elapsed_seconds(self):
        return self.true_clock.time - 1_000_000_000

    def call_later(self, delay, callback):
        # The extra microsecond keeps rounding from firing a timer early.
        return self.true_clock.call_at(self.true_clock.time + delay + 1e-6, callback)
