"""Test which messages are resent after a restart."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest

from bot.app import open_app
from bot.core import Channel
from bot.delivery.digest import compute_digest
from bot.features.tables import lazy_loading
from bot.features.tables.limits import REMINDER_DELAY_SECONDS
from bot.storage.maintenance import copy_database, write_backup
from tests.support.app_harness import AppHarness
from tests.support.store_factory import execute_sql


async def restart_and_get_recipients(harness, downtime=0):
    harness.sender.calls.clear()
    await harness.restart(downtime)
    return {call.recipient for call in harness.sender.calls}


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_clean_restart_sends_nothing_and_play_continues(harness, ann, bob, game):
    await harness.start_game(ann, bob, game=game, settings=["turn=0"])
    await harness.play_until(lambda state: state.game.step >= 4)
    await harness.advance_time(2 * REMINDER_DELAY_SECONDS)
    assert any("🔔" in screen.text for screen in harness.sender.messages.values())
    for _ in range(2):
        assert not await restart_and_get_recipients(harness)
        await harness.advance_time(2 * REMINDER_DELAY_SECONDS)
        assert not harness.sender.calls
    await harness.get_current_player().play_move()
    assert {call.recipient for call in harness.sender.calls} >= {harness.group, ann.user, bob.user}


async def test_restart_resends_only_messages_with_countdown(harness, ann, bob, cat):
    await harness.start_game(ann, bob, cat)
    assert await restart_and_get_recipients(harness, downtime=600) == {
        harness.group,
        harness.get_current_player().user,
    }


async def test_clean_restart_resets_turn_timer_and_reminder(harness, ann, bob):
    await harness.start_game(ann, bob)
    await harness.advance_time(REMINDER_DELAY_SECONDS + 1)
    await harness.restart(downtime=600)
    harness.sender.calls.clear()
    await harness.advance_time(REMINDER_DELAY_SECONDS + 1)
    assert [c.recipient for c in harness.sender.calls if c.method == "post"] == [
        harness.get_current_player().user
    ]
    assert harness.state.game.step == 0
    await harness.advance_time(60)
    assert harness.state.game.step > 0


async def test_restart_resends_only_message_outdated_at_shutdown(harness, ann, bob):
    await harness.start_game(ann, bob, settings=["turn=0"])
    harness.sender.get_injected_error = lambda operation, recipient: (
        OSError() if recipient == harness.group else None
    )
    await harness.get_current_player().play_move()
    harness.sender.get_injected_error = lambda operation, recipient: None
    assert await restart_and_get_recipients(harness) == {harness.group}


async def test_restart_resends_screens_changed_by_config(harness, ann, bob):
    await harness.start_game(ann, bob, settings=["turn=0"])
    web = harness.config.web.model_copy(update={"port": 1, "url": "https://cards.invalid"})
    harness.config = harness.config.model_copy(update={"web": web})
    assert await restart_and_get_recipients(harness) == {harness.group, ann.user, bob.user}


async def test_unclean_shutdown_resends_all_messages(harness, ann, bob):
    await harness.start_game(ann, bob, settings=["turn=0"])
    await harness.exit_stack.aclose()
    with suppress(asyncio.CancelledError):
        async with open_app(harness.config, **harness.options):
            raise asyncio.CancelledError
    assert await restart_and_get_recipients(harness) == {harness.group, ann.user, bob.user}


@pytest.mark.parametrize("copy_function", [write_backup, copy_database])
async def test_start_from_database_copy_resends_all_messages(
    harness, ann, bob, copy_function, tmp_path
):
    await harness.start_game(ann, bob, settings=["turn=0"])
    await harness.exit_stack.aclose()
    await copy_function(harness.config.database, copy_path := str(tmp_path / "copy.db"))
    harness.config = harness.config.model_copy(update={"database": copy_path})
    assert await restart_and_get_recipients(harness) == {harness.group, ann.user, bob.user}


PRINT_DIGESTS_SCRIPT = """
import asyncio
from tests.integration.delivery.test_restarts import compute_digests
print(asyncio.run(compute_digests({database!r})))
"""


async def compute_digests(database):
    async with AppHarness(database) as harness:
        return sorted(harness.app.delivery.reconciler.get_sent_digests().items())


async def test_a_digest_is_the_same_in_another_process_and_covers_the_cards(harness, ann, bob, cat):
    await harness.start_game(ann, bob, settings=["turn=0"])
    await harness.start_game(
        cat, game="dos", computers=1, settings=["turn=0"], channel=Channel("chat", "-2")
    )
    hand = ann.hand
    smaller_hand = replace(hand, picture=replace(hand.picture, hand=hand.picture.hand[1:]))
    assert compute_digest(smaller_hand) != compute_digest(hand)
    await harness.exit_stack.aclose()
    local_digests = sorted(harness.app.delivery.reconciler.get_sent_digests().items())
    await execute_sql(harness.config.database, "DELETE FROM shown")  # Force recomputation.
    command = [sys.executable, "-c", PRINT_DIGESTS_SCRIPT.format(database=harness.config.database)]
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    subprocess_output = await asyncio.to_thread(
        subprocess.check_output, command, env=environment, text=True
    )
    assert len(local_digests) >= 5 and subprocess_output.strip() == str(local_digests)


async def test_requested_table_is_loaded_before_others(harness, monkeypatch):
    monkeypatch.setattr(lazy_loading, "EAGER_LOAD_COUNT", 1)
    monkeypatch.setattr(lazy_loading, "BACKGROUND_LOAD_DELAY_SECONDS", 0)
    channels = [Channel("chat", f"-{group_number}") for group_number in range(2, 8)]
    for channel in channels:
        await harness.start_game(
            harness.add_player("Ann"), harness.add_player("Bob"), channel=channel
        )
    channels_by_table_id = {
        harness.app.tables.find_latest_in_channel(channel).table.id: channel for channel in channels
    }
    *_, corrupt_id, last_id = sorted(channels_by_table_id)
    await harness.exit_stack.aclose()
    await execute_sql(
        harness.config.database, f"INSERT INTO moves VALUES ('{corrupt_id}', 0, '9 no', NULL)"
    )
    monkeypatch.setattr("bot.features.tables.cache.log.error", lambda *_, **__: None)
    lookups_done, load_remaining = asyncio.Event(), lazy_loading.LazyTableMap.load_in_background

    async def load_after_lookups(table_map):
        await lookups_done.wait()
        await load_remaining(table_map)

    monkeypatch.setattr(lazy_loading.LazyTableMap, "load_in_background", load_after_lookups)
    async with open_app(harness.config, **harness.options) as app:
        assert len(app.tables.by_id) == 6
        assert app.tables.find_latest_in_channel(channels_by_table_id[last_id]).game
        assert app.tables.find_latest_in_channel(channels_by_table_id[corrupt_id]) is None
        assert len(app.tables.by_id.deferred) == 3
        lookups_done.set()
        await app.wait_until_idle()
        assert not app.tables.by_id.deferred
        assert app.tables.by_id.keys() == channels_by_table_id.keys() - {corrupt_id}
        assert len(await app.repositories.tables.list_tables()) == 5
