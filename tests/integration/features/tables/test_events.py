"""Test table listener events."""

import pytest

from bot.features.tables.models import CloseReason, Stage


@pytest.fixture
def finished_states(harness):
    events = []
    harness.app.tables.on_finished.append(events.append)
    return events


async def test_on_finished_fires_once_with_ratings(harness, ann, bob, finished_states):
    await harness.start_game(ann, bob)
    await harness.finish_game()
    await ann.click_button("Rematch")
    (state,) = finished_states
    assert state.game.result and all(seat.score.rating for seat in state.table.seats)


async def test_on_finished_fires_for_table_closed_without_result(harness, ann, finished_states):
    await ann.send_command("/play")
    await harness.advance_time(3600)
    assert [(s.table.stage, s.table.close_reason) for s in finished_states] == [
        (Stage.LOBBY, CloseReason.EXPIRED)
    ]


async def test_rejected_operation_does_not_fire_on_changed(harness, ann, bob):
    await harness.create_lobby(ann)
    events = []
    harness.app.tables.on_changed.append(lambda table, _: events.append(table))
    assert (await bob.send_command("/deal")).error_code == "not_seated" and not events
    await ann.send_command("/addbot")
    assert events == [harness.table.id]
