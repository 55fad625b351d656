"""Pauses the clock once for each window to call or catch, so that typing is no handicap."""

from collections.abc import Hashable, Iterator
from math import inf

from bot.core import User
from bot.features.tables.limits import CATCH_COOLDOWN_SECONDS
from bot.features.tables.state import TableState


class RaceTracker:
    def __init__(self, user: User) -> None:
        self._user = user
        # Maps each open window to the game step at which it paused the clock, or None if skipped.
        self._paused_steps: dict[Hashable, int | None] = {}

    def should_pause(self, state: TableState | None, now: float) -> bool:
        """Return whether the player has an open window and has neither moved nor skipped it."""
        if not (state and state.game):
            return False
        step = state.game.step
        windows = [window for window, opens_at in self._iter_windows(state) if opens_at <= now]
        self._paused_steps = {window: self._paused_steps.get(window, step) for window in windows}
        return step in self._paused_steps.values()

    def get_next_window_time(self, state: TableState | None, now: float) -> float:
        windows = self._iter_windows(state) if state else ()
        return min((opens_at for _, opens_at in windows if opens_at > now), default=inf)

    def skip_windows(self) -> None:
        self._paused_steps = dict.fromkeys(self._paused_steps)

    def _iter_windows(self, state: TableState) -> Iterator[tuple[Hashable, float]]:
        table = state.table
        user_seat_index = table.find_seat_index(self._user)
        if user_seat_index is None or table.is_paused:
            return
        unblocked_at = table.seats[user_seat_index].timing.race_pressed_at + CATCH_COOLDOWN_SECONDS
        for seat_index, seat in enumerate(table.seats):
            if seat.timing.exposure:
                opens_at = (
                    seat.timing.exposure.started_at
                    if seat_index == user_seat_index
                    else max(seat.timing.exposure.catchable_at, unblocked_at)
                )
                yield (table.id, seat_index, seat.timing.exposure.step, opens_at), opens_at
