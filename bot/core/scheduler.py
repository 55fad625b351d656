"""Runs deadlines that are computed from state, with one timer for each key."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from bot.core.clock import Clock, Timer
from bot.core.tasks import TaskSet

RETRY_SECONDS = 3.0


class ScheduledAction(NamedTuple):
    due_at: float
    run: Callable[[], Awaitable[None]]


class Scheduler:
    """Runs at most one action at a time for each key, and retries a failed one after a delay.

    No action is queued. `get_next_action` is called again after every action, at every timer and
    by `reschedule`, so an action always derives from the current state.
    """

    def __init__(
        self,
        clock: Clock,
        tasks: TaskSet,
        get_next_action: Callable[[str], ScheduledAction | None],
        on_error: Callable[[str, Exception], None],
    ) -> None:
        self._clock, self._tasks = clock, tasks
        self._get_next_action, self._on_error = get_next_action, on_error
        self._timers: dict[str, Timer] = {}
        self._running_keys: set[str] = set()
        self._retry_times: dict[str, float] = {}
        self._is_stopped = False

    def reschedule(self, key: str) -> None:
        """Start the next action of `key` if it is due, or else set a timer for it."""
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if self._is_stopped or key in self._running_keys:
            return
        now = self._clock.now()
        if not (action := self._get_next_action(key)):
            self._retry_times.pop(key, None)
        elif (due_at := max(action.due_at, self._retry_times.get(key, 0.0))) > now:
            self._timers[key] = self._clock.call_at(due_at, lambda: self.reschedule(key))
        else:
            self._running_keys.add(key)
            self._tasks.spawn(self._run_action(key, action))

    def clear_retry_delay(self, key: str) -> None:
        self._retry_times.pop(key, None)

    def clear_retry_delays(self) -> None:
        self._retry_times.clear()

    def stop(self) -> None:
        self._is_stopped = True
        for timer in self._timers.values():
            timer.cancel()

    async def _run_action(self, key: str, action: ScheduledAction) -> None:
        try:
            await action.run()
        except Exception as error:
            self._on_error(key, error)
            self._retry_times[key] = self._clock.now() + RETRY_SECONDS
        finally:
            self._running_keys.discard(key)
        self.reschedule(key)
