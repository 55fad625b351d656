"""The sliding windows, tested with explicit timestamps."""

import pytest

from bot.delivery.rate_limits import ChatWindow, GlobalWindow
from bot.delivery.sender import RateLimit


@pytest.mark.parametrize("is_in_flight", [False, True])
@pytest.mark.parametrize(("send_count", "is_background_blocked"), [(26, False), (27, True)])
def test_background_sends_leave_a_tenth_of_the_global_limit_unused(
    send_count, is_background_blocked, is_in_flight
):
    window = GlobalWindow((RateLimit(30, 1.0),))
    for send_id in range(send_count):
        window.record_start(send_id, 100.0)
        if not is_in_flight:
            window.record_end(send_id, 100.0)
    assert window.get_next_send_time(is_background=False) < 101.0
    assert (window.get_next_send_time(is_background=True) >= 101.0) == is_background_blocked


def test_chat_window_does_not_expire_before_its_learned_limit():
    window = ChatWindow((), is_paced=True)
    for _ in range(12):
        window.record_send(100.0)
    assert window.get_expiry_time() == 160.0
    window.lower_limit(100.0)
    assert window.get_expiry_time() == 700.0
