"""A manually advanced clock, so that no game time passes while the player types."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf


@dataclass(eq=False, slots=True)
class _Timer:
    due_at: float
    callback: Callable[[], None]
    is_pending: bool = True

    def cancel(self) -> None:
        self.is_pending = False


class ManualClock:
    def __init__(self, start_time: float) -> None:
        self._now = start_time
        self._timers: list[_Timer] = []

    def now(self) -> float:
        return self._now

    def call_at(self, due_at: float, callback: Callable[[], None]) -> _Timer:
        self._timers = [timer for timer in self._timers if timer.is_pending]
        self._timers.append(_Timer(due_at, callback))
        return self._timers[-1]

    @property
    def next_due_at(self) -> float:
        return min((timer.due_at for timer in self._timers if timer.is_pending), default=inf)

    def advance_to(self, timestamp: float) -> None:
        self._now = max(self._now, timestamp)
        for timer in sorted(self._timers, key=lambda timer: timer.due_at):
            if timer.is_pending and timer.due_at <= self._now:
                timer.is_pending = False
                timer.callback()
