"""Test the token bucket rate limiter."""

from bot.core.token_bucket import RateLimiter


def test_rate_limiter_keeps_token_count_across_backward_step():
    limiter = RateLimiter(tokens_per_second=1, burst=2)
    limiter.consume_token("ann", 10_000)
    assert limiter.has_token("ann", 100)
    limiter.consume_token("ann", 100)
    assert not limiter.has_token("ann", 100)
    assert limiter.has_token("ann", 101)
