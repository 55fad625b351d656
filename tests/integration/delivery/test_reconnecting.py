"""Test a platform's connect event, which Discord sends at every startup."""

import asyncio

from bot.app import open_app
from bot.core import Channel
from bot.features.tables import lazy_loading, scheduler


async def deal_four_tables(harness):
    for group_number in range(2, 6):
        await harness.start_game(
            harness.add_player("Ann"),
            harness.add_player("Bob"),
            channel=Channel("chat", f"-{group_number}"),
        )


async def test_reconnect_does_not_replay_unloaded_tables(harness, monkeypatch):
    await deal_four_tables(harness)
    await harness.exit_stack.aclose()
    monkeypatch.setattr(lazy_loading, "EAGER_LOAD_COUNT", 1)
    monkeypatch.setattr(lazy_loading.LazyTableMap, "load_in_background", lambda _: asyncio.sleep(0))
    async with open_app(harness.config, **harness.options) as app:
        for is_connected in (False, True):
            await app.dispatcher.handle_connection_change("chat", is_connected)
        assert len(app.tables.by_id.deferred) == 3


async def test_reconnect_yields_to_event_loop_while_restarting_timers(harness, monkeypatch):
    await deal_four_tables(harness)
    monkeypatch.setattr(scheduler, "_CLOCK_RESTART_BATCH_SIZE", 2)
    await harness.app.dispatcher.handle_connection_change("chat", False)
    events = []
    harness.app.tables.on_changed.append(lambda _, redraw: redraw and events.append("table"))
    asyncio.get_running_loop().call_soon(events.append, "tap")
    await harness.app.dispatcher.handle_connection_change("chat", True)
    assert events == ["table", "table", "tap", "table", "table"]
