"""`EventBus`."""

from unittest.mock import AsyncMock, call

import pytest

from bot.core.events import ChatIdChanged, ConnectionChanged, EventBus

EVENT = ConnectionChanged("chat", is_connected=True)


async def test_handlers_of_the_event_type_run_in_reverse_subscription_order():
    bus, handlers = EventBus(), AsyncMock()
    bus.subscribe(ConnectionChanged, handlers.first)
    bus.subscribe(ChatIdChanged, handlers.unrelated)
    bus.subscribe(ConnectionChanged, handlers.second)
    await bus.publish(EVENT)
    assert handlers.mock_calls == [call.second(EVENT), call.first(EVENT)]


async def test_handler_error_propagates_and_skips_the_remaining_handlers():
    bus, skipped_handler = EventBus(), AsyncMock()
    bus.subscribe(ConnectionChanged, skipped_handler)
    bus.subscribe(ConnectionChanged, AsyncMock(side_effect=ValueError))
    with pytest.raises(ValueError):
        await bus.publish(EVENT)
    skipped_handler.assert_not_called()


async def test_buses_do_not_share_handlers():
    EventBus().subscribe(ConnectionChanged, handler := AsyncMock())
    await EventBus().publish(EVENT)
    handler.assert_not_called()
