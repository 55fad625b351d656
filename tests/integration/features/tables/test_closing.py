"""Test the less common ways in which a game ends or stalls, and the resulting positions."""

import pytest

from bot.commands.callback_data import CallbackData
from bot.core.models import CLAIM_AFTER_SECONDS
from bot.features.tables.models import CloseReason, Stage
from tests.support.app_harness import get_plain_text, list_labels

SECONDS_PER_DAY = 86400


async def play_first_moves(harness, *players, **options):
    await harness.start_game(*players, **options)
    await harness.play_until(lambda _: all(player.seat.status.has_moved for player in players))


async def wait_until_away(harness, player):
    while not player.seat.status.is_away:
        mover = harness.get_current_player()
        await (mover.play_move() if mover and mover is not player else harness.advance_time(30))


def get_finish_positions(harness):
    assert harness.table.stage is Stage.OVER
    return [seat.score.finish_position for seat in harness.table.seats]


async def test_stop_before_first_move_records_no_game(harness, ann, bob):
    await harness.start_game(ann, bob)
    await ann.send_command("/stop")
    assert not harness.state and (await ann.send_command("/replay")).error_code == "no_record"


async def test_stop_is_a_loss_even_if_opponent_is_away(harness, ann, bob):
    await play_first_moves(harness, ann, bob)
    await wait_until_away(harness, bob)
    await ann.send_command("/stop")
    assert get_finish_positions(harness) == [2, 1]


async def test_non_host_stop_is_a_proposal_withdrawn_by_their_next_move(harness, ann, bob):
    await play_first_moves(harness, ann, bob)
    await bob.send_command("/stop")
    assert "Agree to end" in list_labels(ann.hand) and "Agree to end" not in list_labels(bob.hand)
    move_count = bob.seat.activity.move_count
    await harness.play_until(lambda _: bob.seat.activity.move_count > move_count)
    await ann.send_command("/cancel")
    assert harness.table.stage is Stage.PLAYING


async def test_host_can_stop_immediately_during_cancel_proposal(harness, ann, bob, cat):
    await play_first_moves(harness, ann, bob, cat)
    await bob.send_command("/cancel")
    await ann.click_button("Stop now", (await ann.send_command("/stop")).screen)
    assert get_finish_positions(harness) == [3, 1, 1]


async def test_cancel_proposal_and_pause_count_persist_across_restart(harness, ann, bob):
    await play_first_moves(harness, ann, bob)
    for _ in range(2):
        await bob.send_command("/pause")
        await bob.click_button("Resume")
    await bob.send_command("/cancel")
    await harness.restart()
    assert (await bob.send_command("/pause")).error_code == "no_pauses_left"
    await ann.send_command("/cancel")
    assert not harness.state


async def test_solo_game_has_unlimited_pauses_and_immediate_cancel(harness, ann):
    await play_first_moves(harness, ann, computers=1)
    for _ in range(5):
        assert not (await ann.send_command("/pause")).error_code
        await ann.click_button("Resume")
    await ann.send_command("/cancel")
    assert not harness.state


async def test_cancel_is_rejected_after_winner_leaves(harness, ann, bob, cat):
    await play_first_moves(harness, ann, bob, cat)
    state = await harness.play_until(lambda state: 1 in state.get_view(None).places)
    winner = (ann, bob, cat)[state.get_view(None).places.index(1)]
    await winner.send_command("/leave")
    for other_player in {ann, bob, cat} - {winner}:
        assert (await other_player.send_command("/cancel")).error_code == "cannot_cancel"


@pytest.mark.parametrize("method", ["/leave", "forget"])
async def test_first_to_forfeit_loses_when_both_forfeit(harness, ann, bob, method):
    await play_first_moves(harness, ann, bob)
    await (
        bob.send_command(method)
        if method == "/leave"
        else bob.send_callback(str(CallbackData("forget", text="yes")))
    )
    await ann.send_command("/leave")
    assert "1531" in get_plain_text((await ann.send_command("/leaderboard")).screen)


async def test_admin_cannot_void_own_game_after_erasure(harness, ann):
    admin = harness.add_player("Admin", admin=True)
    await play_first_moves(harness, ann, admin)
    await admin.send_callback(str(CallbackData("forget", text="yes")))
    await admin.send_command("/stop")
    assert get_finish_positions(harness) == [1, 2]


async def test_admin_cannot_reset_own_turn_timer_through_settings(harness, ann):
    admin = harness.add_player("Admin", admin=True)
    await play_first_moves(harness, ann, admin)
    await harness.play_until(lambda _: harness.get_current_player() is admin)
    await harness.advance_time(50)
    await admin.send_callback(str(CallbackData("chat", text="turn=60")), harness.group)
    await harness.advance_time(11)
    assert admin.seat.status.missed_turn_count == 1


async def test_first_inactive_player_loses_abandoned_game(harness, ann, bob):
    await play_first_moves(harness, ann, bob)
    await wait_until_away(harness, bob)
    await harness.play_until(lambda _: harness.get_current_player() is ann)
    await ann.play_move()
    await harness.advance_time(3600)
    assert get_finish_positions(harness) == [1, 2]


async def test_game_abandoned_by_both_players_expires_without_result(harness, ann, bob):
    await play_first_moves(harness, ann, bob)
    finished_tables = []
    harness.app.tables.on_finished.append(lambda state: finished_tables.append(state.table))
    await harness.advance_time(3600)
    assert [(table.stage, table.close_reason) for table in finished_tables] == [
        (Stage.PLAYING, CloseReason.EXPIRED)
    ]


async def test_claim_notifies_overdue_player_and_others_continue(harness, ann, bob, cat):
    await play_first_moves(harness, ann, bob, cat, settings=["turn=0"])
    slow_player = harness.get_current_player()
    await harness.advance_time(CLAIM_AFTER_SECONDS + 1)
    await next(player for player in (ann, bob, cat) if player is not slow_player).click_button(
        "Claim"
    )
    assert "overdue" in get_plain_text(slow_player.hand) and not slow_player.hand.rows
    await harness.finish_game()
    assert get_finish_positions(harness)[(ann, bob, cat).index(slow_player)] == 3


async def test_claim_has_grace_period_after_downtime(harness, ann, bob):
    await play_first_moves(harness, ann, bob, settings=["turn=0"])
    await harness.restart(downtime=2 * SECONDS_PER_DAY)
    await harness.advance_time(3500)
    assert not harness.table.overdue_indexes
    await harness.advance_time(200)
    assert harness.table.overdue_indexes


async def test_stop_in_team_game_is_also_a_loss_for_partner(harness, ann, bob, cat):
    await play_first_moves(
        harness, ann, bob, cat, harness.add_player("Dan"), settings=["rule=teams:1"]
    )
    await ann.send_command("/stop")
    assert get_finish_positions(harness) == [4, 1, 3, 1]


async def test_pause_expires_and_moves_apply_after_clock_rollback(harness, ann, bob):
    await play_first_moves(harness, ann, bob)
    await ann.send_command("/pause")
    await harness.restart(downtime=-3600)
    await harness.advance_time(15 * 60 + 1)
    mover = harness.get_current_player()
    move = mover.view.legal[0]
    assert not harness.table.is_paused
    assert not (
        await mover.send_command(
            f"/{move.verb} {harness.state.definition.parser.format_move_arguments(move)}"
        )
    ).error_code
