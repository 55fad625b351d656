"""Sliding windows that count sends against rate limits."""

from collections import deque
from math import inf

from bot.delivery.sender import RateLimit

_MINUTE_SECONDS = 60
_MIN_LEARNED_SENDS = 10  # per minute; a 429 after fewer sends has another cause
_LEARNED_TTL_SECONDS = 600.0
_MAX_IN_FLIGHT_SECONDS = 2.0  # a hung send is assumed to have arrived after this long
_RESERVED_SHARE = 0.1  # of the global limit, which background sends leave unused


class ChatWindow:
    """Counts one chat's sends by their end times. A 429 response can lower its limit."""

    def __init__(self, limits: tuple[RateLimit, ...], is_paced: bool) -> None:
        self._limits, self._is_paced = limits, is_paced
        max_sends = max([_MINUTE_SECONDS, *(limit.max_sends for limit in limits)])
        self._send_times: deque[float] = deque(maxlen=max_sends)
        self._learned_limit: RateLimit | None = None
        self._learned_at = 0.0

    def record_send(self, now: float) -> None:
        self._send_times.append(now)
        if now > self._learned_at + _LEARNED_TTL_SECONDS:
            self._learned_limit = None

    def lower_limit(self, now: float) -> None:
        """Lower the limit to below the last minute's send count, after a 429 response."""
        sent_count = sum(sent_at > now - _MINUTE_SECONDS for sent_at in self._send_times)
        if sent_count >= _MIN_LEARNED_SENDS:
            lowered_count = self._learned_limit.max_sends - 1 if self._learned_limit else sent_count
            self._learned_limit = RateLimit(
                max(_MIN_LEARNED_SENDS, min(sent_count, lowered_count)) - 1, _MINUTE_SECONDS
            )
            self._learned_at = now

    def get_next_send_time(self, is_background: bool) -> float:
        """Return the earliest time at which the limits allow another send."""
        get_send_time = _get_paced_send_time if self._is_paced else _get_burst_send_time
        send_times = (get_send_time(self._send_times, limit) for limit in self._limits)
        send_at = max(send_times, default=0.0)
        if not (limit := self._learned_limit):
            return send_at
        if not is_background:
            return max(send_at, _get_paced_send_time(self._send_times, limit))
        # Background sends run at half the rate, and only while half of the limit is unused.
        half_limit = RateLimit(limit.max_sends // 2, limit.seconds)
        return max(
            send_at,
            _get_burst_send_time(self._send_times, half_limit),
            self._send_times[-1] + half_limit.seconds / half_limit.max_sends,
        )

    def get_expiry_time(self) -> float:
        """Return the time after which past sends and the learned limit have no effect."""
        max_seconds = max([_MINUTE_SECONDS, *(limit.seconds for limit in self._limits)])
        learned_until = self._learned_at + _LEARNED_TTL_SECONDS if self._learned_limit else 0.0
        return max(_get_nth_last(self._send_times, 1) + max_seconds, learned_until)


class GlobalWindow:
    """Counts all of a platform's sends, many of which run concurrently.

    The platform counts a send at some time between its start and its end, so the send uses capacity
    for that whole interval.
    """

    def __init__(self, limits: tuple[RateLimit, ...]) -> None:
        self._limits = limits
        max_sends = max((limit.max_sends for limit in limits), default=0)
        self._start_times: deque[float] = deque(maxlen=max_sends)
        self._end_times: deque[float] = deque(maxlen=max_sends)
        self._in_flight: dict[object, float] = {}  # the latest assumed end time of each send

    def record_start(self, send: object, now: float) -> None:
        self._start_times.append(now)
        self._in_flight[send] = now + _MAX_IN_FLIGHT_SECONDS

    def record_end(self, send: object, now: float) -> None:
        self._in_flight.pop(send, None)
        self._end_times.append(now)

    def get_next_send_time(self, is_background: bool) -> float:
        if not self._limits:
            return 0.0
        end_times, send_at = sorted([*self._end_times, *self._in_flight.values()]), 0.0
        for limit in self._limits:
            capacity = limit.max_sends - int(limit.max_sends * _RESERVED_SHARE) * is_background
            burst_at = _get_burst_send_time(end_times, RateLimit(capacity, limit.seconds))
            send_at = max(send_at, burst_at, _get_paced_send_time(self._start_times, limit))
        return send_at


def _get_nth_last(times: deque[float] | list[float], nth: int) -> float:
    return times[-nth] if len(times) >= nth else -inf


def _get_burst_send_time(times: deque[float] | list[float], limit: RateLimit) -> float:
    return _get_nth_last(times, limit.max_sends) + limit.seconds


def _get_paced_send_time(times: deque[float], limit: RateLimit) -> float:
    """Return the next send time, spacing sends evenly once half of `limit` is used.

    An urgent send then waits for one interval, not for a whole window.
    """
    last_sent_at = _get_nth_last(times, 1)
    window_start = last_sent_at - limit.seconds
    recent_times = [time for time in times if time > window_start][-limit.max_sends :]
    if 2 * len(recent_times) < limit.max_sends:
        return -inf
    free_count = limit.max_sends - len(recent_times)
    intervals = (
        (time + limit.seconds - last_sent_at) / (free_count + n)
        for n, time in enumerate(recent_times, 1)
    )
    return max(last_sent_at + max(intervals), _get_burst_send_time(times, limit))
