"""Test that a hand has one route at a time, and that delivery there starts the turn timer."""

import pytest

from bot.core.models import Route
from bot.delivery.sender import SendError
from bot.features.tables.operations import routes


async def deal_and_get_turn_order(harness, ann, bob):
    await harness.start_game(ann, bob)
    mover = harness.get_current_player()
    return mover, bob if mover is ann else ann


async def test_web_route_sends_no_message_and_starts_timer_when_seen(harness, ann, bob):
    mover, next_player = await deal_and_get_turn_order(harness, ann, bob)
    tables, table_id = harness.app.tables, harness.table.id
    await tables.apply_in_memory(table_id, routes.set_route, next_player.user, Route.WEB)
    harness.sender.calls.clear()
    await mover.play_move()
    assert next_player.user not in [call.recipient for call in harness.sender.calls]
    assert next_player.seat.timing.turn.clock_started_at is None
    await tables.apply_without_redraw(
        table_id, routes.record_hand_delivery, next_player.user, harness.state.game.step, True
    )
    assert next_player.seat.timing.turn.clock_started_at == harness.clock.now()

    await tables.apply_in_memory(table_id, routes.set_route, next_player.user, Route.DM)
    await harness.app.wait_until_idle()
    assert next_player.hand == next_player.expected_hand


async def test_stale_hand_does_not_start_timer(harness, ann, bob):
    mover, next_player = await deal_and_get_turn_order(harness, ann, bob)
    harness.app.delivery.detach_sender("chat")
    await mover.play_move()
    await harness.app.tables.apply_in_memory(
        harness.table.id, routes.record_hand_delivery, next_player.user, 0, True
    )
    assert next_player.seat.timing.turn.clock_started_at is None


async def test_restart_resets_route_to_dm(harness, ann, bob):
    mover, next_player = await deal_and_get_turn_order(harness, ann, bob)
    await harness.app.tables.apply_in_memory(
        harness.table.id, routes.set_route, next_player.user, Route.WEB
    )
    await mover.play_move()
    await harness.restart()
    assert next_player.hand == next_player.expected_hand


async def open_ephemeral_hand(harness, player, label):
    """Click `label`, post the ephemeral hand as an adapter would, and return the DM's reference."""
    reply = await player.click_button(label, supports_ephemeral=True, supports_group_hand=True)
    harness.sender.messages["~1"] = reply.screen
    await harness.app.delivery.reconciler.handle_message_used(
        reply.hand_table_id, player.user, "~1", harness.group
    )
    await harness.app.wait_until_idle()
    return next(ref for ref, _ in harness.sender.list_messages(player.user))


def list_reminder_recipients(harness):
    return [screen.address for screen in harness.sender.messages.values() if "🔔" in screen.text]


async def test_viewing_hand_in_group_keeps_dm_updates_and_reminders(harness, ann, bob):
    mover, next_player = await deal_and_get_turn_order(harness, ann, bob)
    dm_ref = await open_ephemeral_hand(harness, next_player, "My hand")
    await mover.play_move()
    assert (
        harness.sender.messages["~1"]
        == harness.sender.messages[dm_ref]
        == next_player.expected_hand
    )
    await harness.advance_time(20)
    assert list_reminder_recipients(harness) == [next_player.user]


async def test_play_here_stops_dm_updates_and_sends_reminders_to_group(harness, ann, bob):
    mover, next_player = await deal_and_get_turn_order(harness, ann, bob)
    dm_ref = await open_ephemeral_hand(harness, next_player, "Play here")
    harness.sender.calls.clear()
    await mover.play_move()
    assert (
        harness.sender.messages["~1"] == next_player.expected_hand
        and next_player.seat.timing.turn.clock_started_at
    )
    assert dm_ref not in [call.message_ref for call in harness.sender.calls]
    await harness.advance_time(20)
    assert list_reminder_recipients(harness) == [harness.group]

    await next_player.click_button("Play in private", harness.sender.messages[dm_ref])
    assert "~1" not in harness.sender.messages and next_player.hand == next_player.expected_hand
    assert not (
        await harness.app.repositories.users.find_person(next_player.user)
    ).prefers_group_hand


@pytest.mark.parametrize("failure", ["gone", "failing", "missed", "restart"])
async def test_route_falls_back_to_dm_when_ephemeral_hand_fails(harness, ann, bob, failure):
    mover, next_player = await deal_and_get_turn_order(harness, ann, bob)
    dm_ref = await open_ephemeral_hand(harness, next_player, "Play here")
    if failure == "gone":
        del harness.sender.messages["~1"]
    if failure == "failing":
        harness.sender.get_injected_error = lambda *_: (
            harness.sender.calls[-1].message_ref == "~1" and SendError("down")
        )
    await mover.play_move()
    await (
        harness.restart()
        if failure == "restart"
        else harness.advance_time(61 if failure == "missed" else 3)
    )
    assert harness.sender.messages[dm_ref] == next_player.expected_hand
    assert (await harness.app.repositories.users.find_person(next_player.user)).prefers_group_hand
