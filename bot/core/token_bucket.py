"""A token-bucket rate limiter."""

from collections import OrderedDict
from collections.abc import Hashable


class RateLimiter:
    """Keeps a token bucket for each key, such as a user or chat, and evicts full buckets."""

    def __init__(self, tokens_per_second: float, burst: float) -> None:
        self._rate, self._burst = tokens_per_second, burst
        self._full_at: OrderedDict[Hashable, float] = OrderedDict()
        self._last_call_at = float("-inf")

    def _follow_backward_step(self, now: float) -> None:
        """Keep each bucket's level if `now` is earlier than in the last call."""
        if (step := now - self._last_call_at) < 0:
            for key in self._full_at:
                self._full_at[key] += step
        self._last_call_at = now

    def has_token(self, key: Hashable, now: float) -> bool:
        self._follow_backward_step(now)
        used_tokens = max(0.0, self._full_at.get(key, now) - now) * self._rate
        return used_tokens + 1 <= self._burst + 1e-3

    def consume_token(self, key: Hashable, now: float) -> None:
        self._follow_backward_step(now)
        self._full_at[key] = max(now, self._full_at.pop(key, now)) + 1 / self._rate
        while next(iter(self._full_at.values())) <= now:
            self._full_at.popitem(last=False)
